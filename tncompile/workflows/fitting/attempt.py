"""The best fit at one depth: raced on the short chain, carried to the whole one, and measured."""

import math
from dataclasses import dataclass, replace

from tncompile.angles import cost_of, error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.network import Network
from tncompile.circuits.starts import Shape
from tncompile.targets.start_target import StartTarget
from tncompile.targets.state_target import StateTarget
from tncompile.workflows.fitting.carry import SCREENING_ITERATIONS, SHORT_MARGIN, Carrier
from tncompile.workflows.fitting.fit import LEAST_ERROR, Fit, cost_for
from tncompile.workflows.fitting.race import Entrant, Lead, Race
from tncompile.workflows.fitting.rehearsal import LONG_SITES, SHORT_SITES, Rehearsal
from tncompile.workflows.job import Candidate, Job

AIM = 0.988  # of the goal: the certificate's uncertainty must fit in as well
# How far above the goal the leader may be for the next heat to be worth running.
HEAT_GAPS = (30, 2.5)
RACE_SECONDS, THOROUGH_RACE_SECONDS = 4, 14  # nominal, for a chain of 50 sites or more
RACE_ITERATIONS = 100  # at full size, for which a network's thorough race may last
LONGEST_RACE = 250  # nominal seconds
NETWORK_EFFORT = 0.4  # at least, since its starts are poorer than a chain's
LIGHT_EFFORT = 0.1  # for one state, and where the last time of a series gives a start
FINALISTS, FINALIST_GAP = 3, 1.25
AGREEMENT = 1.15  # the cost on fresh states over that on the training states
MISLEADING = 4  # a cost at full size over the one that was foretold


@dataclass(frozen=True)
class Fitted:
    """A measured circuit, with the fit that can take it further."""

    candidate: Candidate
    fit: Fit[Ansatz]
    shape: Shape


class Attempts:
    """Fits at any depth. Each depth is warm-started from the last one that was tried."""

    def __init__(self, job: Job, expected_error: float) -> None:
        # A short chain gets less time, but not on states, where every iteration costs more.
        least = min(job.system.sites / 16, 0.5) if isinstance(job.training, StateTarget) else 0.1
        if isinstance(job.system, Network):
            least = NETWORK_EFFORT
        self._job, self._effort = job, min(max(job.system.sites / 50, least), 1)
        if job.lead or isinstance(job.training, StartTarget):
            self._effort *= LIGHT_EFFORT
        sites = job.lead.entrant.fit.ansatz.sites if job.lead else SHORT_SITES
        self._rehearse(Rehearsal(job, expected_error, sites))
        job.attempts = self

    def _rehearse(self, rehearsal: Rehearsal) -> None:
        self.rehearsal, self.race = rehearsal, Race(self._job, rehearsal)
        self.carrier = Carrier(self._job, rehearsal)

    def forecast(self, depth: int) -> float:
        """The cost at full size that the race at this depth points to."""
        return self.rehearsal.scale * self.race.standings[depth][0].fit.cost

    def _misled(self, entrant: Entrant, depth: int) -> bool:
        """Whether the whole chain did far worse than the short one, and the race was changed.

        A chain not much longer than the light cone is fitted by means that work only near its
        ends. So the race moves to a longer chain and, if that misleads too, drops the structure.
        """
        rehearsal, cost = self.rehearsal, self.carrier.carry(entrant, 0).cost
        foretold = rehearsal.scale * entrant.fit.cost
        if rehearsal.is_whole or foretold > 0.1:
            return False
        if cost <= MISLEADING * max(foretold, 1e-11) or self._job.budget.stopped:
            return False
        if rehearsal.system.sites >= LONG_SITES:
            return self.race.drop(entrant.start.shape.kind, depth)
        if not (longer := rehearsal.lengthened()).shapes(depth):
            return False
        self._rehearse(longer)
        return True

    def _measure(self, fit: Fit[Ansatz], shape: Shape, depth: int, reason: str) -> Fitted:
        self._job.tell("certifying", depth, error_of(fit.cost))
        candidate = self._job.measure(self.carrier.whole(fit.ansatz).circuit, error_of(fit.cost))
        for entrant in self.carrier.entrants_of(fit):
            self._job.leads[depth] = Lead(depth, entrant, fit.ansatz, error_of(fit.cost))
        return Fitted(replace(candidate, stop_reason=reason), fit, shape)

    def _gained_states(self, fit: Fit[Ansatz]) -> bool:
        """Train on twice the states, if that is allowed and fresh ones belie the training cost."""
        target, error = self._job.training, error_of(fit.cost)
        if not isinstance(target, StateTarget) or target.count >= target.most:
            return False
        if self._job.budget.stopped:
            return False
        self._job.tell("testing on fresh states", None, error)
        fresh = cost_for(target.fresh(), fit.ansatz, error).value(fit.ansatz.circuit.blocks)
        if fresh <= AGREEMENT * fit.cost + 100 * LEAST_ERROR:
            return False
        target.grow()
        fit.retrain()
        return True

    def converge(self, fit: Fit[Ansatz], shape: Shape, depth: int, enough: float = 0) -> Fitted:
        """Polish until no more is gained, and measure."""
        reason = self.carrier.polish(fit, shape, depth, enough)
        while self._gained_states(fit):
            reason = self.carrier.polish(fit, shape, depth, enough)
        return self._measure(fit, shape, depth, reason)

    def settle(self, fit: Fit[Ansatz], shape: Shape, depth: int, error: float) -> Fitted | None:
        """Polish until the exported circuit is certified to meet the error, if it can be."""
        goal = cost_of(error)
        aim, tries = AIM * goal, 3
        while tries:
            reason = self.carrier.polish(fit, shape, depth, aim, aim)
            if fit.cost > goal:
                break
            fitted = self._measure(fit, shape, depth, "goal met")
            if fitted.candidate.meets(error):
                return fitted
            if self._gained_states(fit):
                continue
            if reason != "goal met" or fit.cost < LEAST_ERROR:
                break
            aim, tries = 0.997 * fit.cost * error / fitted.candidate.certificate.upper, tries - 1
        return None

    def reach(self, depth: int, error: float, insist: bool = False) -> Fitted | None:
        """A fit that meets the error. Unless told to `insist`, it gives up on a poor outlook."""
        rehearsal, tried = self.rehearsal, set[float]()
        goal = cost_of(error) / rehearsal.scale
        enough = AIM * goal / (1 if rehearsal.is_whole else SHORT_MARGIN)
        hopeful = goal / rehearsal.hope
        seconds = self._effort * (THOROUGH_RACE_SECONDS if insist else RACE_SECONDS)
        leaders = self.race.heats(depth, enough, math.inf if insist else hopeful, seconds)
        for heat, leader in enumerate(leaders):
            is_new = all(leader.fit.cost < 0.97 * cost for cost in tried)
            if leader.fit.cost <= hopeful and is_new:
                tried.add(leader.fit.cost)
                fit = self.carrier.carry(leader, error)
                if fitted := self.settle(fit, leader.start.shape, depth, error):
                    return fitted
                if self._misled(leader, depth):
                    return self.reach(depth, error, insist)
                # The next leader has to do better by as much as this one fell short.
                hopeful = min(hopeful, 1.2 * leader.fit.cost * cost_of(error) / fit.cost)
            hopeless = leader.fit.cost > HEAT_GAPS[min(heat, 1)] * min(goal, hopeful)
            if self._job.budget.stopped or (not insist and (hopeless or len(tried) >= FINALISTS)):
                break
        return None

    def scout(self, depth: int, enough: float = 0, thorough: bool = False) -> None:
        """Race for the lowest error, on the short chain alone."""
        seconds, system = self._effort * THOROUGH_RACE_SECONDS, self._job.system
        if thorough and isinstance(system, Network) and self.rehearsal.is_pattern:
            # Where a polish is dear, so is a poor start.
            dearest = max(
                self.rehearsal.iteration_seconds(it, system.sites) for it in self.race.shapes(depth)
            )
            seconds = max(seconds, min(RACE_ITERATIONS * dearest, LONGEST_RACE))
        for leader in self.race.heats(depth, enough / self.rehearsal.scale, math.inf, seconds):
            if self._job.budget.stopped or not thorough or leader.fit.cost < LEAST_ERROR:
                break

    def quickly(self, depth: int, worthwhile: float = 0) -> Fitted | None:
        """The fit of the race's leader at this depth, unless it is foretold to be above a cost."""
        if not self.rehearsal.shapes(depth):
            return None
        if depth not in self.race.standings:
            self.scout(depth)
        leader = self.race.standings[depth][0]
        leader.fit.run(0, iterations=leader.fit.iterations + 5 * SCREENING_ITERATIONS)
        if 0 < worthwhile < self.rehearsal.hope * self.forecast(depth):
            return None
        return self.converge(self.carrier.carry(leader, 0), leader.start.shape, depth)

    def salvage(self) -> Fitted:
        """With no time left to polish: the leader of any race that does best at full size."""
        leaders = {
            (depth, entrant.start.shape.kind): (depth, entrant)
            for depth, field in self.race.standings.items()
            for entrant in reversed(field)
        }
        carried: list[tuple[Fit[Ansatz], Shape, int]] = []
        for depth, entrant in sorted(leaders.values(), key=lambda it: it[1].fit.cost):
            if all(self.rehearsal.scale * entrant.fit.cost < fit.cost for fit, _, _ in carried):
                carried.append((self.carrier.carry(entrant, 0), entrant.start.shape, depth))
        return self.converge(*min(carried, key=lambda it: it[0].cost))

    def finish(self, depth: int, error: float | None = None) -> Fitted:
        """The lowest error from the leaders of the race at this depth, stopping at `error`."""
        standings, finalists = self.race.standings[depth], list[Entrant]()
        for entrant in standings:
            distinct = all(entrant.fit.cost > 1.003 * other.fit.cost for other in finalists)
            if distinct and entrant.fit.cost <= FINALIST_GAP * standings[0].fit.cost:
                finalists.append(entrant)
        if one_state := isinstance(self._job.training, StartTarget):
            # For one state, a short chain's ends decide which parity of the layers wins there.
            wirings = {it.fit.ansatz.pairs.tobytes(): it for it in reversed(standings)}
            finalists = sorted(wirings.values(), key=lambda it: it.fit.cost)
        alone = self.rehearsal.is_whole or self._job.budget.stopped or self._job.lead
        del finalists[1 if alone else FINALISTS :]
        enough = AIM * cost_of(error or 0)
        iterations = SCREENING_ITERATIONS * (
            1 if self.rehearsal.is_pattern and not one_state else 3
        )
        fits = {entrant: self.carrier.carry(entrant, error or 0) for entrant in finalists}
        for entrant, fit in fits.items():
            self.carrier.polish(fit, entrant.start.shape, depth, enough, iterations=iterations)
        winner = min(fits, key=lambda entrant: fits[entrant].cost)
        best = self.converge(fits[winner], winner.start.shape, depth, enough)
        if best.candidate.meets(error or 0) or not self._misled(winner, depth):
            return best
        self.scout(depth, thorough=True)
        if self.forecast(depth) > 0.8 * best.fit.cost:
            return best
        return min(best, self.finish(depth, error), key=lambda fitted: fitted.fit.cost)
