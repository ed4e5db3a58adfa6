"""Trade a little of a circuit's average error for a lower worst-case error."""

import math
from dataclasses import replace
from functools import partial

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import freed
from tncompile.engines.worst_case import WorstCaseCost, spectral_distance
from tncompile.optimize.descent import Descent
from tncompile.targets.target import Target
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.matrices import Array
from tncompile.workflows.fitting.fit import Training, cost_and_gradient, inverse_metric
from tncompile.workflows.job import Candidate, Job

MAX_QUBITS = 8
POWERS, ITERATIONS = (8, 32, 128), 600
TOLERANCE = 1e-9


def _built(training: Training) -> Array:
    if isinstance(training, Target):
        return training.fine(TOLERANCE).to_dense()
    assert isinstance(training, VectorTarget)
    whole = VectorTarget(training.system, training.budget, count=(side := 2**training.system.sites))
    return whole.fine(TOLERANCE).outputs * math.sqrt(side)


def dense_target(job: Job) -> Array:
    if job.unitary is None:
        job.unitary = _built(job.training)
    return job.unitary


def flattened(job: Job, best: Candidate, target: Array) -> Candidate:
    """The same wiring, refitted on costs that lean ever more on the worst state."""
    if best.certificate.is_nil or not best.gates:
        return best
    ansatz = freed(best.circuit, job.options.gate)
    for power in POWERS:
        job.tell("lowering the worst case", best.depth)
        cost = partial(cost_and_gradient, WorstCaseCost(target, ansatz.circuit, power))
        descent = Descent[Ansatz](ansatz, cost, Ansatz.moved, inverse_metric)
        while descent.iterations < ITERATIONS and not job.budget.stopped and descent.iterate():
            pass
        ansatz = descent.point
    refitted = replace(job.measure(ansatz.circuit, best.certificate.error), stop_reason="converged")
    allowed = [it for it in (best, refitted) if it.depth <= job.options.limit]
    return min(allowed, key=lambda it: spectral_distance(target, it.circuit))
