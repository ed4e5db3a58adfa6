"""Carry a fit from a short copy of a pattern to its full length, by repeating the middle.

Where the whole is dear, the fit is polished on a stand-in of medium length, with the gates of its
bulk tied. It is then stretched once more, and only certified at full size.
"""

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.framed import Framed
from tncompile.engines.vectors import VectorEngine
from tncompile.targets.target import Target
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.workflows.fit import Fit, Training, cost_of
from tncompile.workflows.job import Job
from tncompile.workflows.rehearsal import MAX_SECONDS_PER_SITE, Rehearsal, Structure, step_seconds

MEDIUM_SITES = 28
LEAST_GAIN = 2.2  # how many times longer than the medium chain the whole must be
CHEAPER = 6  # how many times cheaper an iteration on vectors must be, for them to go first
VECTOR_SECONDS = 60  # nominal


def stretched_fit[Point: (Ansatz, Framed)](
    job: Job, rehearsal: Rehearsal, point: Point, shape: Structure, expected: float
) -> tuple[Fit[Point], float]:
    """The fit to go on with, and the nominal time of its iterations."""
    whole, training = job.system, job.training
    assert isinstance(training, Target | VectorTarget)

    def stand_in(least: int) -> Training | None:
        sites = least + (whole.sites - least) % whole.period
        return training.shortened(sites) if point.sites < sites < whole.sites else None

    def tied_fit(target: Training, start: Point) -> Fit[Point]:
        sites = target.system.sites
        weight = whole.load() / load if (load := target.system.load()) else 1.0
        return Fit(target, start.stretched(sites, whole.period, tied=True), expected, weight=weight)

    medium = stand_in(MEDIUM_SITES) if whole.sites >= LEAST_GAIN * MEDIUM_SITES else None
    sites = medium.system.sites if medium else whole.sites
    seconds = rehearsal.iteration_seconds(shape, sites)
    if rehearsal.vector_sites and (short := stand_in(rehearsal.vector_sites)):
        work = VectorEngine.cost(short.system.sites, shape.layers)[0]
        quick = work / NOMINAL_RATE + step_seconds(shape, short.system.sites)
        too_dear = seconds > MAX_SECONDS_PER_SITE * sites
        if too_dear or CHEAPER * quick < seconds:
            if type(short) is Target:
                short = VectorTarget(short.system, job.budget, job.options.seed)
            fit = tied_fit(short, point)
            if too_dear:
                return fit, quick
            fit.run(
                cost_of(expected) if job.options.error else 0,
                iterations=int(VECTOR_SECONDS / quick),
            )
            point = fit.ansatz
    if medium:
        return tied_fit(medium, point), seconds
    return Fit(training, point.stretched(whole.sites, whole.period), expected), seconds
