"""Carry a race's entrant from the short system to the whole one, and polish it there.

A pattern is stretched by repeating its middle. Where the whole is dear, it is polished on a
stand-in of medium length, with the gates of its bulk tied. It is then stretched once more, and only
certified at full size.
"""

import math

from tncompile.angles import cost_of, error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.framed import Framed
from tncompile.circuits.starts import Recipe
from tncompile.engines.vectors import VectorEngine
from tncompile.targets.target import Target
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.workflows.fitting.fit import MAX_ITERATIONS, Fit, Training
from tncompile.workflows.fitting.race import Entrant
from tncompile.workflows.fitting.rehearsal import (
    MAX_SECONDS_PER_SITE,
    Rehearsal,
    Structure,
    step_seconds,
)
from tncompile.workflows.job import Job

SHORT_MARGIN = 2  # the short fit goes this far below the goal, as its iterations are cheap
POLISH_SECONDS_PER_SITE = 1.0  # nominal
SCREENING_ITERATIONS = 20
MEDIUM_SITES = 28
LEAST_GAIN = 2.2  # how many times longer than the medium chain the whole must be
CHEAPER = 6  # how many times cheaper an iteration on vectors must be, for them to go first
VECTOR_SECONDS = 60  # nominal


def _stretched_fit[Point: (Ansatz, Framed)](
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


class Carrier:
    """Keeps the fit that each entrant of one rehearsal has become."""

    def __init__(self, job: Job, rehearsal: Rehearsal) -> None:
        self._job, self._rehearsal = job, rehearsal
        self._seconds: dict[object, float] = {}  # of an iteration, for fits on a stand-in
        self._carried: dict[Entrant, Fit[Ansatz]] = {}

    def _on_whole(self, entrant: Entrant) -> Ansatz:
        """The start of an entrant that ran on a window."""
        system, start = self._job.system, entrant.start
        if (lead := self._job.lead) and entrant is lead.entrant:
            return lead.whole
        if isinstance(start, Recipe):
            return start.ansatz(system)
        parent = self.carry(start.parent, 0)
        parent.run(0, iterations=2 * SCREENING_ITERATIONS)
        return start.ansatz(system, parent.ansatz)

    def carry(self, entrant: Entrant, goal: float) -> Fit[Ansatz]:
        """The entrant's fit at full size, on a target that is fine enough for the error `goal`."""
        job, rehearsal, ansatz = self._job, self._rehearsal, entrant.fit.ansatz
        if entrant in self._carried:
            return self._carried[entrant]
        expected = max(error_of(rehearsal.scale * entrant.fit.cost), goal / SHORT_MARGIN)
        job.tell("building the target")
        job.judge.prepare(error_of(0.8 * cost_of(expected)))
        if rehearsal.target is job.training:
            fit = entrant.fit
        elif rehearsal.is_pattern:
            fit = self.stretched(ansatz, entrant.start.shape, expected)
        else:
            fit = Fit(
                job.training, ansatz if rehearsal.is_whole else self._on_whole(entrant), expected
            )
        self._carried[entrant] = fit
        return fit

    def entrants_of(self, fit: Fit[Ansatz]) -> list[Entrant]:
        return [entrant for entrant, it in self._carried.items() if it is fit]

    def stretched[Point: (Ansatz, Framed)](
        self, point: Point, shape: Structure, expected: float
    ) -> Fit[Point]:
        fit, seconds = _stretched_fit(self._job, self._rehearsal, point, shape, expected)
        self._seconds[fit] = seconds
        return fit

    def whole[Point: (Ansatz, Framed)](self, point: Point) -> Point:
        """At full size, if it was fitted on a stand-in."""
        system = self._job.system
        return point.stretched(system.sites, system.period) if point.sites < system.sites else point

    def polish[Point: (Ansatz, Framed)](
        self,
        fit: Fit[Point],
        shape: Structure,
        depth: int,
        enough: float,
        worthwhile: float = math.inf,
        iterations: int = MAX_ITERATIONS,
    ) -> str:
        """`Fit.run` on the whole chain, with progress, and within a limit on the work."""
        sites = self._job.system.sites
        seconds = self._seconds.get(fit) or self._rehearsal.iteration_seconds(shape, sites)
        affordable = POLISH_SECONDS_PER_SITE * min(sites, 2 * fit.ansatz.sites) / seconds
        return fit.run(
            enough,
            worthwhile,
            min(iterations, int(affordable)),
            lambda _: self._job.tell("fitting", depth, error_of(fit.cost)),
        )
