"""The error of a circuit, with how far that figure can be trusted."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.matrices import Array

EXACT_FRACTION, EXACT_FLOOR = 0.01, 1e-12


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
    def checks(self) -> dict[str, float] | None:
        """The error by each method, where the figure rests on their agreement."""
        return None

    @property
    def upper(self) -> float:
        return min(self.measured + self.uncertainty, 1.0)

    @property
    def at_floor(self) -> bool:
        """Whether the error is too small to be told from zero."""
        return self.measured <= self.uncertainty

    @property
    def is_nil(self) -> bool:
        """Whether the error is as low as can ever be shown."""
        return self.at_floor and self.uncertainty <= 100 * EXACT_FLOOR

    @property
    def error(self) -> float:
        """The figure to report: the measured one if that is exact, else an upper bound."""
        return self.measured if self.is_exact else self.upper


class Estimated(Certificate):
    """An interval that holds the error only with some confidence. Its middle is reported."""

    @property
    def kind(self) -> str:
        return "estimate"

    @property
    def error(self) -> float:
        return self.measured


def rounding_error(sites: int, blocks: int) -> float:
    """What floating point can add to an error. Norms drift by a little with each site and block."""
    return 2e-15 + 1e-16 * (4 * sites + blocks)


def within(overlap: complex, deviation: float, circuit: Circuit) -> Certificate:
    """From Tr(U†V)/2ⁿ, for a U and a V that are off by `deviation` together."""
    measured = min(max(1 - abs(overlap) ** 2, 0.0), 1.0)
    rounding = rounding_error(circuit.sites, len(circuit.blocks))
    # sin²(θ + δ) − sin²θ ≤ δ·sin 2θ + δ², and likewise downward.
    slope = 2 * math.sqrt((measured + rounding) * (1 - measured))
    return Certificate(measured, deviation * slope + deviation**2 + rounding, -cmath.phase(overlap))


class Risks(NamedTuple):
    """Mean infidelities over random product states: of the whole state, and of each site."""

    product: float
    product_uncertainty: float
    local: Array | None


class Judge(Protocol):
    """Measures circuits against one target."""

    def prepare(self, error: float) -> None:
        """Build what errors of this size will need."""

    def certify(self, circuit: Circuit, expected_error: float) -> Certificate:
        """`expected_error` only saves time. A guess that is too low makes the target too fine."""

    def risks(self, circuit: Circuit, certificate: Certificate) -> Risks | None:
        """Those of a circuit that this judge has certified."""
