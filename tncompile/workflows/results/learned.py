"""What `learn` returns."""

from dataclasses import dataclass, field
from typing import Any

from tncompile.export.program import Program
from tncompile.workflows.results.record import Record
from tncompile.workflows.results.report import Exportable


@dataclass(frozen=True, kw_only=True)
class Learned(Exportable):
    """A circuit that was learned from data. docs/learning.md explains each field."""

    qubits: int
    gate: str
    two_qubit_depth: int
    two_qubit_gates: int
    layout: tuple[int, ...] = field(repr=False)
    training_pairs: int | None = None
    training_cost: float
    held_out_pairs: int = 0
    test_cost: float | None = None
    test_cost_interval: tuple[float, float] | None = None
    ensemble: str | None = None
    error: float | None = None
    error_kind: str | None = None
    error_uncertainty: float | None = None
    haar_risk: float | None = None
    determined: bool | None = None
    least_states: int | None = None
    parameters: tuple[float, ...] | None = field(default=None, repr=False)
    coefficients: dict[str, float] | None = field(default=None, repr=False)
    formula: str | None = None
    coefficient_limit: float | None = None
    aliasing_time: float | None = None
    history: tuple[tuple[int, tuple[float, ...]], ...] | None = field(default=None, repr=False)
    met: bool
    stop_reason: str
    seconds: float
    seed: int
    options: dict[str, Any] = field(repr=False)
    _program: Program = field(repr=False)
    _record: Record = field(repr=False, compare=False)
