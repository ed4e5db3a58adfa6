"""Free the one-qubit gates between the native gates of a fitted formula, and fit again."""

from collections.abc import Sequence
from dataclasses import replace

from tncompile.angles import cost_of, error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import freed
from tncompile.circuits.weyl import simplify
from tncompile.engines.vectors import VectorEngine
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.workflows.fitting.angle_fit import Tuned
from tncompile.workflows.fitting.fit import Fit
from tncompile.workflows.job import Candidate, Job

SECONDS, LEAST_ITERATIONS, MOST_ITERATIONS = 40, 100, 600  # nominal, for one fit
AMPLITUDES_PER_PARAMETER = 3  # with fewer, the fit learns its vectors and not the unitary
LIKELY_GAIN, TRIES, WORTHWHILE = 20, 3, 0.96
AIMS = (0.85, 0.7)  # of the goal, which the certificate's uncertainty must fit in too


def _start(job: Job, tuned: Tuned) -> tuple[Fit[Ansatz], int] | None:
    """The fit, and the iterations that it can be given, if those are enough."""
    training, gate = job.training, job.options.gate
    if not isinstance(training, VectorTarget) or job.budget.stopped:
        return None
    if not len((circuit := simplify(tuned.circuit)[0]).blocks):
        return None
    ansatz = freed(circuit, gate)
    count = max(
        1 + (AMPLITUDES_PER_PARAMETER * len(ansatz.owners) >> circuit.sites), training.count
    )
    target = VectorTarget(training.system, job.budget, job.options.seed, count)
    work, size = VectorEngine.cost(circuit.sites, 2 * len(circuit.blocks) // circuit.sites)
    iterations = int(min(SECONDS * NOMINAL_RATE / work / target.count, MOST_ITERATIONS))
    if iterations < LEAST_ITERATIONS or size * target.count > job.budget.memory:
        return None
    return Fit(target, ansatz, error_of(tuned.cost), lambda *_: lambda slope: slope / 2), iterations


def _run(job: Job, fit: Fit[Ansatz], iterations: int, aim: float) -> Candidate | None:
    """The measured circuit, unless the fit misses an aim."""
    reason = fit.run(
        aim, aim or 1e9, iterations, lambda _: job.tell("fitting", None, error_of(fit.cost))
    )
    if aim and fit.cost > aim:
        return None
    return replace(job.measure(fit.ansatz.circuit, error_of(fit.cost)), stop_reason=reason)


def loosened(job: Job, tuned: Tuned) -> Candidate | None:
    """The lowest error from this start."""
    return _run(job, *started, 0) if (started := _start(job, tuned)) else None


def shallowest_loosened(
    job: Job, found: Sequence[tuple[int, Tuned]], error: float, limit: float
) -> Candidate | None:
    """From fitted formulas with their depths, ever shallower circuits that meet the error."""
    best, goal = None, cost_of(error)
    for _ in range(TRIES):
        near = [
            it for it in found if it[0] <= WORTHWHILE * limit and it[1].cost <= LIKELY_GAIN * goal
        ]
        if not near:
            break
        limit, tuned = min(near, key=lambda it: it[1].cost)
        started = _start(job, tuned)
        runs = (_run(job, *started, aim * goal) for aim in AIMS) if started else iter(())
        if not (candidate := next((it for it in runs if it and it.meets(error)), None)):
            break
        best = candidate
    return best
