"""Choose the depths at which to fit."""

import math

from tncompile.angles import cost_of
from tncompile.workflows.fitting.attempt import Attempts, Fitted
from tncompile.workflows.fitting.prune import prune
from tncompile.workflows.fitting.rehearsal import MAX_DEPTH
from tncompile.workflows.job import Candidate, Job

# About the most by which log f falls with one more layer of each gate.
STEEPEST = {"su4": 4.0, "cz": 1.3, "rzz": 1.8}
TELLING_DEPTH = 16  # from which a slow descent is given up, unless it is dear before
CHEAP_SECONDS_PER_SITE = 3e-3  # nominal, for an iteration


class Search:
    """The depths up to `limit` at which a fit can be afforded, and the ways through them."""

    def __init__(self, job: Job, limit: float, expected_error: float) -> None:
        self._job, self._attempts = job, Attempts(job, expected_error)
        depths = range(int(min(limit, MAX_DEPTH)) + 1)
        self._depths = [depth for depth in depths if self._attempts.rehearsal.shapes(depth)]

    @property
    def deepest(self) -> int:
        return max(self._depths, default=-1)

    def _is_cheap(self, depth: int) -> bool:
        sites, seconds = self._job.system.sites, self._attempts.rehearsal.iteration_seconds
        dearest = max(seconds(shape, sites) for shape in self._attempts.race.shapes(depth))
        return dearest <= CHEAP_SECONDS_PER_SITE * sites

    def _next_depth(self, last: int, goal: float) -> int | None:
        """A depth that is unlikely to be past the shallowest that works, unless none will."""
        forecast, slope = self._attempts.forecast, STEEPEST[self._job.options.gate]
        gap = math.log(max(forecast(last) / goal, 1))
        earlier = [it for it in self._attempts.race.standings if it <= min(last - 2, 0.8 * last)]
        if gap and earlier:
            fall = math.log(max(forecast(max(earlier)) / forecast(last), 1))
            # With no formula to start from at any depth, nothing will end a slow descent.
            too_slow = fall / 2 * (self._depths[-1] - last) < gap * (last - max(earlier))
            if (
                too_slow
                and (last >= TELLING_DEPTH or not self._is_cheap(last))
                and self._attempts.rehearsal.is_blind(self._depths[-1])
            ):
                return None
            slope = min(slope, max(2.5 * fall / (last - max(earlier)), slope / 20))
        wanted = last + min(max(int(gap / slope), 1, last // 16), max(2, last // 3))
        depth = next((depth for depth in self._depths if depth >= wanted), self._depths[-1])
        beyond_reach = last + gap / slope > self._depths[-1] and not self._is_cheap(depth)
        return None if depth == last or beyond_reach else depth

    def _ladder(self, error: float) -> Fitted | None:
        """Climb until the error is met, and then search the depths that the climb skipped."""
        failed, found = self._attempts.rehearsal.least_depth(error) - 1, None
        # On a few sites, a later time can be the easier one.
        if (lead := self._job.lead) and self._job.system.sites > lead.depth:
            failed = max(failed, min(lead.depth, self.deepest) - 1)
        depth = next((depth for depth in self._depths if depth > failed), None)
        ceiling = math.inf
        while depth is not None and not self._job.budget.stopped:
            if fitted := self._attempts.reach(depth, error):
                found, ceiling = fitted, min(depth, fitted.candidate.depth)
            else:
                failed = depth
            if found:
                untried = [it for it in self._depths if failed < it < ceiling]
                depth = untried[len(untried) // 2] if untried else None
            else:
                depth = self._next_depth(depth, cost_of(error))
        return found

    def shallowest(self, error: float) -> Candidate | None:
        """The shallowest fit that meets the error, without the gates that it can spare."""
        found = self._ladder(error)
        return prune(self._job, self._attempts, found).candidate if found else None

    def lowest(self, error: float | None, to_beat: float) -> Candidate | None:
        """The fit at the greatest depth, as far as it goes or until it meets the error."""
        if not self._depths:
            return None
        attempts, depth = self._attempts, self._depths[-1]
        if error and not self._is_cheap(depth) and (found := self._ladder(error)):
            return found.candidate
        if not (error or self._job.lead):
            # Two layers of blocks fewer, for a warm start and to learn which structure suits.
            below = depth - (2 if self._job.options.gate == "su4" else 4)
            for shallower in (depth // 2, below)[self._is_cheap(depth) :]:
                if shallower in self._depths and shallower >= 3 and not self._job.budget.stopped:
                    attempts.scout(shallower)
        if not (self._job.budget.stopped and attempts.race.standings):
            if not error:
                attempts.scout(depth, thorough=not self._job.lead)
            elif found := attempts.reach(depth, error, insist=True):
                return found.candidate
        if self._job.budget.stopped:
            return attempts.salvage().candidate
        if attempts.forecast(depth) > 2 * cost_of(to_beat):
            return None
        return attempts.finish(depth, error).candidate

    def least_noisy(self, to_beat: float) -> Candidate | None:
        """The fit whose error and gate noise are least together."""
        job, attempts, error = self._job, self._attempts, self._job.options.error
        per_layer = job.gate_cost * job.system.gates_per_layer
        found = [fitted] if error and (fitted := self._ladder(error)) else []
        if error and not found:
            return None
        totals: dict[int, float] = {}
        for depth in self._depths:
            if found and depth < found[0].candidate.depth:
                continue
            # Pruning wins back some of the noise, so the search goes a little further.
            if 0.8 * per_layer * depth > min([cost_of(to_beat), *totals.values()]):
                break
            if totals and (job.budget.stopped or depth < 1.06 * max(totals)):
                continue
            attempts.scout(depth, enough=per_layer / 10)
            totals[depth] = attempts.forecast(depth) + per_layer * depth
            if attempts.forecast(depth) < per_layer / 4:
                break
        for depth in sorted(totals, key=totals.__getitem__)[: 1 if job.budget.stopped else 2]:
            if depth not in attempts.race.standings:  # the race has moved to a longer chain
                attempts.scout(depth)
            found.append(attempts.finish(depth))
        pruned = (prune(job, attempts, it).candidate for it in found if it.candidate.meets(error))
        return min(pruned, key=job.merit, default=None)
