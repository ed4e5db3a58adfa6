"""Long times and great depths: fit slices of the time, and join them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tncompile.angles import as_angle, as_error, cost_of
from tncompile.circuits.network import System
from tncompile.circuits.slicing import is_symmetric, slices
from tncompile.hamiltonians.chain import Chain
from tncompile.risks.held_out import HeldOutJudge
from tncompile.risks.on_slices import SliceJudge
from tncompile.targets.target import Target
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.contest import best_circuit
from tncompile.workflows.job import Candidate, Job
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.rewrite import exported, given_circuit
from tncompile.workflows.slicing.assembly import COHERENCE, Assembly
from tncompile.workflows.slicing.deep_fit import deep_polish
from tncompile.workflows.slicing.seams import variants

AIM = 0.995  # of the goal's angle, which leaves room for rounding
LEAST_GOAL = 3e-12  # for a slice
POLISH_GAIN = 2  # a circuit this far from the goal is still worth a polish of the whole
MEASUREMENTS = 3


def goes_by_bounds(job: Job) -> bool:
    """Whether the job's judge is too dear to choose among circuits, or to measure formulas."""
    return isinstance(job.judge, SliceJudge | HeldOutJudge)


class Slices:
    """A job for each distinct slice."""

    def __init__(self, job: Job, count: int) -> None:
        self._job, self._count = job, count
        self._order, self._is_bound = slices(job.system, count), goes_by_bounds(job)
        self._is_symmetric = is_symmetric(job.system)
        distinct = {id(it): it for it in self._order}
        self._parts = {key: self._part(system) for key, system in distinct.items()}

    def _part(self, system: System) -> tuple[Job, Baseline]:
        options = self._job.options
        error = options.error and self._share(options.error)
        # In the bound, a slice's error counts k times as much as its gates' noise does.
        options = replace(
            options, error=error, gate_error=options.gate_error and options.gate_error / self._count
        )
        if self._is_bound and isinstance(system, Chain):
            options = replace(options, certify="operator")  # estimates would make no bound
        part = Job.on_operator(Target(system, self._job.budget), options, self._job.on_progress)
        choose_methods(part, error or 1e-4)
        return part, Baseline(part, given_circuit(part))

    def _share(self, error: float) -> float:
        return max(as_error(AIM * as_angle(error) / self._count), LEAST_GOAL)

    def _assembled(self, choose: Callable[[Job, Baseline], Candidate | None]) -> Assembly | None:
        found = {}
        for key, part in self._parts.items():
            if (candidate := choose(*part)) is None:
                return None
            found[key] = candidate
        chosen, gate = [found[id(it)] for it in self._order], self._job.options.gate
        if len(found) == 1:
            return Assembly.repeated(chosen[0], self._count, gate, self._is_symmetric)
        return Assembly([it.circuit for it in chosen], chosen, gate)

    def _within(
        self, depth: float, choose: Callable[[int, Job, Baseline], Candidate | None], merges: int
    ) -> Assembly | None:
        """With the deepest slices whose join is within the depth. A seam saves up to `merges`."""
        for each in range((int(depth) + merges * (self._count - 1)) // self._count, -1, -1):
            found = self._assembled(partial(choose, each))
            if found and found.size[0] <= depth:
                return found
        return None

    def formula_at_depth(self, depth: float) -> Assembly | None:
        return self._within(depth, lambda each, _, baseline: baseline.at_depth(each), 3)

    def formula_at_error(self, error: float) -> Assembly | None:
        return self._assembled(lambda _, baseline: baseline.at_error(self._share(error)))

    def formula_under_noise(self) -> Assembly | None:
        return self._assembled(
            lambda it, baseline: baseline.under_noise(it.options.limit, it.options.error)
        )

    def _fitted(self, depth: int | None, part: Job, baseline: Baseline) -> Candidate | None:
        merges = self._is_symmetric or (depth or 0) % 2
        if depth and not merges and depth * self._count > self._job.options.limit:
            return None
        part.options = replace(part.options, depth=depth)
        return best_circuit(part, baseline)

    def _plain(self) -> Assembly | None:
        """The slices' own best circuits."""
        options = self._job.options
        formula = self.formula_at_error(options.error) if options.error else None
        if options.depth is None or (formula and formula.size[0] <= options.depth):
            found = self._assembled(partial(self._fitted, None))
        else:
            found = self._within(options.depth, self._fitted, options.gate == "su4")
        if found and found.source.formula and (rival := self.formula_at_depth(found.size[0])):
            return min(found, rival, key=lambda it: it.angle)
        return found

    def _variants(self, plain: Assembly) -> list[Assembly]:
        ((part, _), *others), options = self._parts.values(), self._job.options
        needed, room = 0.0, options.limit
        if (goal := options.error) and plain.bound <= goal:
            needed = self._share(goal) if self._is_bound else goal / self._count / COHERENCE
            room = plain.size[0] - 1
        found = () if others else variants(part, plain, needed, room, self._is_symmetric)
        return [it for it in found if it.size[0] <= room]

    def _bounded(self, assembly: Assembly) -> Candidate:
        self._job.tell("joining the slices", assembly.size[0], assembly.bound)
        return exported(assembly.circuit(), self._job.options, assembly.angle, assembly.phase)

    def _measured(self, assembly: Assembly) -> Candidate:
        """Judged as a whole, and polished as a whole where that may help."""
        job, goal, circuit = self._job, self._job.options.error, assembly.circuit()
        job.tell("certifying", assembly.size[0], assembly.likely)
        found = job.measure(circuit, assembly.likely)
        if (goal and found.meets(goal)) or found.certificate.at_floor:
            return found
        polished = deep_polish(job, circuit, found.certificate.measured, 0.8 * cost_of(goal or 0))
        again = polished and job.measure(polished, found.certificate.measured / 2)
        return (
            min(found, again, key=job.merit)
            if again and again.depth <= job.options.limit
            else found
        )

    def best(self) -> Candidate | None:
        goal = self._job.options.error or 0
        if not (plain := self._plain()):
            return None
        found = [plain, *self._variants(plain)]
        hopeful = [
            it
            for it in found
            if (it.bound <= goal if self._is_bound else it.likely <= POLISH_GAIN * goal)
        ]
        if hopeful:
            by_depth = {it.size[0]: it for it in sorted(hopeful, key=lambda it: -it.angle)}
            *tries, safest = (by_depth[depth] for depth in sorted(by_depth))
            tries = [*tries[: MEASUREMENTS - 1], safest]
        else:
            tries = [min(found, key=lambda it: it.angle)]
        measured = not isinstance(self._job.judge, SliceJudge)
        for assembly in tries:
            candidate = (self._measured if measured else self._bounded)(assembly)
            if candidate.meets(goal):
                break
        source = assembly.source
        kind, reason = (
            ("formula", "best formula") if source.formula else (source.ansatz, source.stop_reason)
        )
        return replace(candidate, stop_reason=reason, ansatz=kind, slices=self._count)
