"""What `compile` and `verify` return, and their JSON reports."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any

from tncompile import __version__
from tncompile.circuits.circuit import Circuit
from tncompile.export.program import Program
from tncompile.export.qasm_writer import to_qasm
from tncompile.hamiltonians.ordering import Evolution
from tncompile.options import choice
from tncompile.risks.averages import haar_risk, product_risk
from tncompile.risks.certificate import Certificate
from tncompile.tensors.machine import own_machine
from tncompile.tensors.mpo import Mpo

REPORT_FORMAT = 1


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
class Evidence:
    """What a circuit was measured against, and with what outcome."""

    evolution: Evolution
    target: Mpo
    circuit: Circuit
    certificate: Certificate

    def figures(self, circuit_phase: float = 0.0) -> dict[str, Any]:
        """The fields of a `Verification` that follow from the measurement alone."""
        certificate, layout = self.certificate, self.evolution.layout
        phase = certificate.phase + self.evolution.phase - circuit_phase
        return {
            "qubits": len(layout),
            "error": certificate.error,
            "error_kind": certificate.kind,
            "error_uncertainty": certificate.uncertainty if certificate.is_exact else 0.0,
            "haar_risk": haar_risk(certificate.error, len(layout)),
            "global_phase": math.remainder(phase, math.tau),
            "layout": layout,
            "_evidence": self,
        }


@dataclass(frozen=True)
class Verification:
    """A circuit's error against a target. docs/reference.md explains each field."""

    qubits: int
    error: float
    error_kind: str
    error_uncertainty: float
    haar_risk: float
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
    seed: int | None
    options: dict[str, Any] = field(repr=False)
    _evidence: Evidence = field(repr=False, compare=False)

    @cached_property
    def _product_risk(self) -> tuple[float, float]:
        evidence = self._evidence
        with own_machine():
            return product_risk(evidence.target, evidence.circuit, evidence.certificate)

    @property
    def product_risk(self) -> float:
        """The mean infidelity over random product states. It is computed on first use."""
        return self._product_risk[0]

    def to_dict(self) -> dict[str, Any]:
        """The report."""
        report = {it.name: getattr(self, it.name) for it in fields(self) if it.name[0] != "_"}
        report["baseline"] = self.baseline and asdict(self.baseline)
        report["product_risk"], report["product_risk_uncertainty"] = self._product_risk
        return {"report_format": REPORT_FORMAT, "version": __version__, **report}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"


@dataclass(frozen=True)
class Result(Verification):
    """A compiled circuit, with its certified error."""

    ansatz: str
    total_error: float | None
    _program: Program = field(repr=False)

    def to_qasm(self, format: str | None = None) -> str:
        """OpenQASM, in the format that was asked of `compile` unless another is given."""
        return to_qasm(
            self._program, self.layout, choice("format", format or self.options["format"])
        )

    def to_qiskit(self) -> Any:
        """A `QuantumCircuit` that carries `global_phase`, so that its operator is close to U."""
        from qiskit import qasm2

        circuit = qasm2.loads(
            self.to_qasm("qasm2"), custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS
        )
        circuit.global_phase = self.global_phase
        return circuit
