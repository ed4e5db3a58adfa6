"""What `compile` and `verify` return."""

from dataclasses import dataclass, field
from typing import Any

from tncompile.export.program import Program
from tncompile.workflows.results.evidence import Evidence, Settled
from tncompile.workflows.results.record import Record
from tncompile.workflows.results.report import Exportable, Report


@dataclass(frozen=True)
class FormulaFigures:
    """A product formula, with the measured error of its exported circuit."""

    scheme: str
    splitting: str
    steps: int
    two_qubit_depth: int
    two_qubit_gates: int
    error: float
    error_kind: str
    total_error: float | None


@dataclass(frozen=True)
class BaselineFigures:
    """The best product formulas in the same gate. One is None if no formula qualifies."""

    equal_depth: FormulaFigures | None
    equal_error: FormulaFigures | None
    least_total: FormulaFigures | None


@dataclass(frozen=True)
class TrainingFigures:
    """The product states that a circuit was fitted on, and its mean infidelity on them."""

    samples: int
    cost: float


@dataclass(frozen=True)
class Verification(Report):
    """A circuit's error against a target. docs/results.md explains each field."""

    DERIVED = "product_risk", "product_risk_uncertainty", "local_risk", "local_errors"

    qubits: int
    error: float
    error_kind: str
    error_uncertainty: float
    error_checks: dict[str, float] | None = field(repr=False)
    state: str | None
    holds_for: str = field(repr=False)
    haar_risk: float | None
    gate: str | None
    two_qubit_depth: int
    two_qubit_gates: int
    global_phase: float
    layout: tuple[int, ...] = field(repr=False)
    met: bool
    stop_reason: str
    seconds: float
    baseline: BaselineFigures | None
    target: str = field(repr=False)
    seed: int
    options: dict[str, Any] = field(repr=False)
    _evidence: Evidence | Settled = field(repr=False, compare=False)
    _record: Record = field(repr=False, compare=False)

    @property
    def product_risk(self) -> float | None:
        """The mean infidelity over random product states. It is computed on first use."""
        return self._evidence.findings.product_risk

    @property
    def product_risk_uncertainty(self) -> float | None:
        return self._evidence.findings.product_risk_uncertainty

    @property
    def local_errors(self) -> tuple[float, ...] | None:
        """For each qubit, its own mean infidelity over random product states."""
        return self._evidence.findings.local_errors

    @property
    def local_risk(self) -> float | None:
        return sum(errors) / self.qubits if (errors := self.local_errors) else None


@dataclass(frozen=True)
class Result(Verification, Exportable):
    """A compiled circuit, with its certified error."""

    time: float | None
    exponent: int = field(repr=False)
    ansatz: str
    total_error: float | None
    training: TrainingFigures | None
    slices: int
    input_depth: int | None
    worst_case_error: float | None
    _program: Program = field(repr=False)

    @property
    def _phase(self) -> float:
        return self.global_phase

    def inverse(self) -> Result:
        """The circuit for U†, which has the same error."""
        return self.power(-1)

    def power(self, k: int) -> Result:
        """The circuit for U^k, for any whole k. Its error is at most sin²(k·arcsin √error)."""
        from tncompile.workflows.results.powers import raised

        return raised(self, k)
