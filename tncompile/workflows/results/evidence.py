"""The figures behind a result that take time to work out, and so wait until they are asked for."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.hamiltonians.arrangement import Placement
from tncompile.risks.averages import haar_risk
from tncompile.risks.certificate import Certificate, Judge, Risks
from tncompile.tensors.machine import own_machine
from tncompile.workflows.results.record import Point


class Findings(NamedTuple):
    """Those figures, once they are known. `local_errors` is in the order of the qubits."""

    product_risk: float | None = None
    product_risk_uncertainty: float | None = None
    local_errors: tuple[float, ...] | None = None


class Settled(NamedTuple):
    """In the place of `Evidence`, where the target is no longer at hand."""

    findings: Findings
    formulas: tuple[Point, ...] = ()


def error_figures(certificate: Certificate, qubits: int, state: str | None) -> dict[str, Any]:
    return {
        "error": certificate.error,
        "error_kind": certificate.kind,
        "error_uncertainty": 0.0 if certificate.kind == "bound" else certificate.uncertainty,
        "error_checks": certificate.checks,
        "haar_risk": None if state else haar_risk(certificate.error, qubits),
    }


@dataclass(frozen=True)
class Evidence:
    """What a circuit was measured against, and with what outcome."""

    placement: Placement
    judge: Judge
    circuit: Circuit
    certificate: Certificate
    state: str | None = None
    device: str | None = None
    curve: Callable[[], Iterable[Point]] = tuple

    def figures(self, circuit_phase: float = 0.0) -> dict[str, Any]:
        """The fields of a `Verification` that follow from the measurement alone."""
        certificate, layout = self.certificate, self.placement.layout
        phase = certificate.phase + self.placement.phase - circuit_phase
        return error_figures(certificate, len(layout), self.state) | {
            "qubits": len(layout),
            "state": self.state,
            "holds_for": "the start state only" if self.state else "the average over all states",
            "global_phase": math.remainder(phase, math.tau),
            "layout": layout,
            "_evidence": self,
        }

    def _risks(self) -> Risks | None:
        if (certificate := self.certificate).is_nil and not self.state:
            return Risks(certificate.measured, certificate.upper, np.zeros(self.circuit.sites))
        with own_machine(device=self.device):
            return self.judge.risks(self.circuit, certificate)

    @cached_property
    def findings(self) -> Findings:
        if (risks := self._risks()) is None:
            return Findings()
        sites = np.argsort(self.placement.layout)
        local = None if risks.local is None else tuple(risks.local[sites].tolist())
        return Findings(risks.product, risks.product_uncertainty, local)

    @cached_property
    def formulas(self) -> tuple[Point, ...]:
        _ = self.findings  # first, as more measuring may refine the target that they come from
        with own_machine(device=self.device):
            return tuple(sorted(set(self.curve())))

    def __reduce__(self) -> tuple[Any, ...]:
        """A result that is sent to another process takes its figures along, not its target."""
        return Settled, (self.findings, self.formulas)
