"""Grow a brickwork until it explains the pairs, with no Hamiltonian to start from."""

import math

import numpy as np

from tncompile.angles import cost_of
from tncompile.errors import TooLargeError
from tncompile.hamiltonians.chain import Chain
from tncompile.options import DEFAULT_ERROR
from tncompile.workflows.fitting.attempt import Attempts, Fitted
from tncompile.workflows.fitting.fit import LEAST_ERROR
from tncompile.workflows.fitting.prune import prune
from tncompile.workflows.fitting.rehearsal import MAX_DEPTH
from tncompile.workflows.job import Job

GUESS_SIZE = 0.15
PATIENCE, GAIN = 3, 0.9  # the search ends after so many depths that do not lower the error to this
OVERFIT = 30  # with a training cost this far below the goal, more depth cannot help


def blind_guess(sites: int, seed: int) -> Chain:
    """A weak, uniform, random chain. Its product formulas are starts near the identity."""
    random = np.random.default_rng(seed)
    couplings, fields = (random.normal(0, GUESS_SIZE, shape) for shape in ((3, 3), 3))
    return Chain(np.tile(couplings, (sites - 1, 1, 1)), np.tile(fields, (sites, 1)))


def grow_brickwork(job: Job) -> Fitted:
    """The shallowest fit that meets the job's error, or else the one that is judged best."""
    options, attempts = job.options, Attempts(job, job.options.error or DEFAULT_ERROR)
    goal, stride = cost_of(options.error or 0), 1 if options.gate == "su4" else 2
    deepest = int(min(options.limit, MAX_DEPTH))
    depths = sorted({*range(0, deepest, stride), deepest})
    found: list[Fitted] = []
    lowest, stale = math.inf, 0
    for depth in filter(attempts.rehearsal.shapes, depths):
        attempts.scout(depth, enough=goal / OVERFIT, thorough=depth == options.depth)
        found.append(fitted := attempts.finish(depth))
        if options.error and fitted.candidate.meets(options.error):
            return prune(job, attempts, fitted)
        # Far from the target, every error is near 1 and only the training cost shows progress.
        error = fitted.candidate.certificate.error
        judged = error if error < 0.4 else 1 + fitted.fit.cost
        lowest, stale = (
            min(lowest, judged),
            (stale + 1) * (judged > GAIN * lowest and depth > 2 * stride),
        )
        overfit = fitted.fit.cost < max(goal / OVERFIT, LEAST_ERROR)
        if job.budget.stopped or overfit or (stale >= PATIENCE and options.depth is None):
            break
    if not found:
        raise TooLargeError("the states are too entangled for a fit in the memory there is")
    return min(found, key=lambda it: (it.candidate.certificate.error, it.fit.cost))
