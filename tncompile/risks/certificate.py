"""The error of a circuit, with how far that figure can be trusted."""

import cmath
import math
from dataclasses import dataclass

from tncompile.circuits.circuit import Circuit
from tncompile.engines.choice import cheapest_plan
from tncompile.targets.circuit_mpo import circuit_factors
from tncompile.targets.evolution import MAX_DENSE
from tncompile.targets.target import Target, certifying_tolerance
from tncompile.tensors.machine import Budget
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.product import overlap_with_product

EXACT_FRACTION, EXACT_FLOOR = 0.01, 1e-12
EXACT_ENGINE_LAYERS = 13  # past this, the circuit's own MPO is the cheaper way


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
    def error(self) -> float:
        """The figure to report: the measured one if that is exact, else an upper bound."""
        return self.measured if self.is_exact else self.upper


def rounding_error(sites: int, blocks: int) -> float:
    """What floating point can add to an error. Norms drift by a little with each site and block."""
    return 2e-15 + 1e-16 * (4 * sites + blocks)


def _overlap(target: Mpo, circuit: Circuit, tolerance: float, budget: Budget) -> tuple[complex, float]:
    """Tr(U†V)/2ⁿ, and how far the V that went into it is from the circuit."""
    plan = cheapest_plan(target.sites, target.bond_dimension, circuit.layers)
    cheap = circuit.layers <= EXACT_ENGINE_LAYERS or circuit.sites <= 8
    if circuit.sites <= MAX_DENSE and target.bond_dimension > 100:
        cheap = True
    if cheap and plan.size <= budget.memory:
        return plan.engine(target, circuit).overlap(circuit.blocks), 0.0
    later, earlier = circuit_factors(circuit, tolerance, budget)
    return overlap_with_product(target, later, earlier), later.deviation + earlier.deviation


def certify(target: Target, circuit: Circuit, expected_error: float) -> Certificate:
    """Measure the circuit, against ever finer targets until the figure is exact or stays as it is.

    `expected_error` only saves time. A guess that is too low makes the first target too fine.
    """
    tolerance, last_deviation = certifying_tolerance(expected_error), math.inf
    deep = circuit.layers > EXACT_ENGINE_LAYERS
    while True:
        mpo = target.fine(tolerance * (0.7 if deep else 1))
        spare = max(tolerance - mpo.deviation, 0.3 * tolerance)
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
        tolerance, last_deviation = min(needed, deviation / 2), deviation
