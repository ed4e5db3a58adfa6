"""The error of a circuit, with how far that figure can be trusted."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.choice import Plan, cheapest_plan
from tncompile.targets.circuit_mpo import circuit_factors
from tncompile.targets.evolution import squaring_cost
from tncompile.targets.target import Target, certifying_tolerance
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import realigned
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.product import overlap_with_product

EXACT_FRACTION, EXACT_FLOOR = 0.01, 1e-12
TARGET_SHARE = 0.8  # of the tolerance; the MPO of a deep circuit gets the rest
WORK_PER_BLOCK = 3e6  # multiply-adds that take as long as adding a block to an MPO


@dataclass(frozen=True)
class Certificate:
    """The true 1 − |Tr(U†V)|²/4ⁿ lies within `uncertainty` of `measured`. U ≈ e^{i·phase}·V."""

    measured: float
    uncertainty: float
    phase: float

    @property
    def is_exact(self) -> bool:
        return self.uncertainty <= max(EXACT_FRACTION * self.measured, EXACT_FLOOR)

    @property
    def kind(self) -> str:
        return "exact" if self.is_exact else "bound"

    @property
    def upper(self) -> float:
        return min(self.measured + self.uncertainty, 1.0)

    @property
    def is_nil(self) -> bool:
        """Whether the error is as low as can be shown."""
        return self.measured <= self.uncertainty <= 100 * EXACT_FLOOR

    @property
    def error(self) -> float:
        """The figure to report: the measured one if that is exact, else an upper bound."""
        return self.measured if self.is_exact else self.upper


def rounding_error(sites: int, blocks: int) -> float:
    """What floating point can add to an error. Norms drift by a little with each site and block."""
    return 2e-15 + 1e-16 * (4 * sites + blocks)


def _exact_plan(target: Mpo, circuit: Circuit, budget: Budget) -> Plan | None:
    """An engine for the overlap, unless the circuit's own MPO is the cheaper way."""
    third_values = np.linalg.svd(realigned(circuit.blocks), compute_uv=False)[:, 2]
    rank = 2 if third_values.max(initial=0) < 1e-14 else 4
    bond = target.bond_dimension
    plan = cheapest_plan(target.sites, bond, circuit.layers, rank)
    # The two halves of the circuit have about the bond that U has at half the time.
    by_mpo = squaring_cost(target.sites, bond**0.8, bond)[0] + WORK_PER_BLOCK * len(circuit.blocks)
    return plan if plan.work / 2 <= by_mpo and plan.size <= budget.memory else None


def _overlap(
    target: Mpo, circuit: Circuit, tolerance: float, budget: Budget
) -> tuple[complex, float]:
    """Tr(U†V)/2ⁿ, and how far the V that went into it is from the circuit."""
    if plan := _exact_plan(target, circuit, budget):
        return plan.engine(target, circuit).overlap(circuit.blocks), 0.0
    later, earlier = circuit_factors(circuit, tolerance, budget)
    return overlap_with_product(target, later, earlier), later.deviation + earlier.deviation


def certify(target: Target, circuit: Circuit, expected_error: float) -> Certificate:
    """Measure the circuit, against ever finer targets until the figure is exact or stays as it is.

    `expected_error` only saves time. A guess that is too low makes the first target too fine.
    """
    tolerance, last_deviation = certifying_tolerance(expected_error), math.inf
    # The guess may be too low, so a target that is at hand and nearly fine enough gets a try.
    mpo = target.fine(math.inf if target.deviation < 3 * tolerance else TARGET_SHARE * tolerance)
    while True:
        spare = max(tolerance - mpo.deviation, (1 - TARGET_SHARE) * tolerance)
        overlap, own_deviation = _overlap(mpo, circuit, spare, target.budget)
        deviation = mpo.deviation + own_deviation
        measured = min(max(1 - abs(overlap) ** 2, 0.0), 1.0)
        rounding = rounding_error(circuit.sites, len(circuit.blocks))
        # sin²(θ + δ) − sin²θ ≤ δ·sin 2θ + δ², and likewise downward.
        slope = 2 * math.sqrt((measured + rounding) * (1 - measured))
        uncertainty = deviation * slope + deviation**2 + rounding
        certificate = Certificate(measured, uncertainty, -cmath.phase(overlap))
        if certificate.is_exact or deviation > 0.8 * last_deviation:
            return certificate
        needed = certifying_tolerance(max(measured - uncertainty, measured / 2))
        tolerance, last_deviation = min(needed, 0.75 * deviation), deviation
        mpo = target.fine(TARGET_SHARE * tolerance)
