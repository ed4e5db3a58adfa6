"""What `compile` and `verify` return."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.export.program import Program
from tncompile.hamiltonians.arrangement import Placement
from tncompile.risks.averages import haar_risk
from tncompile.risks.certificate import Certificate, Judge, Risks
from tncompile.tensors.machine import own_machine
from tncompile.workflows.report import Exportable, Report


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
class Evidence:
    """What a circuit was measured against, and with what outcome."""

    placement: Placement
    judge: Judge
    circuit: Circuit
    certificate: Certificate
    state: str | None = None

    def figures(self, circuit_phase: float = 0.0) -> dict[str, Any]:
        """The fields of a `Verification` that follow from the measurement alone."""
        certificate, layout = self.certificate, self.placement.layout
        phase = certificate.phase + self.placement.phase - circuit_phase
        return {
            "qubits": len(layout),
            "error": certificate.error,
            "error_kind": certificate.kind,
            "error_uncertainty": 0.0 if certificate.kind == "bound" else certificate.uncertainty,
            "error_checks": certificate.checks,
            "state": self.state,
            "holds_for": "the start state only" if self.state else "the average over all states",
            "haar_risk": None if self.state else haar_risk(certificate.error, len(layout)),
            "global_phase": math.remainder(phase, math.tau),
            "layout": layout,
            "_evidence": self,
        }


@dataclass(frozen=True)
class Verification(Report):
    """A circuit's error against a target. docs/reference.md explains each field."""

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
    _evidence: Evidence = field(repr=False, compare=False)

    @cached_property
    def _risks(self) -> Risks | None:
        evidence = self._evidence
        if (certificate := evidence.certificate).is_nil and not self.state:
            return Risks(certificate.measured, certificate.upper, np.zeros(self.qubits))
        with own_machine(device=self.options.get("device")):
            return evidence.judge.risks(evidence.circuit, evidence.certificate)

    @property
    def product_risk(self) -> float | None:
        """The mean infidelity over random product states. It is computed on first use."""
        return self._risks and self._risks.product

    @property
    def product_risk_uncertainty(self) -> float | None:
        return self._risks and self._risks.product_uncertainty

    @property
    def local_errors(self) -> tuple[float, ...] | None:
        """For each qubit, its own mean infidelity over random product states."""
        if self._risks is None or self._risks.local is None:
            return None
        return tuple(self._risks.local[np.argsort(self.layout)].tolist())

    @property
    def local_risk(self) -> float | None:
        return sum(errors) / self.qubits if (errors := self.local_errors) else None


@dataclass(frozen=True)
class Result(Verification, Exportable):
    """A compiled circuit, with its certified error."""

    ansatz: str
    total_error: float | None
    training: TrainingFigures | None
    slices: int
    input_depth: int | None
    worst_case_error: float | None
    _program: Program = field(repr=False)

    def to_qiskit(self) -> Any:
        """A `QuantumCircuit` that carries `global_phase`, so that its operator is close to U."""
        circuit = super().to_qiskit()
        circuit.global_phase = self.global_phase
        return circuit
