"""A short system that stands in for the whole one, and what it foretells about the job."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from tncompile.circuits.blocks import block_shapes
from tncompile.circuits.network import Network, System
from tncompile.circuits.network_starts import BlindRecipe
from tncompile.circuits.starts import Shape, formula_recipes
from tncompile.circuits.trotter import trotter_shapes
from tncompile.engines.choice import cheapest_pair_plan, cheapest_plan, wide_pair_plan, wide_plan
from tncompile.engines.vectors import VectorEngine
from tncompile.hamiltonians.chain import Chain
from tncompile.targets.lattice_target import LatticeTarget
from tncompile.targets.start_target import StartTarget
from tncompile.targets.state_target import StateTarget
from tncompile.targets.states import MAX_VECTOR_QUBITS
from tncompile.targets.target import Target
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.tensors.mpo import compress
from tncompile.workflows.fitting.fit import Training
from tncompile.workflows.job import Job

SHORT_SITES = 10  # on 8, starts finish in another order than on a long chain
LONG_SITES = 16
FREE_SITES = 3  # at least, on each side of the cell that is repeated
BLIND_SITES = 5
WINDOW_HOPE = 0.35  # the rest of a chain can be much easier than its hardest stretch
# Nominal times of the metric and the step, beside the engine's work.
SECONDS_PER_ITERATION, SECONDS_PER_BLOCK = 7e-4, 4e-5
MAX_SECONDS_PER_SITE = 0.05  # nominal, for one iteration
USUAL_STATES = 16  # more than these get more time, and not fewer iterations
RACE_AMPLITUDES, VECTOR_GAIN = 2**13, 3
MAX_BULK_LAYERS = 27  # of a pattern that only vectors can afford
LEAST_BOND = 8
MAX_LAYERS = 64
MAX_DEPTH = 3 * MAX_LAYERS


class Structure(Protocol):
    """What the cost of an iteration depends on."""

    @property
    def layers(self) -> int: ...

    @property
    def rank(self) -> int: ...


def step_seconds(shape: Structure, sites: int) -> float:
    per_site = SECONDS_PER_BLOCK * max(shape.layers / 8, 1) * shape.layers / 2
    return SECONDS_PER_ITERATION + per_site * sites


class Rehearsal:
    """A short copy of a system that repeats a pattern, or the hardest stretch of any other.

    `scale` turns a cost here into a guess at the cost on the whole, which may be as low as
    `hope` times that guess. `expected` is the cost here that the search is likely to end at.
    Training on states has no stand-in: the starts are chosen on the training data alone,
    by the global cost, which is much the cheaper.
    """

    def __init__(self, job: Job, expected_error: float, sites: int = SHORT_SITES) -> None:
        self._job, self._expected_error, whole = job, expected_error, job.system
        sites = max(sites, whole.period + 2 * FREE_SITES)
        sites += (whole.sites - sites) % whole.period
        pattern = whole.shortened(sites) if sites < whole.sites else None
        # A window tells little about a network that is not much larger.
        small = isinstance(whole, Network) and not pattern and whole.sites <= 2 * SHORT_SITES
        self.target: Training = job.training
        short = (
            self.target.shortened(sites)
            if pattern and isinstance(self.target, StartTarget)
            else None
        )
        if (isinstance(self.target, StateTarget | StartTarget) and not short) or small:
            pattern, sites = None, whole.sites
        self.system: System = pattern or whole.hardest_window(sites)
        self.is_whole, self.is_pattern = self.system is whole, pattern is not None
        if short:
            self.target = short
        elif (
            isinstance(self.system, Network)
            and self.system.sites < LONG_SITES
            and not self.is_whole
        ):
            self.target = VectorTarget(self.system, job.budget, job.options.seed)
        elif not self.is_whole:
            self.target = Target(self.system, job.budget)
        elif isinstance(self.target, StateTarget) and self.target.local:
            self.target = replace(self.target, local=False)
        load = self.system.load()
        self.scale = whole.load() / load if load else whole.sites / self.system.sites
        self.hope = 1.0 if self.is_whole or self.is_pattern else WINDOW_HOPE
        self.expected = expected_error / self.scale

    @property
    def vector_sites(self) -> int | None:
        """The length of a pattern's next stand-in, if vectors can hold one."""
        whole = self._job.system
        sites = max(LONG_SITES, self.system.sites + 1)
        sites += (whole.sites - sites) % whole.period
        return (
            sites if self.is_pattern and sites <= min(MAX_VECTOR_QUBITS, whole.sites - 1) else None
        )

    def lengthened(self) -> Rehearsal:
        return Rehearsal(self._job, self._expected_error, LONG_SITES)

    def is_blind(self, depth: int) -> bool:
        """Whether no formula fits in this depth, on more sites than a blind search can master."""
        recipes = (it for shape in self.shapes(depth) for it in formula_recipes(self.system, shape))
        large = isinstance(self.system, Network) and self.system.sites > BLIND_SITES
        return large and all(isinstance(it, BlindRecipe) for it in recipes)

    def least_depth(self, error: float) -> int:
        """On a chain, a depth below which a circuit has too few gates across two bonds in a row.

        A gate multiplies the Schmidt rank across its bond by at most 2, or 4 for an su4.
        """
        if isinstance(self.system, Network) or isinstance(
            self.target, VectorTarget | LatticeTarget
        ):
            return 0
        if isinstance(self.target, StartTarget) and self.target.prepared.bond_dimension > 1:
            return 0
        if isinstance(self.target, Target):
            sample = self.target.coarse(self.expected)
        else:
            sample = self.target.coarse(self.expected).outputs.members[0]
        loose = compress(sample, math.sqrt(error * self.system.sites))
        # What each bond may lose depends on the others, so half of its rank is forgiven.
        bits = np.log2([max(len(tensor) / 2, 1) for tensor in loose.tensors])
        gates = np.ceil(bits / (2 if self._job.options.gate == "su4" else 1))
        return int((gates[1:] + gates[:-1]).max())

    @cached_property
    def _vectors(self) -> VectorTarget:
        count = max(RACE_AMPLITUDES >> self.system.sites, 1)
        return VectorTarget(self.system, self._job.budget, self._job.options.seed, count)

    def target_for(self, shape: Structure) -> Training:
        """What to race on: for a deep circuit, a few vectors are much cheaper than the operator."""
        if type(self.target) is not Target or self.is_whole:
            return self.target
        sites, bond = self.system.sites, self.target.coarse(self.expected).bond_dimension
        on_vectors = VectorEngine.cost(sites, shape.layers)[0] * self._vectors.count
        dearer = (
            cheapest_plan(sites, bond, shape.layers, shape.rank).work > VECTOR_GAIN * on_vectors
        )
        return self._vectors if dearer else self.target

    def _engine_cost(self, shape: Structure, sites: int) -> tuple[float, float]:
        target, error, system = self.target, self.expected, self.system
        if sites <= system.sites:
            target = self.target_for(shape)
        elif isinstance(target, VectorTarget):
            target, error = self._job.training, self._expected_error
        wide = (
            system.crossing * shape.layers
            if isinstance(system, Network) and not system.on_line
            else 0
        )
        if isinstance(target, StartTarget):
            # A short chain's state has smaller bonds than the whole's, which has no vectors.
            whole = self._job.training
            assert isinstance(whole, StartTarget)
            pairs = (
                whole.pairs(self._expected_error) if sites > system.sites else target.pairs(error)
            )
            if wide:
                return wide_pair_plan(pairs, shape.layers, wide)[1:]
            return cheapest_pair_plan(pairs, shape.layers, shape.rank, whole.budget.memory)[1:]
        if isinstance(target, StateTarget):
            pairs = target.coarse(error)
            _, work, size = cheapest_pair_plan(pairs, shape.layers, shape.rank)
            return work / max(len(pairs) / USUAL_STATES, 1), size
        if isinstance(target, VectorTarget):
            work, size = VectorEngine.cost(sites, shape.layers)
            return work * target.count, size * target.count

        def cost(bond: float) -> tuple[float, float]:
            plan = (
                wide_plan(sites, bond, wide)
                if wide
                else cheapest_plan(sites, bond, shape.layers, shape.rank)
            )
            return plan[1:]

        # No target is built for a circuit that is far too dear whatever the bond.
        if (least := cost(LEAST_BOND))[0] > 2 * MAX_SECONDS_PER_SITE * sites * NOMINAL_RATE:
            return least
        return cost(target.coarse(error).bond_dimension)

    def iteration_seconds(self, shape: Structure, sites: int) -> float:
        """The nominal time of an iteration, which is infinite if it does not fit in memory."""
        work, size = self._engine_cost(shape, sites)
        metric_size = 2000 * sites * shape.layers**2 * shape.rank**2
        if size + metric_size > self._job.budget.memory:
            return math.inf
        return work / NOMINAL_RATE + step_seconds(shape, sites)

    def shapes(self, depth: int) -> list[Shape]:
        """The structures at this depth that an engine can afford on the whole system."""
        job, sites = self._job, self._job.system.sites
        shapes: list[Shape] = list(
            trotter_shapes(job.system, depth, job.options.gate, job.conserving)
            if job.options.ansatz == "trotter" and isinstance(job.system, Chain)
            else block_shapes(depth, job.options.gate, job.conserving)
        )
        stretchable = self.vector_sites and (isinstance(self.system, Chain) or self.system.on_line)
        return [
            shape
            for shape in shapes
            if (stretchable and shape.layers * shape.rank <= 4 * MAX_BULK_LAYERS)
            or (
                shape.layers <= MAX_LAYERS
                and self.iteration_seconds(shape, sites) <= MAX_SECONDS_PER_SITE * sites
            )
        ]
