"""Predict what a target will cost, before building it."""

import math
from dataclasses import dataclass

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network, System
from tncompile.hamiltonians.chain import Chain
from tncompile.targets.circuit_mpo import evolutions, unswapped
from tncompile.targets.evolution import ALWAYS_DENSE, dense_cost, doublings, squaring_cost
from tncompile.targets.pauli_mpo import sum_bond
from tncompile.tensors.machine import NOMINAL_RATE, Budget
from tncompile.tensors.mpo import Mpo

PROBE_SITES, WIDEST_PROBE = 16, 48
# The probe may stop at the first bond if the job clearly fits, and always stops at the second.
QUICK_BOND, CAREFUL_BOND = 16, 64
PROBE_WORK = 0.8 * NOMINAL_RATE  # for one squaring
LEAST_RISE, GROWTH_PER_RADIAN = 0.15, 0.4  # of log χ, as measured on ladders and fermion chains
SVD_WORK = 400  # multiply-adds for a round of gates at a site, over the cube of its bond
MAX_SUM_BOND = 100  # of a Hamiltonian's own MPO


@dataclass(frozen=True)
class Forecast:
    """Estimates for building the target. Dense vectors have no bond."""

    bond_dimension: float | None
    memory: float
    seconds: float

    def refusal(self, budget: Budget, advice: str = "shorten the time") -> str:
        need = "over a million" if self.memory > 2**50 else f"about {self.memory / 2**30:,.2f}"
        return (
            f"the target is too entangled: it needs {need} GiB of memory, and "
            f"{budget.memory / 2**30:.2f} GiB can be used; {advice}, or allow a larger error"
        )


HOPELESS = Forecast(math.inf, math.inf, math.inf)


def _last_product(system: System, before: float, last: float) -> Forecast:
    last, before = (min(it, 4.0 ** min(system.sites // 2, 100)) for it in (last, before))
    work, size = squaring_cost(system.sites, before, last)
    if isinstance(system, Chain):
        work, size = min((work, size), dense_cost(system.sites))
    return Forecast(last, size, 1.5 * work / NOMINAL_RATE)


def _of_circuit(network: Network, circuit: Circuit, tolerance: float) -> Forecast:
    """Run the circuit while that is cheap, and extrapolate the growth of its bond."""
    marks = [(0.0, 0.0)]  # the share done, and the log of the bond, each time that it has doubled
    share = bond = work = 1.0
    for evolving, share in evolutions(unswapped(circuit), 20 * tolerance, math.inf):
        if math.log(bond := evolving.bond_dimension) > marks[-1][1] + 0.69:
            marks.append((share, math.log(bond)))
        work += SVD_WORK * sum(len(it) ** 3 for it in evolving.values)
        if bond >= CAREFUL_BOND or (bond > QUICK_BOND and work > PROBE_WORK):
            break
    start, log = next(it for it in reversed(marks) if it[1] <= math.log(bond) - 0.69 or not it[0])
    growth = (math.log(bond) - log) * (1 - share) / max(share - start, 1e-9)
    last = math.exp(min(math.log(bond) + growth, math.log(4) * circuit.crossing, 200))
    return _last_product(network, last**0.8, last)


def _of_drive(network: Network, tolerance: float, budget: Budget) -> Forecast:
    """A network's bond rises in jumps, so its growth is read off several squarings.

    Each of those to come adds as much to log χ. Once terms have turned far, log χ also grows in
    proportion to the summed angles that cross a cut.
    """
    drive = network.drive
    if sum_bond(network.sites, drive.strings) > MAX_SUM_BOND:
        return HOPELESS
    steady = network if drive.is_constant else network.with_parts(drive.sizes[None])
    reach = int(np.diff(drive.spans).max(initial=0))
    window = steady.hardest_window(max(min(4 * reach, WIDEST_PROBE), PROBE_SITES, reach + 1))
    logs = []
    for mpo, bonds in doublings(
        window, tolerance * math.sqrt(window.sites / network.sites), budget
    ):
        logs.append(math.log(bond := mpo.bond_dimension))
        left = len(bonds) - 1
        if squaring_cost(window.sites, bond, 1.4 * bond)[0] > PROBE_WORK and (
            len(logs) > 2 or bond > CAREFUL_BOND
        ):
            break
    opened, closed = (np.bincount(it, drive.sizes, network.sites) for it in drive.spans.T)
    angle = float(np.cumsum(opened - closed).max()) * (1 - 0.5**left)
    rise = max(np.mean(np.diff(logs[-4:])) if len(logs) > 1 else 0, LEAST_RISE)
    last = min(logs[-1] + rise * left + GROWTH_PER_RADIAN * angle, 200)
    before = last - rise - GROWTH_PER_RADIAN * angle / 2
    return _last_product(network, math.exp(before), math.exp(last))


def forecast(system: System, tolerance: float, budget: Budget) -> Forecast:
    """Square the hardest stretch while that is cheap, and extrapolate its bond."""
    if isinstance(system, Network):
        if isinstance(system.unitary, Circuit):
            return _of_circuit(system, system.unitary, tolerance)
        if isinstance(system.unitary, Mpo):
            return _last_product(
                system, system.unitary.bond_dimension**0.5, system.unitary.bond_dimension
            )
        return _of_drive(system, tolerance, budget)
    window, bonds = system.hardest_window(PROBE_SITES), [4.0 ** min(system.sites // 2, 100)]
    probes = doublings(window, tolerance * math.sqrt(window.sites / system.sites), budget)
    while True:
        if system.sites > ALWAYS_DENSE:
            _, bonds = next(probes)
        expected = _last_product(
            system, bonds[-2] if len(bonds) > 1 else bonds[-1] ** 0.8, bonds[-1]
        )
        clearly_fits = (
            bonds[0] >= QUICK_BOND and len(bonds) <= 2 and expected.memory < budget.memory / 10
        )
        work, size = squaring_cost(window.sites, *(2 * bonds)[:2])
        too_dear = bonds[0] >= CAREFUL_BOND or work > 4 * PROBE_WORK or size > budget.memory / 8
        if len(bonds) == 1 or clearly_fits or too_dear:
            return expected
