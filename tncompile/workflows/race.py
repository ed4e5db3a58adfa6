"""Race the starts on a short chain, where an iteration costs little."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import BlockShape, block_shapes
from tncompile.circuits.starts import Recipe, Shape, formula_recipes, random_recipes
from tncompile.circuits.trotter import trotter_shapes
from tncompile.engines.choice import cheapest_plan
from tncompile.hamiltonians.chain import Chain
from tncompile.targets.target import Target
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.workflows.fit import Fit, engine_for, error_of, overlap_cost
from tncompile.workflows.job import Job

SHORT_SITES = 10  # on 8, starts finish in another order than on a long chain
ROUNDS = (12, 25, 50, 100, 200, 400, 800)  # iterations; basins show after 25 to 50
SURVIVAL = 0.4
RANDOM_HEAT, MAX_RANDOM_HEATS = 24, 10
TYPICAL_ITERATIONS = 45  # that an entrant gets, on average
# Nominal times of the metric and the step, beside the engine's work.
SECONDS_PER_ITERATION, SECONDS_PER_BLOCK = 7e-4, 4e-5
MAX_LAYERS = 64
MAX_SECONDS_PER_SITE = 0.05  # nominal, for one iteration
OUTCLASSED = 20  # a block structure this far behind is not raced at greater depths


@dataclass(frozen=True)
class WarmStart:
    """A shallower fit, with the new layers at its start (1), at its end (0) or at both."""

    shape: BlockShape
    parent: "Entrant"
    share_before: float

    def ansatz(self, chain: Chain, parent: Ansatz) -> Ansatz:
        return self.shape.from_circuit(chain, parent.circuit, self.share_before)


@dataclass(frozen=True, eq=False)
class Entrant:
    start: Recipe | WarmStart
    fit: Fit

    @property
    def outlook(self) -> float:
        """The cost that it is heading for."""
        return self.fit.cost * math.exp(-min(self.fit.gain, 1.0))


class Race:
    """A chain that repeats a pattern races on a short copy, and any other on its hardest stretch.

    `scale` turns a cost on the short chain into a hopeful guess at the cost on the whole one.
    """

    def __init__(self, job: Job, expected_error: float) -> None:
        self._job, self._random = job, np.random.default_rng(job.options.seed)
        sites = SHORT_SITES + job.chain.sites % 2
        self.is_whole = job.chain.sites <= sites
        pattern = None if self.is_whole else job.chain.shortened(sites)
        self.is_pattern = pattern is not None
        short = pattern or job.chain.hardest_window(sites)
        self._target = job.target if self.is_whole else Target(short, job.budget)
        self.scale = (
            job.chain.load() / short.load() if short.load() else job.chain.sites / short.sites
        )
        self.scale *= 1 if self.is_whole or self.is_pattern else 0.7
        self._expected = expected_error / self.scale
        self._bond = self._target.coarse(self._expected).bond_dimension
        self._leaders: dict[tuple[int, int], Entrant] = {}  # by block structure and depth
        self._outclassed: dict[int, int] = {}  # block structure: from which depth

    def iteration_seconds(self, shape: Shape, sites: int) -> float:
        """The nominal time of an iteration, which is infinite if it does not fit in memory."""
        plan = cheapest_plan(sites, self._bond, shape.layers, shape.rank)
        metric_size = 2000 * sites * shape.layers**2 * (16 if shape.rank > 2 else 4)
        if plan.size + metric_size > self._job.budget.memory:
            return math.inf
        per_block = SECONDS_PER_BLOCK * max(shape.layers / 8, 1)
        return (
            plan.work / NOMINAL_RATE + SECONDS_PER_ITERATION + per_block * shape.layers * sites / 2
        )

    def shapes(self, depth: int) -> list[Shape]:
        """The structures at this depth that an engine can afford, and that are still in the running."""
        job, sites = self._job, self._job.chain.sites
        if depth > 3 * MAX_LAYERS:
            return []
        shapes: list[Shape] = list(
            trotter_shapes(job.chain, depth, job.options.gate, job.conserving)
            if job.options.ansatz == "trotter"
            else block_shapes(depth, job.options.gate, job.conserving)
        )
        shapes = [
            shape
            for shape in shapes
            if shape.layers <= MAX_LAYERS
            and self.iteration_seconds(shape, sites) <= MAX_SECONDS_PER_SITE * sites
        ]
        running = [shape for shape in shapes if depth < self._outclassed.get(shape.kind, math.inf)]
        return running or shapes

    def _ranked_recipes(self, shape: Shape, expected: float) -> list[Recipe]:
        """The recipes by their cost as they stand, with one for each scheme, splitting and parity."""
        engines, costs = {}, {}
        for recipe in formula_recipes(self._target.chain, shape):
            ansatz = recipe.ansatz(self._target.chain)
            if (wiring := ansatz.bonds.tobytes()) not in engines:
                engines[wiring] = engine_for(self._target, ansatz, max(expected, 1e-6))
            costs[recipe] = overlap_cost(engines[wiring].overlap(ansatz.circuit.blocks))
            if self._job.budget.stopped:
                break
        distinct: dict[tuple[str, bool, int], Recipe] = {}
        for recipe in sorted(costs, key=costs.__getitem__):
            distinct.setdefault(
                (recipe.scheme, recipe.splitting.by_bonds, recipe.splitting.first_parity), recipe
            )
        return list(distinct.values())

    def _warm_starts(self, shape: Shape, depth: int) -> list[WarmStart]:
        shallower = [key for key in self._leaders if key[0] == shape.kind and key[1] < depth]
        if not shallower or not isinstance(shape, BlockShape):
            return []
        parent = self._leaders[max(shallower)]
        missing = shape.layers - parent.start.shape.layers
        shares = {int(share * missing): share for share in (0, 0.5, 1)}
        return [WarmStart(shape, parent, share) for share in shares.values() if missing >= 0]

    def _enter(self, start: Recipe | WarmStart, expected: float) -> Entrant:
        chain = self._target.chain
        ansatz = (
            start.ansatz(chain, start.parent.fit.ansatz)
            if isinstance(start, WarmStart)
            else start.ansatz(chain)
        )
        return Entrant(start, Fit(self._target, ansatz, expected))

    def _halve(self, entrants: list[Entrant], depth: int, enough: float, worthwhile: float) -> None:
        """Give the entrants ever more iterations, and drop the worse ones each time."""

        def watch(_: Fit) -> None:
            self._job.tell(
                "racing starts", depth, error_of(self.scale * min(it.fit.cost for it in entrants))
            )

        alive = entrants
        for iterations in ROUNDS:
            for entrant in alive:
                if entrant.fit.run(enough, worthwhile, iterations, watch) == "goal met":
                    return
            alive = sorted(alive, key=lambda entrant: entrant.outlook)
            margin = 3000 / min(iterations, 200) ** 1.3
            alive = alive[: max(math.ceil(SURVIVAL * len(alive)), 3)]
            alive = [it for it in alive if it.outlook <= margin * alive[0].outlook]

    def heats(
        self, depth: int, enough: float, worthwhile: float, seconds: float
    ) -> Iterator[list[Entrant]]:
        """The standings after each heat: the likeliest starts, other formulas, then random ones.

        The costs are those of the short chain. `seconds` is the nominal time for all heats.
        """
        shapes, standings = self.shapes(depth), list[Entrant]()
        shallower = [it.fit.cost for (_, known), it in self._leaders.items() if known < depth]
        expected = (
            max(min(shallower, default=math.inf) / 10, self._expected)
            if shallower
            else self._expected
        )
        recipes = {shape: self._ranked_recipes(shape, expected) for shape in shapes}

        def heat(starts: list[Recipe | WarmStart], bar: float) -> list[Entrant]:
            entrants = [
                self._enter(start, expected)
                for start in starts[: 1 if self._job.budget.stopped else None]
            ]
            self._halve(entrants, depth, enough, bar)
            standings[:] = sorted([*standings, *entrants], key=lambda entrant: entrant.fit.cost)
            self._note_leaders(depth, standings)
            return standings

        warm = [start for shape in shapes for start in self._warm_starts(shape, depth)]
        yield heat([*(ranked[0] for ranked in recipes.values()), *warm], worthwhile)
        leader = standings[0].start.shape
        per_entrant = TYPICAL_ITERATIONS * self.iteration_seconds(leader, self._target.chain.sites)
        others = [
            (place, recipe)
            for shape in self.shapes(depth)
            for place, recipe in enumerate(recipes.get(shape, [])[1:])
            if self._leaders[shape.kind, depth].fit.cost <= OUTCLASSED * standings[0].fit.cost
        ]
        others.sort(key=lambda other: other[0])
        yield heat(
            [recipe for _, recipe in others[: max(int(seconds / per_entrant / 2), 3)]], worthwhile
        )
        model = next(it.start for it in standings if isinstance(it.start, Recipe))
        draws = random_recipes(model, self._random)
        for _ in range(MAX_RANDOM_HEATS):
            spent = (
                sum(it.fit.iterations + 3 for it in standings) * per_entrant / TYPICAL_ITERATIONS
            )
            if spent + RANDOM_HEAT * per_entrant / 2 > seconds:
                return
            yield heat(list(islice(draws, RANDOM_HEAT)), min(worthwhile, standings[0].fit.cost))

    def _note_leaders(self, depth: int, standings: list[Entrant]) -> None:
        for entrant in reversed(standings):
            self._leaders[entrant.start.shape.kind, depth] = entrant
        best = standings[0].fit.cost
        for kind in {entrant.start.shape.kind for entrant in standings}:
            if (
                OUTCLASSED * best < self._leaders[kind, depth].fit.cost
                and best < 0.01
                and depth > 6
            ):
                self._outclassed[kind] = min(depth + 1, self._outclassed.get(kind, depth + 1))
