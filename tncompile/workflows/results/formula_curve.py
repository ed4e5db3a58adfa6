"""The product formulas' error against depth. It is worked out only when a plot asks for it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from tncompile.circuits.circuit import Circuit, joined
from tncompile.circuits.weyl import native_depth
from tncompile.errors import TooLargeError
from tncompile.tensors.machine import Budget
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.job import Candidate, Job
from tncompile.workflows.results.record import FORECAST, Point
from tncompile.workflows.slicing.slices import Slices

MEASURED, FORECASTS = 7, 33  # depths
LEAST_SECONDS, SHARE = 2.0, 0.25  # for each of the two kinds; the latter is of the job's own time

Curve = Callable[[], Iterable[Point]]


def _depths(own: int, equal: int, count: int) -> list[int]:
    """Around both depths. Coarse steps come first, as the time may run out."""
    low, high = max(own / 2, 1), max(1.2 * equal, 2 * own, 4)
    spread = np.geomspace(low, high, count).round().astype(int).tolist()
    order = sorted(range(count), key=lambda index: -(index & -index or count))
    return list(dict.fromkeys(spread[index] for index in order))


@contextmanager
def _allowance(budget: Budget, seconds: float) -> Iterator[None]:
    """Let a budget that may be spent run for so much longer."""
    before = budget.max_seconds, budget.interrupted
    budget.max_seconds, budget.interrupted = budget.seconds + seconds, False
    try:
        with suppress(TooLargeError):
            yield
    finally:
        budget.max_seconds, budget.interrupted = before


def _seconds(job: Job) -> float:
    return max(SHARE * job.budget.seconds, LEAST_SECONDS)


def whole_curve(
    job: Job, baseline: Baseline, best: Candidate, equal: int, opening: Circuit | None
) -> Curve:
    """`equal` is the depth of the formula that is as accurate as the best circuit."""
    budget, gate, seconds, depth = job.budget, job.options.gate, _seconds(job), best.depth
    # Estimates come from held-out states or from a lattice's networks, and each takes seconds.
    measuring = best.certificate.kind != "estimate" and not budget.stopped

    def curve() -> Iterator[Point]:
        with _allowance(budget, seconds):
            for each in _depths(depth, equal, MEASURED * measuring):
                if not budget.stopped:
                    baseline.at_depth(each)
        ahead = native_depth(opening, gate) if opening else 0
        for it in baseline.measured:
            whole = native_depth(joined([opening, it.circuit]), gate) if opening and ahead else 0
            yield Point.measured(whole or it.depth, it.certificate)
        with _allowance(budget, seconds):
            for each in _depths(depth, equal, FORECASTS):
                if not budget.stopped and (error := baseline.estimate_at_depth(each)) < 1:
                    yield Point(ahead + each, error, FORECAST)

    return curve


def sliced_curve(job: Job, best: Candidate, equal: int) -> Curve:
    """The same where formulas are bounded slice by slice. Their jobs are too large to keep."""
    budget, seconds, depth, count = job.budget, _seconds(job), best.depth, best.slices

    def curve() -> Iterator[Point]:
        with _allowance(budget, seconds):
            sliced = Slices(job, count)
            for each in _depths(depth, equal, MEASURED):
                if not budget.stopped and (found := sliced.formula_at_depth(each)):
                    yield Point(found.size[0], found.bound, "bound")

    return curve if count > 1 and not budget.stopped else tuple
