"""The unitary that a job is about, at whatever accuracy is asked of it."""

import math

from tncompile.circuits.network import System
from tncompile.targets.evolution import evolution_mpo
from tncompile.tensors.machine import Budget
from tncompile.tensors.mpo import Mpo, compress

# Errors add as angles: a target off by δ moves an error θ² by up to 2θδ. That is 1% of the error
# at δ = θ/200, and 1e-12 at most once δ is down to 5e-8.
CERTIFYING_RATIO, FINEST_TOLERANCE = 0.0045, 4e-8
# A fit hardly feels what truncation removes, since no shallow circuit can follow it.
FITTING_RATIO = 0.1


def certifying_tolerance(error: float) -> float:
    """How close a target must be to measure an error of this size exactly."""
    enough_for_floor = 4e-13 / math.sqrt(max(error, 1e-12))
    return max(CERTIFYING_RATIO * math.sqrt(error), enough_for_floor, FINEST_TOLERANCE)


def fitting_tolerance(error: float) -> float:
    """How close a target must be to fit at this error. Nearby errors share one."""
    return float(2.0 ** math.floor(math.log2(FITTING_RATIO * math.sqrt(min(max(error, 1e-12), 1)))))


class Target:
    """Builds the MPO once, finely, and hands out coarser copies."""

    def __init__(self, system: System, budget: Budget) -> None:
        self.system, self.budget = system, budget
        self._built: Mpo | None = None
        self._asked = math.inf
        self._copies: dict[float, Mpo] = {}

    @property
    def deviation(self) -> float:
        """That of the finest MPO built so far."""
        return math.inf if self._built is None else self._built.deviation

    def fine(self, tolerance: float) -> Mpo:
        """An MPO within `tolerance`, or as near as the budget allows."""
        if self._built is None or tolerance < min(self._asked, self._built.deviation):
            # Going well past the need makes it unlikely that another build follows.
            self._asked = min(tolerance, self._asked / 3)
            built = evolution_mpo(self.system, self._asked, self.budget)
            if self._built is None or built.deviation < self._built.deviation:
                self._built = built
        return self._built

    def coarse(self, error: float) -> Mpo:
        """An MPO with small bonds, good enough to fit at this error."""
        if (tolerance := fitting_tolerance(error)) not in self._copies:
            if self.deviation > tolerance:
                self.fine(tolerance / 4)
            self._copies[tolerance] = compress(self.fine(math.inf), tolerance)
        return self._copies[tolerance]
