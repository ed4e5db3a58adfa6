"""From a problem to its result, one time of a series after another."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network, System
from tncompile.circuits.weyl import native_depth
from tncompile.engines.worst_case import spectral_distance
from tncompile.errors import TooLargeError
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.risks.on_slices import SliceJudge
from tncompile.targets.target import Target
from tncompile.tensors.machine import Budget
from tncompile.tensors.mps import Mps
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.contest import best_circuit, best_of
from tncompile.workflows.job import Candidate, Job, Progress
from tncompile.workflows.long_times import choose_slices, slice_count
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.outcome import baseline_figures, outcome, sliced_figures
from tncompile.workflows.preparation import preparation, with_preparation
from tncompile.workflows.problem import Problem
from tncompile.workflows.race import Lead
from tncompile.workflows.rehearsal import MAX_DEPTH
from tncompile.workflows.result import BaselineFigures, Result
from tncompile.workflows.rewrite import TOO_ENTANGLED, given_circuit
from tncompile.workflows.slices import Slices
from tncompile.workflows.start import Start, made_by, on_start, zeros
from tncompile.workflows.worst_case import MAX_QUBITS, dense_target, flattened

FLOOR_ERROR = 1e-7  # a bound above it is wide for another reason than rounding
LARGE_ERROR = 0.1  # that a series at a fixed depth is taken to end at


class Solver:
    """Keeps what the times of a series share: the preparation, the last target and its fit.

    `starts` holds the start state, if there is one, for each layout.
    """

    def __init__(
        self,
        name: str,
        starts: Mapping[tuple[int, ...], Start],
        options: Options,
        budget: Budget,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.options, self.budget = options, budget
        self._name, self._starts, self._on_progress = name, starts, on_progress
        self._openings: dict[tuple[int, ...], tuple[Circuit, Mps]] = {}
        self._target: Target | None = None
        self._lead: Lead | None = None

    def _job(self, problem: Problem) -> tuple[Job, Circuit | None]:
        """The job, and the preparation that comes before its circuit."""
        system, options, budget = problem.system, self.options, self.budget
        job = Job.on_operator(Target(system, budget), options, self._on_progress)
        if not (start := self._starts.get(problem.layout)):
            return job, None
        if problem.layout not in self._openings:
            job.tell("preparing the start state")
            opening = preparation(start, system, options, budget)
            self._openings[problem.layout] = opening, made_by(opening, zeros(system.sites), budget)
        opening, prepared = self._openings[problem.layout]
        if options.depth is not None:
            job.options = replace(
                options, depth=options.depth - native_depth(opening, options.gate)
            )
        return on_start(job, start, prepared), opening

    def require_room(self, problem: Problem) -> None:
        """Refuse a start state that this problem would entangle too much."""
        if self._starts:
            choose_methods(self._job(problem)[0], self.options.error or LARGE_ERROR)

    def solve(self, problem: Problem, since: System | None = None, headroom: float = 1) -> Result:
        """`since` is the evolution from the last problem to this one, if it follows that."""
        job, opening = self._job(problem)
        target = job.training
        assert isinstance(target, Target)
        target.headroom = headroom
        if since and self._target:
            target.earlier, job.lead, self._target.earlier = (self._target, since), self._lead, None
        given = given_circuit(job)
        best, figures, reason = _search(job, given, opening)
        depths = [depth for depth in job.leads if depth >= best.depth]
        self._target, self._lead = target, job.leads[min(depths)] if depths else None
        worst = (
            spectral_distance(dense_target(job), best.circuit) if self.options.worst_case else None
        )
        if opening:
            job, best = with_preparation(job, opening, best)
            job.options, problem = (
                self.options,
                replace(problem, phase=problem.phase + self._starts[problem.layout].phase),
            )
        fields = outcome(job, problem, best, self._name, figures, reason, self.options.state)
        fields["input_depth"], fields["worst_case_error"] = given and given.depth, worst
        fields["_program"] = replace(best.program, readout=problem.readout)
        return Result(**fields)


def _outgrew_the_search(job: Job, best: Candidate) -> bool:
    """Whether the circuit may be deeper than any fit that was tried on the whole time."""
    if (
        job.budget.stopped
        or not job.attempts
        or best.certificate.at_floor
        or best.ansatz == "trotter"
    ):
        return False
    options, shapes = job.options, job.attempts.rehearsal.shapes
    if options.error and best.meets(options.error):
        return (
            bool(best.formula or best.ansatz == "input")
            and not shapes(best.depth - 1)
            and best.depth > 8
        )
    return (
        options.depth is not None
        and options.depth > 8
        and not shapes(min(options.depth, MAX_DEPTH + 1))
    )


def _search(
    job: Job, given: Candidate | None, opening: Circuit | None
) -> tuple[Candidate, BaselineFigures | None, str]:
    """The best circuit, the formulas beside it, and why the search stopped."""
    system, options = job.system, job.options
    if options.worst_case and system.sites > MAX_QUBITS:
        raise TooLargeError(f"--worst-case takes up to {MAX_QUBITS} qubits, not {system.sites}")
    try:
        count = choose_slices(job)
        # A network too large for a fit would also take long to route.
        if isinstance(system, Network) and count == 1:
            choose_methods(job, options.error or DEFAULT_ERROR)
        sliced = Slices(job, count, best_circuit) if count > 1 else None
    except TooLargeError:
        if not given or given.depth > options.limit or options.state:
            raise
        return given, None, TOO_ENTANGLED
    if sliced and isinstance(job.judge, SliceJudge):
        best = best_of(job, sliced.best(), given)
        reason = job.budget.stopped or _stop_reason(options, best)
        return best, None if given else sliced_figures(job, sliced, best), reason
    baseline, figures = Baseline(job, given), None
    if sliced:
        best = best_of(job, sliced.best(), given)
    else:
        best = best_circuit(job, baseline)
        if _outgrew_the_search(job, best):
            with suppress(TooLargeError):
                if (count := slice_count(system, options, job.budget)) > 1:
                    best = best_of(job, best, Slices(job, count, best_circuit).best())
    found = best
    stopped = job.budget.stopped
    if has_formulas := not isinstance(system, Network) or system.unitary is None:
        figures = baseline_figures(job, baseline, best, opening)
        # A formula that the comparison turned up can only improve on the choice.
        best = best_of(job, best, *baseline.measured)
    if options.worst_case:
        best = flattened(job, best, dense_target(job))
    if has_formulas and best is not found:
        figures = baseline_figures(job, baseline, best, opening)
    return best, figures, stopped or _stop_reason(options, best)


def _stop_reason(options: Options, best: Candidate) -> str:
    if best.ansatz == "input":
        return best.stop_reason
    if options.error and best.meets(options.error):
        return "goal met"
    if best.certificate.at_floor and best.certificate.upper < FLOOR_ERROR:
        return "precision limit"
    return "best formula" if best.formula else best.stop_reason
