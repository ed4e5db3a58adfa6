"""Race the starts on a short chain, where an iteration costs little."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from tncompile.angles import error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import BlockShape
from tncompile.circuits.network import Network, System
from tncompile.circuits.starts import Recipe, Shape, formula_recipes
from tncompile.workflows.fitting.fit import Fit, cost_for
from tncompile.workflows.fitting.rehearsal import Rehearsal
from tncompile.workflows.job import Job

# Iterations after which the field is cut, and how far behind the leader an entrant may then be.
# Basins show only after 25 to 50 iterations.
ROUNDS = {12: 100, 25: 40, 50: 20, 100: 8, 200: 3, 400: 2, 800: 1}
SURVIVAL, LEAST_SURVIVORS = 0.4, 3
RANDOM_HEAT, MAX_RANDOM_HEATS = 24, 10
NEW_BASIN = 0.7  # of the leader's cost: a start that cannot get there is heading for the same
TYPICAL_ITERATIONS = 45  # that an entrant gets, on average
HEAT_SECONDS = 5  # nominal; past this only the leader goes on, for as long again
DEEP_LAYERS, PERSISTENCE = 16, 500  # past so many layers, iterations gain more than random starts
OUTCLASSED = 20  # a block structure this far behind is not raced at greater depths
# Structures are compared only once the leader is this near the target, and this deep.
TELLING_COST, TELLING_DEPTH = 0.01, 7


@dataclass(frozen=True)
class WarmStart:
    """A shallower fit, with the new layers at its start (1), at its end (0) or at both."""

    shape: BlockShape
    parent: Entrant
    share_before: float

    def ansatz(self, system: System, parent: Ansatz) -> Ansatz:
        return self.shape.from_circuit(system, parent.circuit, self.share_before)


@dataclass(frozen=True, eq=False)
class Entrant:
    start: Recipe | WarmStart
    fit: Fit[Ansatz]

    @property
    def outlook(self) -> float:
        """The cost that it is heading for."""
        return self.fit.cost * math.exp(-min(self.fit.gain, 1.0))


@dataclass(frozen=True)
class Lead:
    """An entrant at some depth, and what it became on the whole system."""

    depth: int
    entrant: Entrant
    whole: Ansatz
    error: float


class Race:
    """Successive halving over starts. All costs are those of the rehearsal's chain."""

    def __init__(self, job: Job, rehearsal: Rehearsal) -> None:
        self._job, self._rehearsal = job, rehearsal
        self._random = np.random.default_rng(job.options.seed)
        self._outclassed: dict[int, int] = {}  # block structure: from which depth
        self._dropped: set[int] = set()
        self.standings: dict[int, list[Entrant]] = {}  # by depth, the best first

    def shapes(self, depth: int) -> list[Shape]:
        shapes = self._rehearsal.shapes(depth)
        return [it for it in shapes if depth < self._outclassed.get(it.kind, math.inf)] or shapes

    def drop(self, kind: int, depth: int) -> bool:
        """Race this structure no more, and the others afresh. False if there is no other."""
        if kind in self._dropped or all(it.kind == kind for it in self._rehearsal.shapes(depth)):
            return False
        self._dropped.add(kind)
        self._outclassed = dict.fromkeys(self._dropped, 0)
        return True

    def _leader(self, depth: int, kind: int) -> Entrant | None:
        return next((it for it in self.standings[depth] if it.start.shape.kind == kind), None)

    def _ranked_recipes(self, shape: Shape, expected: float) -> list[Recipe]:
        """The best recipe of each family, by its cost as it is."""
        by_wiring, costs = {}, {}
        for recipe in formula_recipes(self._rehearsal.system, shape):
            ansatz = recipe.ansatz(self._rehearsal.system)
            if (wiring := ansatz.pairs.tobytes()) not in by_wiring:
                by_wiring[wiring] = cost_for(
                    self._rehearsal.target_for(shape), ansatz, max(expected, 1e-6)
                )
            costs[recipe] = by_wiring[wiring].value(ansatz.circuit.blocks)
            if self._job.budget.stopped:
                break
        distinct: dict[object, Recipe] = {}
        for recipe in sorted(costs, key=costs.__getitem__):
            distinct.setdefault(recipe.family, recipe)
        return list(distinct.values())

    def _warm_starts(self, shape: Shape, depth: int) -> list[WarmStart]:
        shallower = sorted((known for known in self.standings if known < depth), reverse=True)
        parents = [next(filter(None, (self._leader(it, shape.kind) for it in shallower)), None)]
        if (
            lead := self._job.lead
        ) and lead.entrant.fit.ansatz.sites == self._rehearsal.system.sites:
            parents.insert(0, lead.entrant)
        starts = []
        for parent in parents:
            if parent and parent.start.shape.kind == shape.kind and isinstance(shape, BlockShape):
                missing = shape.layers - parent.start.shape.layers
                shares = {int(share * missing): share for share in (0, 0.5, 1)}
                starts += [WarmStart(shape, parent, it) for it in shares.values() if missing >= 0]
        return starts

    def _enter(self, start: Recipe | WarmStart, expected: float) -> Entrant:
        if isinstance(start, WarmStart):
            ansatz = start.ansatz(self._rehearsal.system, start.parent.fit.ansatz)
        else:
            ansatz = start.ansatz(self._rehearsal.system)
        return Entrant(start, Fit(self._rehearsal.target_for(start.shape), ansatz, expected))

    def _seconds(self, entrant: Entrant) -> float:
        """The nominal time of one of its iterations."""
        return self._rehearsal.iteration_seconds(entrant.start.shape, self._rehearsal.system.sites)

    def _halve(
        self, alive: list[Entrant], depth: int, enough: float, worthwhile: float, seconds: float
    ) -> None:
        """Give the entrants ever more iterations, and drop the worse ones each time."""
        # A network's best basins are slow to show, so all go on that could still get there.
        entrants, patient = alive, isinstance(self._rehearsal.system, Network)
        best = min((it.fit.cost for it in self.standings[depth] + alive), default=math.inf)

        def watch(fit: Fit[Ansatz]) -> None:
            nonlocal best
            best = min(best, fit.cost)
            self._job.tell("racing starts", depth, error_of(self._rehearsal.scale * best))

        for iterations, margin in ROUNDS.items() if alive else ():
            for entrant in alive:
                if entrant.fit.run(enough, worthwhile, iterations, watch) == "goal met":
                    return
            alive = sorted(alive, key=lambda entrant: entrant.outlook)
            if patient and worthwhile < math.inf:
                alive = [it for it in alive if it.fit.can_reach(worthwhile)]
            else:
                alive = alive[: max(math.ceil(SURVIVAL * len(alive)), LEAST_SURVIVORS)]
                alive = [it for it in alive if it.outlook <= margin * alive[0].outlook]
            spent = sum(self._seconds(it) * it.fit.iterations for it in entrants)
            if spent > 2 * seconds and iterations >= TYPICAL_ITERATIONS:
                return
            if spent > seconds:
                alive = alive[:1]

    def _persist(self, depth: int, enough: float, iterations: float) -> Entrant:
        """Layers that were added as padding sit on a saddle, and take long to come into play."""
        standings = self.standings[depth]
        kinds = {getattr(it.start, "scheme", None): it for it in reversed(standings)}
        for entrant in sorted(kinds.values(), key=lambda it: it.fit.cost)[:LEAST_SURVIVORS]:
            more = int(min(iterations / LEAST_SURVIVORS, PERSISTENCE))
            if entrant.fit.cost < OUTCLASSED * standings[0].fit.cost:
                entrant.fit.run(enough, iterations=entrant.fit.iterations + more, persist=True)
        standings.sort(key=lambda entrant: entrant.fit.cost)
        return standings[0]

    def _keeps_up(self, depth: int, kind: int) -> bool:
        leader, best = self._leader(depth, kind), self.standings[depth][0].fit.cost
        return leader is None or leader.fit.cost <= OUTCLASSED * best

    def heats(
        self, depth: int, enough: float, worthwhile: float, seconds: float
    ) -> Iterator[Entrant]:
        """The leader after each heat: the likeliest starts, other formulas, then random ones.

        A heat ends once a cost is `enough`. An entrant stops if it cannot become `worthwhile`.
        `seconds` is the nominal time for all heats.
        """
        shallower = [field[0].fit.cost for known, field in self.standings.items() if known < depth]
        expected = max(min(shallower, default=0) / 10, self._rehearsal.expected)
        recipes = {shape: self._ranked_recipes(shape, expected) for shape in self.shapes(depth)}
        warm = [start for shape in recipes for start in self._warm_starts(shape, depth)]
        standings = self.standings[depth] = []

        def heat(starts: Sequence[Recipe | WarmStart], bar: float) -> Entrant:
            entrants: list[Entrant] = []
            for start in starts:
                if not (standings or entrants) or not self._job.budget.stopped:
                    entrants.append(self._enter(start, expected))
            self._halve(entrants, depth, enough, bar, max(HEAT_SECONDS, seconds / 4))
            standings[:] = sorted([*standings, *entrants], key=lambda entrant: entrant.fit.cost)
            if standings[0].fit.cost < TELLING_COST and depth >= TELLING_DEPTH:
                for kind in {it.kind for it in recipes if not self._keeps_up(depth, it.kind)}:
                    self._outclassed.setdefault(kind, depth + 1)
            return standings[0]

        yield (leader := heat([*(ranked[0] for ranked in recipes.values()), *warm], worthwhile))
        iterations = seconds / self._seconds(leader)
        rest = [
            ranked[1:] for shape, ranked in recipes.items() if self._keeps_up(depth, shape.kind)
        ]
        others = [recipe for row in zip_longest(*rest) for recipe in row if recipe]
        count = max(
            int(iterations / TYPICAL_ITERATIONS / 2), 3 if iterations > TYPICAL_ITERATIONS else 0
        )
        yield heat(others[:count], min(worthwhile, 1.2 * leader.fit.cost))
        if leader.start.shape.layers * leader.start.shape.rank > 4 * DEEP_LAYERS:
            yield self._persist(depth, enough, iterations)
            return
        model = next(it.start for it in standings if isinstance(it.start, Recipe))
        draws = model.variations(self._random)
        margin = NEW_BASIN if isinstance(self._rehearsal.system, Network) else 1
        for _ in range(MAX_RANDOM_HEATS):
            spent = sum(it.fit.iterations + 3 for it in standings)
            if spent + RANDOM_HEAT * TYPICAL_ITERATIONS / 2 > iterations:
                return
            yield heat(
                list(islice(draws, RANDOM_HEAT)), min(worthwhile, margin * standings[0].fit.cost)
            )
