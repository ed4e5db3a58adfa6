"""The unitary that a job is about, at whatever accuracy is asked of it."""

import math

from tncompile.checkpoint import key_for, recall, record
from tncompile.circuits.network import System
from tncompile.targets.evolution import evolution_mpo
from tncompile.tensors.machine import Budget
from tncompile.tensors.mpo import Mpo, compress
from tncompile.tensors.product import multiply

# Errors add as angles: a target off by δ moves an error θ² by up to 2θδ. That is 1% of the error
# at δ = θ/200, and 1e-12 at most once δ is down to 5e-8.
CERTIFYING_RATIO, FINEST_TOLERANCE = 0.0045, 4e-8
# A fit hardly feels what truncation removes, since no shallow circuit can follow it.
FITTING_RATIO = 0.1
WORTH_KEEPING = 1.0  # seconds of building, from which a checkpoint holds the MPO


def certifying_tolerance(error: float) -> float:
    """How close a target must be to measure an error of this size exactly."""
    enough_for_floor = 4e-13 / math.sqrt(max(error, 1e-12))
    slope = math.sqrt(error / max(1 - error, 0.01))
    return max(CERTIFYING_RATIO * slope, enough_for_floor, FINEST_TOLERANCE)


def fitting_tolerance(error: float) -> float:
    """How close a target must be to fit at this error. Nearby errors share one."""
    return float(2.0 ** math.floor(math.log2(FITTING_RATIO * math.sqrt(min(max(error, 1e-12), 1)))))


class Target:
    """Builds the MPO once, finely, and hands out coarser copies.

    In a series, `earlier` is the last target with the evolution since, and this one takes only
    the share `headroom` of a tolerance, so that the next can go on from it.
    """

    def __init__(self, system: System, budget: Budget) -> None:
        self.system, self.budget = system, budget
        self.earlier: tuple[Target, System] | None = None
        self.headroom = 1.0
        self._built: Mpo | None = None
        self._asked = math.inf
        self._copies: dict[float, Mpo] = {}

    @property
    def deviation(self) -> float:
        """That of the finest MPO built so far."""
        return math.inf if self._built is None else self._built.deviation

    def shortened(self, sites: int) -> Target | None:
        """The target with its middle cut out, if that only repeats a pattern."""
        system = self.system.shortened(sites)
        return Target(system, self.budget) if system else None

    def _built_afresh(self, tolerance: float) -> Mpo:
        return evolution_mpo(self.system, tolerance, self.budget)

    def _advanced(self, before: Mpo, rest: System, tolerance: float) -> Mpo:
        step = evolution_mpo(rest, tolerance / 5, self.budget)
        likely = max(before.bond_dimension, step.bond_dimension) * 1.5
        return multiply(step, before, tolerance - step.deviation, likely, self.budget)

    def _build(self, tolerance: float) -> Mpo:
        key = key_for("target", type(self).__name__, self.system, tolerance)
        if stored := recall(key):
            return Mpo(
                tuple(stored[f"{k}"] for k in range(self.system.sites)), float(stored["deviation"])
            )
        began = self.budget.seconds
        if self.earlier and (spare := tolerance - self.earlier[0].deviation) > tolerance / 20:
            built = self._advanced(self.earlier[0].fine(math.inf), self.earlier[1], spare)
        else:
            built = self._built_afresh(tolerance)
        if self.budget.seconds > began + WORTH_KEEPING and not self.budget.stopped:
            tensors = {f"{site}": it for site, it in enumerate(built.tensors)}
            record(key, tensors | {"deviation": built.deviation}, at_once=True)
        return built

    def fine(self, tolerance: float) -> Mpo:
        """An MPO within `tolerance`, or as near as the budget allows."""
        if self._built is None or tolerance < min(self._asked, self._built.deviation):
            # Going well past the need makes it unlikely that another build follows.
            self._asked = min(tolerance, self._asked / 3)
            built = self._build(self.headroom * self._asked)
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
