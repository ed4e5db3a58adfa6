"""From a problem to its result, one time of a series after another."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import System
from tncompile.circuits.weyl import native_depth
from tncompile.engines.worst_case import spectral_distance
from tncompile.options import Options
from tncompile.targets.target import Target
from tncompile.tensors.machine import Budget
from tncompile.tensors.mps import Mps
from tncompile.workflows.fitting.race import Lead
from tncompile.workflows.fitting.worst_case import dense_target
from tncompile.workflows.job import Job, Progress
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.preparation import preparation, with_preparation
from tncompile.workflows.problem import Problem
from tncompile.workflows.results.outcome import outcome
from tncompile.workflows.results.record import Log
from tncompile.workflows.results.result import Result
from tncompile.workflows.rewrite import given_circuit
from tncompile.workflows.start import Start, made_by, on_start, zeros
from tncompile.workflows.strategy import search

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
        command: str = "",
    ) -> None:
        self._command = command
        self.options, self.budget = options, budget
        self._name, self._starts, self._on_progress = name, starts, on_progress
        self._openings: dict[tuple[int, ...], tuple[Circuit, Mps]] = {}
        self._target: Target | None = None
        self._lead: Lead | None = None

    def _job(self, problem: Problem) -> tuple[Job, Circuit | None]:
        """The job, and the preparation that comes before its circuit."""
        system, options, budget = problem.system, self.options, self.budget
        log = Log(self._command, self._on_progress)
        job = replace(Job.on_operator(Target(system, budget), options, log.hear), log=log)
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
        best, figures, reason = search(job, given, opening)
        depths = [depth for depth in job.leads if depth >= best.depth]
        self._target, self._lead = target, job.leads[min(depths)] if depths else None
        worst = (
            spectral_distance(dense_target(job), best.circuit) if self.options.worst_case else None
        )
        # The result keeps the job for its plots, but not the fits' memory or the caller's bar.
        job.lead, job.leads, job.attempts, job.unitary = None, {}, None, None
        job.log.listener = None
        fitted_depth = best.depth
        if opening:
            job, best = with_preparation(job, opening, best)
            job.options, problem = (
                self.options,
                replace(problem, phase=problem.phase + self._starts[problem.layout].phase),
            )
        fields = outcome(job, problem, best, self._name, figures, reason, self.options.state)
        fields["input_depth"], fields["worst_case_error"] = given and given.depth, worst
        fields["_program"] = replace(best.program, readout=problem.readout)
        if best.depth != fitted_depth:  # the fits' depths leave the preparation out
            fields["_record"] = replace(fields["_record"], tried=())
        return Result(**fields)
