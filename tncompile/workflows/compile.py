"""From a target to a certified circuit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network
from tncompile.engines.worst_case import spectral_distance
from tncompile.errors import TooLargeError
from tncompile.files import FilePath, check_outputs
from tncompile.hamiltonians.load import describe
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.targets.target import Target
from tncompile.tensors.machine import own_machine
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.contest import best_circuit, best_of
from tncompile.workflows.job import Candidate, Job, Progress
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.outcome import baseline_figures, outcome
from tncompile.workflows.problem import Problem, read_problem
from tncompile.workflows.result import Result
from tncompile.workflows.rewrite import TOO_ENTANGLED, rewritten
from tncompile.workflows.worst_case import MAX_QUBITS, dense_target, flattened


def compile(
    target: object,
    time: float | None = None,
    *,
    error: float | None = None,
    depth: int | None = None,
    gate: str | None = None,
    basis: str = "portable",
    ansatz: str = "blocks",
    conserve: str | None = None,
    gate_error: float | None = None,
    train: str | None = None,
    samples: int | None = None,
    cost: str = "global",
    tied: bool = False,
    certify: str | None = None,
    worst_case: bool = False,
    qubits: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    coupling: object = None,
    device: str = "cpu",
    output: FilePath | None = None,
    format: str = "qasm2",
    report: FilePath | None = None,
    max_seconds: float | None = None,
    seed: int = 0,
    quiet: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Compile exp(−i·target·time), a circuit or a unitary, and certify the result's error.

    With `error`, the circuit is the shallowest found that meets it. With `depth`, it is the most
    accurate one within that two-qubit depth. With `gate_error`, it is the one that a noisy device
    would run best. Ctrl-C and `max_seconds` end the search with the best circuit so far.
    docs/reference.md explains every option. Bad input raises `InputError`.
    """
    options = Options.checked(
        time=time, error=error, depth=depth, gate=gate, basis=basis, ansatz=ansatz,
        conserve=conserve, gate_error=gate_error, qubits=qubits, format=format,
        train=train, samples=samples, cost=cost, tied=tied, certify=certify, worst_case=worst_case,
        qubit_order=qubit_order, key=key, coupling=coupling, max_seconds=max_seconds, seed=seed,
        device=device,
    ).with_a_goal()  # fmt: skip
    check_outputs([output, report], inputs=[target, coupling])
    with own_machine(options.max_seconds, catch_interrupt=True, device=options.device) as budget:
        problem = read_problem(target, options)
        job = Job.on_operator(Target(problem.system, budget), options, None if quiet else progress)
        result = Result(**_solve(job, problem, describe(target)))
        result.write(output, report)
    return result


def _solve(job: Job, problem: Problem, name: str) -> dict[str, Any]:
    """The fields of the result."""
    system, options, given, figures, worst = job.system, job.options, None, None, None
    if options.worst_case and system.sites > MAX_QUBITS:
        raise TooLargeError(f"--worst-case takes up to {MAX_QUBITS} qubits, not {system.sites}")
    if isinstance(system, Network) and isinstance(system.unitary, Circuit):
        given = rewritten(system, options)
    try:
        # A network too large for a fit would also take long to route.
        if isinstance(system, Network):
            choose_methods(job, options.error or DEFAULT_ERROR)
    except TooLargeError:
        if not given or given.depth > options.limit:
            raise
        best, reason = given, TOO_ENTANGLED
    else:
        baseline = Baseline(job, given)
        best, stopped = best_circuit(job, baseline), job.budget.stopped
        if has_formulas := not isinstance(system, Network) or system.unitary is None:
            baseline_figures(job, baseline, best)
            # A formula that the comparison turned up can only improve on the choice.
            best = best_of(job, best, *baseline.measured)
        if options.worst_case:
            best = flattened(job, best, target := dense_target(job))
            worst = spectral_distance(target, best.circuit)
        figures = baseline_figures(job, baseline, best) if has_formulas else None
        reason = stopped or _stop_reason(options, best)
    return outcome(job, problem, best, name, figures, reason) | {
        "input_depth": given and given.depth,
        "worst_case_error": worst,
        "_program": replace(best.program, readout=problem.readout),
    }


def _stop_reason(options: Options, best: Candidate) -> str:
    if best.ansatz == "input":
        return best.stop_reason
    if options.error and best.meets(options.error):
        return "goal met"
    if best.certificate.at_floor:
        return "precision limit"
    return "best formula" if best.formula else best.stop_reason
