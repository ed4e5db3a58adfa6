"""What every step of a compilation shares, and the measured circuits that it produces."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING

from tncompile.checkpoint import key_for, recall, record
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import Formula
from tncompile.circuits.network import System
from tncompile.export.native import to_program
from tncompile.export.program import Program
from tncompile.options import Options
from tncompile.risks.certificate import Certificate, Judge
from tncompile.risks.on_operator import OperatorJudge
from tncompile.targets.target import Target
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import Array
from tncompile.workflows.fitting.fit import Training
from tncompile.workflows.results.record import Log

if TYPE_CHECKING:
    from tncompile.workflows.fitting.attempt import Attempts
    from tncompile.workflows.fitting.race import Lead


def total_error(error: float, gates: int, gate_error: float) -> float:
    """The chance that a circuit or any of its two-qubit gates goes wrong."""
    noise = -math.expm1(gates * math.log1p(-gate_error))
    return noise + (1 - noise) * error


@dataclass(frozen=True)
class Progress:
    """Where a job stands. `error` is a working figure, not a certified one."""

    stage: str
    depth: int | None
    error: float | None
    seconds: float


@dataclass(frozen=True)
class Candidate:
    """An exported circuit with its measured error. `formula` is set if it is one."""

    program: Program
    circuit: Circuit
    certificate: Certificate
    formula: Formula | None = None
    stop_reason: str = "converged"
    ansatz: str | None = None  # where it is not that of the options
    slices: int = 1

    @property
    def depth(self) -> int:
        return self.program.depth

    @property
    def gates(self) -> int:
        return len(self.program.pairs)

    def meets(self, error: float | None) -> bool:
        return error is None or self.certificate.upper <= error

    def total_error(self, gate_error: float) -> float:
        return total_error(self.certificate.error, self.gates, gate_error)


@dataclass
class Job:
    """Circuits are fitted to `training`, and certified by `judge`.

    In a series, `lead` is the fit for the last time. `leads` gathers this job's own, by depth.
    """

    training: Training
    judge: Judge
    options: Options
    on_progress: Callable[[Progress], None] | None = None
    lead: Lead | None = None
    leads: dict[int, Lead] = field(default_factory=dict)
    attempts: Attempts | None = None  # the last that were made
    unitary: Array | None = None  # the dense target, once a worst case has needed it
    log: Log = field(default_factory=Log)

    @classmethod
    def on_operator(
        cls, target: Target, options: Options, on_progress: Callable[[Progress], None] | None
    ) -> Job:
        return cls(target, OperatorJudge(target), options, on_progress)

    @property
    def system(self) -> System:
        return self.training.system

    @property
    def budget(self) -> Budget:
        return self.training.budget

    @property
    def conserving(self) -> bool:
        return self.options.conserve is not None

    @property
    def gate_cost(self) -> float:
        """What the noise of one two-qubit gate adds to f = −log(1 − error)."""
        return -math.log1p(-(self.options.gate_error or 0))

    def tell(self, stage: str, depth: int | None = None, error: float | None = None) -> None:
        self.log.told.append(progress := Progress(stage, depth, error, self.budget.seconds))
        if self.on_progress:
            self.on_progress(progress)

    def measure(self, circuit: Circuit, expected_error: float) -> Candidate:
        """Export the circuit, and certify the gates as they would be written."""
        program = to_program(circuit, self.options.gate, self.options.basis)
        written = program.to_circuit()
        key = key_for("certificate", self.system, type(self.judge).__name__, written)
        if stored := recall(key):
            certificate = Certificate(*stored["figures"].tolist())
        else:
            certificate = self.judge.certify(written, expected_error)
            if type(certificate) is Certificate and not self.budget.stopped:
                record(key, {"figures": astuple(certificate)})
        self.log.measured.append((program.depth, certificate))
        return Candidate(program, written, certificate)

    def merit(self, candidate: Candidate) -> tuple[float, ...]:
        """A key that sorts candidates, the one that the user asked for first."""
        goal, certificate = self.options.error, candidate.certificate
        error, size = (
            0 if certificate.is_nil else certificate.error,
            (candidate.depth, candidate.gates),
        )
        if not candidate.meets(goal):
            return 1, error, *size
        if self.options.gate_error:
            return 0, candidate.total_error(self.options.gate_error), *size
        return (0, *size, error) if goal else (0, error, *size)
