"""From a target to a certified circuit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network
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
    qubits: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    coupling: object = None,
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
        train=train, samples=samples, cost=cost, tied=tied, certify=certify,
        qubit_order=qubit_order, key=key, coupling=coupling, max_seconds=max_seconds, seed=seed,
    ).with_a_goal()  # fmt: skip
    check_outputs([output, report], inputs=[target, coupling])
    with own_machine(options.max_seconds, catch_interrupt=True) as budget:
        problem = read_problem(target, options)
        job = Job.on_operator(Target(problem.system, budget), options, None if quiet else progress)
        result = Result(**_solve(job, problem, describe(target)))
        result.write(output, report)
    return result


def _solve(job: Job, problem: Problem, name: str) -> dict[str, Any]:
    """The fields of the result."""
    system, given, figures = job.system, None, None
    if isinstance(system, Network) and isinstance(system.unitary, Circuit):
        given = rewritten(system, job.options)
    try:
        # A network too large for a fit would also take long to route.
        if is_network := isinstance(system, Network):
            choose_methods(job, job.options.error or DEFAULT_ERROR)
    except TooLargeError:
        if not given or given.depth > job.options.limit:
            raise
        best, reason = given, TOO_ENTANGLED
    else:
        baseline = Baseline(job, given)
        best = best_circuit(job, baseline, chosen=is_network)
        stopped = job.budget.stopped
        if not isinstance(system, Network) or system.unitary is None:
            figures = baseline_figures(job, baseline, best)
            # A formula that the comparison turned up can only improve on the choice.
            if (better := best_of(job, best, *baseline.measured)) is not best:
                best, figures = better, baseline_figures(job, baseline, better)
        reason = stopped or _stop_reason(job.options, best)
    return outcome(job, problem, best, name, figures, reason) | {
        "input_depth": given and given.depth,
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
