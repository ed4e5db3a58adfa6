"""Fits on a lattice: starts are raced on a patch, and the winner is fitted at full size."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tncompile.angles import cost_of, error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.lattice_starts import (
    LatticeRecipe,
    colour_layers,
    lattice_recipes,
    rotations,
)
from tncompile.circuits.template import Template
from tncompile.engines.lattice import LatticeEngine
from tncompile.targets.lattice_target import LatticeTarget
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.workflows.fitting.fit import Fit
from tncompile.workflows.job import Candidate, Job

PATCH_SITES, WHOLE_SITES = 12, 20  # up to the second, starts are raced on the lattice itself
SPARSE_PATCH_SITES = 18  # where sites have three neighbours or fewer
PATTERN_SIDE, STAND_IN_SIDE = 6, 8  # a uniform grid's distinct gates, and where they are fitted
MAX_SECONDS_PER_SITE = 0.06  # nominal, for one iteration
MAX_PASSES = 8
PATIENCE = 4  # iterations: with the metric, a fit converges in about ten
ROUNDS = {2: 4, 6: 2, 40: 1}  # iterations, and how many starts go on after them
FAMILIES, RANDOM_STARTS, RANDOM_SECONDS = 2, 6, 0.02  # the last is nominal, for an iteration
HOPE = 2.5  # how far a forecast from the patch may be too high
FAR_COST = 0.05  # for each site
HEAT_SECONDS = 0.3  # nominal, for one iteration of all starts
WORTH_MEASURING = 1.03  # a fit's own cost over the goal
AIM = 0.9  # of the goal: the certificate's uncertainty must fit in as well
POLISH_SECONDS_PER_SITE = 2.0  # nominal


@dataclass(frozen=True)
class _Entrant:
    recipe: LatticeRecipe
    fit: Fit[Ansatz] | Fit[Template]


def _inner_sites(lattice: Lattice) -> int:
    """A grid's error is about proportional to them."""
    return math.prod(max(it - 2, 1) for it in lattice.grid.sites.shape) if lattice.grid else 1


class LatticeSearch:
    """The depths up to `limit` at which a fit can be afforded, and the ways through them."""

    def __init__(self, job: Job, limit: float, expected_error: float) -> None:
        target = job.training
        assert isinstance(target, LatticeTarget)
        self._job, self._lattice, self._expected = job, target.system, cost_of(expected_error)
        lattice, self._is_formula = self._lattice, job.options.ansatz == "trotter"
        self._pattern = None if self._is_formula else lattice.folded(PATTERN_SIDE, PATTERN_SIDE)
        stand_in = self._pattern and lattice.folded(STAND_IN_SIDE, STAND_IN_SIDE)
        self._whole = target.on(stand_in or lattice)
        small = lattice.sites <= WHOLE_SITES
        patch_sites = PATCH_SITES if len(lattice.colours) > 3 else SPARSE_PATCH_SITES
        self._patch = target.on(lattice if small else lattice.hardest_window(patch_sites))
        # Costs on the lattice over those on the patch and on the stand-in, until they are measured.
        self._scale = lattice.load() / load if (load := self._patch.system.load()) else 1.0
        self._weight = _inner_sites(lattice) / _inner_sites(self._whole.system)
        self._hope = 1.0 if small else HOPE
        self._sample = self._patch.coarse(self._expected / self._scale)
        most = int(min(limit, 3 * MAX_PASSES * len(lattice.colours)))
        recipes = {depth: self._affordable(depth) for depth in range(most + 1)}
        self._recipes = {depth: own for depth, own in recipes.items() if own}
        self._leaders: dict[int, _Entrant] = {}
        self._families: list[tuple[object, ...]] = []
        self._random = np.random.default_rng(job.options.seed)

    @property
    def deepest(self) -> int:
        return max(self._recipes, default=-1)

    def _seconds(self, recipe: LatticeRecipe, lattice: Lattice) -> float:
        """The nominal time of an iteration, which is infinite if it does not fit in memory."""
        bonds, bond = recipe.bonds(len(lattice.colours)), self._sample.bond_dimension
        work, size = LatticeEngine.cost(lattice.sites, lattice.colours, bonds, bond)
        return work / NOMINAL_RATE if size < self._job.budget.memory / 2 else math.inf

    def _least_cost(self, depth: int) -> float:
        """What the patch's Schmidt values leave to any circuit with so few gates on an edge."""
        patch = self._patch.system
        bonds = (it.bonds(len(patch.colours)) for it in self._recipes[depth])
        least = min(
            sum(map(self._sample.least_cost, patch.colours, it, strict=True)) for it in bonds
        )
        return least * len(self._lattice.edges) / len(patch.edges) / self._hope

    def _affordable(self, depth: int) -> list[LatticeRecipe]:
        job, whole, lean = self._job, self._whole.system, []
        recipes = lattice_recipes(self._lattice, depth, job.options.gate, job.conserving)
        if rotations(self._lattice) == 1:
            lean = [replace(it, lean=True) for it in recipes if it.merged]
            lean += [replace(it, merged=False) for it in lean if it.is_cyclic]
        choices = (lean or recipes) if self._is_formula else recipes + lean
        limit = MAX_SECONDS_PER_SITE * whole.sites
        return [it for it in choices if self._seconds(it, whole) <= limit]

    def _enter(self, recipe: LatticeRecipe, target: LatticeTarget, expected: float) -> _Entrant:
        lattice = target.system
        if self._is_formula:
            return _Entrant(
                recipe, Fit(target, recipe.template(lattice), expected, patience=PATIENCE)
            )
        ansatz = recipe.ansatz(lattice)
        if lattice is not self._lattice and lattice.grid and self._pattern and self._pattern.grid:
            images = lattice.grid.folded(ansatz.pairs, self._pattern.grid)
            keys = np.column_stack([colour_layers(lattice, ansatz.circuit), images])
            _, first, which = np.unique(keys, True, True, axis=0)
            ansatz = ansatz.with_ties(first[which])
        return _Entrant(recipe, Fit(target, ansatz, expected, patience=PATIENCE))

    def _run(self, entrant: _Entrant, depth: int, scale: float, iterations: int, aim: float) -> str:
        return entrant.fit.run(
            0,
            aim / scale,
            iterations,
            lambda fit: self._job.tell("fitting", depth, error_of(scale * fit.cost)),
        )

    def _heat(self, recipes: list[LatticeRecipe], depth: int, aim: float) -> list[_Entrant]:
        """The entrants, the best first."""
        field: list[_Entrant] = []
        for recipe in recipes:
            if not (field and self._job.budget.stopped):
                field.append(self._enter(recipe, self._patch, self._expected / self._scale))
        running = len(field)
        for iterations, survivors in ROUNDS.items():
            for entrant in field[:running]:
                self._run(entrant, depth, self._scale, iterations, aim)
            field, running = sorted(field, key=lambda it: it.fit.cost), survivors
        return field

    def _forecast(self, depth: int, aim: float = math.inf) -> float:
        """Race the orders of the colours: all of them at first, and then those that led."""
        if depth not in self._leaders:
            recipes = self._recipes[depth]
            proven = [it for it in recipes if it.family in self._families]
            lean, full = ([it for it in proven or recipes if it.lean == x] for x in (True, False))
            field = self._heat(lean, depth, self._hope * aim)
            # Full blocks are much dearer, so they wait until lean ones fall short.
            if full and not (field and self._scale * field[0].fit.cost * HOPE < aim < math.inf):
                dearest = max(self._seconds(it, self._patch.system) for it in full)
                entered = full[:: math.ceil(len(full) * dearest / HEAT_SECONDS)]
                field += self._heat(entered, depth, self._hope * aim)
                field.sort(key=lambda it: it.fit.cost)
            self._leaders[depth] = leader = field[0]
            if len(leader.recipe.word) >= 2 * len(self._lattice.colours) - 1 and not proven:
                self._families = [*dict.fromkeys(it.recipe.family for it in field)][:FAMILIES]
        return self._scale * self._leaders[depth].fit.cost

    def _explore(self, depth: int, aim: float) -> None:
        """Look for a better basin from random weights, where iterations are cheap."""
        leader = self._leaders[depth]
        if self._seconds(leader.recipe, self._patch.system) <= RANDOM_SECONDS:
            seeds = 3 * self._random.integers(2**28, size=RANDOM_STARTS) + range(RANDOM_STARTS)
            recipes = [replace(leader.recipe, seed=seed) for seed in seeds.tolist()]
            rival = self._heat(recipes, depth, aim)[0]
            self._leaders[depth] = rival if rival.fit.cost < 0.9 * leader.fit.cost else leader

    def _circuit(self, entrant: _Entrant) -> Circuit:
        circuit, lattice, whole = entrant.fit.ansatz.circuit, self._lattice, self._whole.system
        if whole is lattice or not (lattice.grid and whole.grid):
            return circuit
        return lattice.grid.unfolded(circuit, whole.grid, colour_layers(whole, circuit))

    def _fitted(self, depth: int, aim: float = math.inf) -> Candidate | None:
        """The leader at full size, measured unless it is far from the aim."""
        job, entrant = self._job, self._leaders[depth]
        on_patch, whole = entrant.fit.cost, self._whole.system
        if self._patch is not self._whole:
            job.tell("building the target")
            expected = max(self._scale * on_patch, self._expected / 3) / self._weight
            entrant = self._enter(entrant.recipe, self._whole, expected)
        iterations = POLISH_SECONDS_PER_SITE * whole.sites / self._seconds(entrant.recipe, whole)
        reason = self._run(entrant, depth, self._weight, int(iterations), aim / AIM)
        candidate, cost = None, self._weight * entrant.fit.cost
        if cost <= WORTH_MEASURING * aim / AIM:
            job.tell("certifying", depth, error_of(cost))
            candidate = job.measure(self._circuit(entrant), error_of(cost))
            candidate = replace(candidate, stop_reason=reason)
            if whole is not self._lattice and 1e-9 < candidate.certificate.measured < 0.5:
                cost = cost_of(candidate.certificate.measured)
                self._weight = cost / max(entrant.fit.cost, 1e-13)
        if self._patch is not self._whole and 1e-12 < on_patch < 0.1 and not job.budget.stopped:
            self._scale, self._hope = cost / on_patch, math.sqrt(HOPE)
        return candidate if candidate and candidate.depth <= depth else None

    def _is_hopeless(self, depth: int, aim: float) -> bool:
        """Whether the circuit is nothing like its target, and the last pass gained little.

        A target circuit has no order of accuracy that more passes could be counted on to bring.
        """
        costs = {known: self._scale * it.fit.cost for known, it in self._leaders.items()}
        colours, is_circuit = len(self._lattice.colours), self._lattice.unitary is not None
        before = [it for known, it in costs.items() if known <= depth - colours]
        slow = costs[depth] > min(before, default=math.inf) / 2
        far = costs[depth] > max(aim, FAR_COST * self._lattice.sites)
        return far and depth >= 2 * colours and (slow or is_circuit)

    def _promising(self, depths: list[int], aim: float) -> int | None:
        """The least of these depths whose forecast leaves hope. It is found from below."""
        low, high, stride = 0, len(depths), 1
        while low < high and not self._job.budget.stopped:
            index = (low + high) // 2 if high < len(depths) else min(low + stride - 1, high - 1)
            if (gap := self._forecast(depths[index], aim) / (self._hope * aim)) <= 1:
                high = index
            elif self._is_hopeless(depths[index], aim):
                break
            else:
                low, stride = index + 1, min(1 + int(math.log(gap, 8)), len(self._lattice.colours))
        return depths[high] if high < len(depths) else None

    def shallowest(self, error: float) -> Candidate | None:
        """The shallowest fit that meets the error."""
        aim = AIM * cost_of(error)
        depths = [it for it in self._recipes if self._least_cost(it) <= 2 * aim]
        while (depth := self._promising(depths, aim)) is not None:
            if (place := depths.index(depth)) and self._forecast(depths[place - 1]) < 10 * aim:
                self._explore(depths[place - 1], self._hope * aim)
                if self._forecast(depths[place - 1]) <= self._hope * aim:
                    continue
            if (candidate := self._fitted(depth, aim)) and candidate.meets(error):
                return candidate
            depths = depths[place + 1 :]
        return None

    def lowest(self, error: float | None, to_beat: float) -> Candidate | None:
        """The fit at the greatest depth, unless a shallower one meets the error."""
        if not self._recipes:
            return None
        if error and (found := self.shallowest(error)):
            return found
        if self._forecast(depth := self.deepest) > 2 * self._hope * cost_of(to_beat):
            return None
        self._explore(depth, math.inf)
        return self._fitted(depth)

    def least_noisy(self, to_beat: float) -> Candidate | None:
        """The fit whose error and gate noise are least together."""
        job, totals = self._job, {-1: cost_of(to_beat)}
        first = self.shallowest(error) if (error := job.options.error) else None
        if error and not first:
            return None
        for depth in (it for it in self._recipes if not first or it >= first.depth):
            noise = job.gate_cost * job.system.gates_per_layer * depth
            if noise > min(totals.values()) or job.budget.stopped:
                break
            totals[depth] = noise + self._forecast(depth)
        depth = min(totals, key=totals.__getitem__)
        found = first, self._fitted(depth) if depth > (first.depth if first else -1) else None
        return min(filter(None, found), key=job.merit, default=None)
