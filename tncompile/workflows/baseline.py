"""The best product formula, at a depth, at an error or under noise. Its error is measured."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from tncompile.angles import cost_of, error_of
from tncompile.circuits.formulas import Formula
from tncompile.risks.certificate import rounding_error
from tncompile.targets.start_target import StartTarget
from tncompile.workflows.estimates import Ladder, estimates_for
from tncompile.workflows.job import Candidate, Job

MAX_RIVALS = 4  # formulas measured after one that will do
SAME = 1e-3  # estimates this close are taken for mirror images of one formula

# A formula worth measuring, after the keys that rank it.
Pick = tuple[tuple[float, ...], Ladder, int]


class Baseline:
    """Ranks all formulas by estimate, and measures those that could be the best at full size.

    A circuit has no formulas. It is its own baseline, and is `given`.
    """

    def __init__(self, job: Job, given: Candidate | None = None) -> None:
        self._job, self._given = job, [given] if given else []
        self._estimates = estimates_for(job.system, job.options.gate, job.conserving, job.budget)
        self._measured: dict[Formula, Candidate] = {}
        self._corrections: dict[Ladder, float] = {}  # measured cost over estimated cost
        self._extra_depth: dict[Ladder, float] = {}  # the same for depth
        self._floor = rounding_error(job.system.sites, 0) / 2
        # The estimates are means over all states, and one state can have no error at all.
        self._least_correction = 1e-12 if isinstance(job.training, StartTarget) else 0.1

    @property
    def measured(self) -> list[Candidate]:
        return [*self._given, *self._measured.values()]

    def _hope(self, ladder: Ladder) -> float:
        """The least by which this ladder's estimates may have to be multiplied."""
        if ladder in self._corrections:
            return self._corrections[ladder] / min(self._estimates.slack, 1.1)
        return min(self._corrections.values(), default=1.0) / self._estimates.slack

    def _measure(self, ladder: Ladder, steps: int) -> None:
        formula = ladder.formula(steps)
        estimate = self._estimates.cost(formula)
        self._job.tell("measuring product formulas", ladder.depth(steps))
        expected = error_of(estimate * self._hope(ladder))
        candidate = self._job.measure(formula.circuit(self._job.system), expected)
        self._measured[formula] = replace(candidate, formula=formula)
        if estimate > 100 * self._floor and candidate.certificate.upper < 0.99:
            certificate = candidate.certificate
            judged = certificate.upper if certificate.kind == "estimate" else certificate.measured
            self._corrections[ladder] = max(cost_of(judged) / estimate, self._least_correction)
        if candidate.depth > ladder.depth(steps):
            self._extra_depth[ladder] = candidate.depth / max(ladder.depth(steps), 0.5)

    def _steps_within(self, ladder: Ladder, depth: float) -> int:
        return ladder.steps_within(depth / self._extra_depth.get(ladder, 1) + 1e-9)

    def _is_new(self, ladder: Ladder, steps: int) -> bool:
        formula, cost = ladder.formula(steps), self._estimates.cost
        return formula not in self._measured and not any(
            self._estimates.slack < 1.5
            and candidate.depth == ladder.depth(steps)
            and abs(cost(other) - cost(formula)) < SAME * cost(formula)
            for other, candidate in self._measured.items()
        )

    def _best(
        self,
        will_do: Callable[[Candidate], bool],
        merit: Callable[[Candidate], tuple[float, ...]],
        picks: Callable[[Candidate | None], Iterator[Pick]],
    ) -> Candidate | None:
        """Measure the most promising formula, again and again, until none could do better."""
        rivals = 0
        while True:
            best = min(filter(will_do, self.measured), key=merit, default=None)
            rivals += best is not None
            if rivals > MAX_RIVALS or (
                self._job.budget.stopped and (best or len(self._measured) > 1)
            ):
                return best
            new = (pick for pick in picks(best) if self._is_new(*pick[1:]))
            if (pick := min(new, key=lambda pick: pick[0], default=None)) is None:
                return best
            self._measure(*pick[1:])

    def _picks_within(self, depth: float) -> Iterator[tuple[float, Ladder, int]]:
        """Each ladder's least hoped-for cost within the depth, and the steps that it takes."""
        for ladder in self._estimates.ladders:
            if steps := self._steps_within(ladder, depth):
                steps = self._estimates.steps_for(ladder, self._floor / 10, 1, steps) or steps
                yield (
                    self._estimates.cost(ladder.formula(steps)) * self._hope(ladder),
                    ladder,
                    steps,
                )

    def estimate_at_depth(self, depth: float) -> float:
        if any(it.depth <= depth for it in self._given):
            return 0.0
        return error_of(min((cost for cost, _, _ in self._picks_within(depth)), default=math.inf))

    def at_depth(self, depth: float) -> Candidate | None:
        """The formula with the lowest error at this depth or less."""

        def picks(best: Candidate | None) -> Iterator[Pick]:
            if best and (best.certificate.is_nil or best.certificate.measured > 0.999):
                return
            for cost, ladder, steps in self._picks_within(depth):
                if best is None or error_of(cost) < best.certificate.measured:
                    yield (
                        (max(cost, self._floor), ladder.depth(steps), ladder.scheme.order),
                        ladder,
                        steps,
                    )

        return self._best(
            lambda it: it.depth <= depth, lambda it: (it.certificate.measured, it.depth), picks
        )

    def at_error(self, error: float) -> Candidate | None:
        """The shallowest formula with at most this error, or with none that can be measured."""
        goal = max(cost_of(error), self._floor)

        def picks(best: Candidate | None) -> Iterator[Pick]:
            limit = best.depth - 1 if best else math.inf
            for ladder in self._estimates.ladders:
                least, most = 1, self._steps_within(ladder, limit)
                while steps := self._estimates.steps_for(
                    ladder, goal / self._hope(ladder), least, most
                ):
                    if self._is_new(ladder, steps):
                        limit = ladder.depth(steps) * self._extra_depth.get(ladder, 1)
                        cost = max(self._estimates.cost(ladder.formula(steps)), self._floor)
                        yield (limit, cost, ladder.scheme.order), ladder, steps
                        break
                    # Steps in the thousands are not tried one by one.
                    least = steps + 1 + steps // 50

        def will_do(candidate: Candidate) -> bool:
            return candidate.meets(error) or candidate.certificate.at_floor

        return self._best(will_do, lambda it: (it.depth, it.gates, it.certificate.measured), picks)

    def under_noise(self, depth: float, error: float | None) -> Candidate | None:
        """The formula with the least error and gate noise together, within both limits."""
        per_layer = self._job.gate_cost * self._job.system.gates_per_layer

        def total(candidate: Candidate) -> float:
            return cost_of(candidate.certificate.measured) + self._job.gate_cost * candidate.gates

        def picks(best: Candidate | None) -> Iterator[Pick]:
            limit = total(best) if best else math.inf
            for ladder in self._estimates.ladders:
                steps, most = 1, self._steps_within(ladder, depth)
                while steps <= most and (noise := per_layer * ladder.depth(steps)) < limit:
                    cost = self._estimates.cost(ladder.formula(steps)) * self._hope(ladder)
                    if (
                        noise + cost < limit
                        and error_of(cost) <= (error or 1)
                        and self._is_new(ladder, steps)
                    ):
                        limit = noise + cost
                        yield (limit,), ladder, steps
                    steps += 1 + steps // 10

        return self._best(
            lambda it: it.depth <= depth and it.meets(error), lambda it: (total(it),), picks
        )
