"""Polish a slice that repeats across its seams, by giving it a frame."""

import math
from collections.abc import Iterator
from dataclasses import replace

from tncompile.angles import cost_of, error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import BlockShape
from tncompile.circuits.framed import Framed
from tncompile.workflows.fitting.attempt import Attempts, Fitted
from tncompile.workflows.fitting.fit import Fit
from tncompile.workflows.fitting.rehearsal import MAX_SECONDS_PER_SITE
from tncompile.workflows.job import Job
from tncompile.workflows.slicing.assembly import Assembly

LAYERS, ITERATIONS = 2, 150
GAIN = {"rzz": 25, "cz": 25, "su4": 5}  # the most by which a frame lowers the error
MOST_SAVED = 3  # in a slice's depth
AIM, HOPE = 0.96, 1.3  # of the goal: for the polish, and for the short chain's forecast


def _around(job: Job, fit: Fit[Ansatz]) -> Framed:
    return Framed.around(fit.ansatz.circuit, LAYERS, job.options.gate, job.conserving)


def _polished(job: Job, attempts: Attempts, fitted: Fitted, error: float) -> Fit[Framed] | None:
    """The fit with a frame, taken down to the error, unless that is hopeless or too dear."""
    rehearsal, expected = attempts.rehearsal, fitted.candidate.certificate.upper
    point = _around(
        job, attempts.carrier.entrants_of(fitted.fit)[0].fit if rehearsal.is_pattern else fitted.fit
    )
    shape = BlockShape(1, (point.rank - 1,) * point.circuit.layers, job.options.gate, False)
    if rehearsal.is_pattern:
        short = Fit(rehearsal.target_for(shape), point, expected / rehearsal.scale)
        short.run(0, iterations=ITERATIONS)
        if 0 < HOPE * error < (expected := error_of(rehearsal.scale * short.cost)):
            return None
        fit = attempts.carrier.stretched(short.ansatz, shape, expected)
    elif rehearsal.iteration_seconds(shape, point.sites) > MAX_SECONDS_PER_SITE * point.sites:
        return None
    else:
        fit = Fit(job.training, point, expected)
    aim = AIM * cost_of(error)
    attempts.carrier.polish(fit, shape, fitted.candidate.depth, aim, aim or math.inf, ITERATIONS)
    return fit


def variants(
    job: Job, plain: Assembly, needed: float, room: float, symmetric: bool
) -> Iterator[Assembly]:
    """Joins of the slice that `job` has fitted, in a depth of at most `room`.

    If a slice's error is `needed`, they are shallower fits, with a frame and without. If that is
    zero, they are more accurate ones.
    """
    attempts, source, count, gate = job.attempts, plain.source, len(plain.slices), plain.gate
    if not attempts or job.options.ansatz != "blocks" or source.ansatz or source.formula:
        return
    for depth in range(source.depth - bool(needed), max(source.depth - MOST_SAVED - 1, 2), -1):
        if job.budget.stopped or not (fitted := attempts.quickly(depth, GAIN[gate] * needed)):
            return
        candidate, shape = fitted.candidate, fitted.shape
        if needed:
            yield Assembly.repeated(candidate, count, gate, symmetric)
        # Lone gates that meet on one bond at a seam make a dear block, for no gain.
        suits = isinstance(shape, BlockShape) and not (shape.rank == 2 and depth % 2)
        if candidate.meets(needed) or not suits:
            continue
        if Assembly.framed(_around(job, fitted.fit), candidate, count, gate).size[0] > room:
            continue
        if not (fit := _polished(job, attempts, fitted, needed)):
            return
        point = attempts.carrier.whole(fit.ansatz)
        certificate = job.judge.certify(point.circuit, error_of(fit.cost))
        yield Assembly.framed(point, replace(candidate, certificate=certificate), count, gate)
        if certificate.upper > needed:
            return
