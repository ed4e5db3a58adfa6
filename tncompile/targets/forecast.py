"""Predict what a target will cost, before building it."""

import math
from dataclasses import dataclass

from tncompile.hamiltonians.chain import Chain
from tncompile.targets.evolution import ALWAYS_DENSE, dense_cost, doublings, squaring_cost
from tncompile.tensors.machine import NOMINAL_RATE, Budget

PROBE_SITES = 16
# The probe may stop at the first bond if the job clearly fits, and always stops at the second.
QUICK_BOND, CAREFUL_BOND = 16, 64


@dataclass(frozen=True)
class Forecast:
    """Estimates for building the target."""

    bond_dimension: float
    memory: float
    seconds: float

    def refusal(self, budget: Budget) -> str:
        need = "over a million" if self.memory > 2**50 else f"about {self.memory / 2**30:,.2f}"
        return (
            f"the target is too entangled: it needs {need} GiB of memory, and "
            f"{budget.memory / 2**30:.2f} GiB can be used; shorten the time or allow a larger error"
        )


def forecast(chain: Chain, tolerance: float, budget: Budget) -> Forecast:
    """Square the hardest stretch of the chain while that is cheap, and extrapolate its bond."""
    full_bond = 4.0 ** min(chain.sites // 2, 100)
    window = chain.hardest_window(PROBE_SITES)
    bonds = [full_bond]
    probes = doublings(window, tolerance * math.sqrt(window.sites / chain.sites), budget)
    while True:
        if chain.sites > ALWAYS_DENSE:
            _, bonds = next(probes)
        last = min(bonds[-1], full_bond)
        before = min(bonds[-2], full_bond) if len(bonds) > 1 else last**0.8
        work, size = min(squaring_cost(chain.sites, before, last), dense_cost(chain.sites))
        clearly_fits = bonds[0] >= QUICK_BOND and len(bonds) <= 2 and size < budget.memory / 10
        too_dear = bonds[0] >= CAREFUL_BOND or (
            len(bonds) > 1 and squaring_cost(window.sites, *bonds[:2])[1] > budget.memory / 8
        )
        if len(bonds) == 1 or clearly_fits or too_dear:
            return Forecast(last, size, 1.5 * work / NOMINAL_RATE)
