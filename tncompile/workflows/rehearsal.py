"""A short chain that stands in for the whole one, and what it foretells about the job."""

import math
from dataclasses import replace

import numpy as np

from tncompile.circuits.blocks import block_shapes
from tncompile.circuits.starts import Shape
from tncompile.circuits.trotter import trotter_shapes
from tncompile.engines.choice import cheapest_pair_plan, cheapest_plan
from tncompile.targets.state_target import StateTarget
from tncompile.targets.target import Target
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.tensors.mpo import Mpo, compress
from tncompile.workflows.job import Job

SHORT_SITES = 10  # on 8, starts finish in another order than on a long chain
LONG_SITES = 16
WINDOW_HOPE = 0.35  # the rest of a chain can be much easier than its hardest stretch
# Nominal times of the metric and the step, beside the engine's work.
SECONDS_PER_ITERATION, SECONDS_PER_BLOCK = 7e-4, 4e-5
MAX_SECONDS_PER_SITE = 0.05  # nominal, for one iteration
USUAL_STATES = 16  # more than these get more time, and not fewer iterations
MAX_LAYERS = 64
MAX_DEPTH = 3 * MAX_LAYERS


class Rehearsal:
    """A short copy of a chain that repeats a pattern, or the hardest stretch of any other.

    `scale` turns a cost here into a guess at the cost on the whole chain, which may be as low as
    `hope` times that guess. `expected` is the cost here that the search is likely to end at.
    Training on states has no stand-in: the starts are chosen on the training data alone,
    by the global cost, which is much the cheaper.
    """

    def __init__(self, job: Job, expected_error: float, sites: int = SHORT_SITES) -> None:
        self._job, self._expected_error, chain = job, expected_error, job.chain
        sites += (chain.sites + sites) % 2
        if isinstance(job.training, StateTarget):
            sites = chain.sites
        self.is_whole = chain.sites <= sites
        pattern = None if self.is_whole else chain.shortened(sites)
        self.is_pattern = pattern is not None
        self.chain = pattern or chain.hardest_window(sites)
        self.target = job.training if self.is_whole else Target(self.chain, job.budget)
        if isinstance(self.target, StateTarget) and self.target.local:
            self.target = replace(self.target, local=False)
        load = self.chain.load()
        self.scale = chain.load() / load if load else chain.sites / self.chain.sites
        self.hope = 1.0 if self.is_whole or self.is_pattern else WINDOW_HOPE
        self.expected = expected_error / self.scale
        coarse = self.target.coarse(self.expected)
        self._sample = coarse if isinstance(coarse, Mpo) else coarse.outputs.members[0]

    def lengthened(self) -> "Rehearsal":
        return Rehearsal(self._job, self._expected_error, LONG_SITES)

    def least_depth(self, error: float) -> int:
        """A depth below which a circuit has too few gates across two neighbouring bonds.

        A gate multiplies the Schmidt rank across its bond by at most 2, or 4 for an su4.
        """
        loose = compress(self._sample, math.sqrt(error * self.chain.sites))
        # What each bond may lose depends on the others, so half of its rank is forgiven.
        bits = np.log2([max(len(tensor) / 2, 1) for tensor in loose.tensors])
        gates = np.ceil(bits / (2 if self._job.options.gate == "su4" else 1))
        return int((gates[1:] + gates[:-1]).max())

    def iteration_seconds(self, shape: Shape, sites: int) -> float:
        """The nominal time of an iteration, which is infinite if it does not fit in memory."""
        if isinstance(self.target, StateTarget):
            pairs = self.target.coarse(self.expected)
            _, work, size = cheapest_pair_plan(pairs, shape.layers, shape.rank)
            work /= max(len(pairs) / USUAL_STATES, 1)
        else:
            _, work, size = cheapest_plan(
                sites, self._sample.bond_dimension, shape.layers, shape.rank
            )
        metric_size = 2000 * sites * shape.layers**2 * shape.rank**2
        if size + metric_size > self._job.budget.memory:
            return math.inf
        per_site = SECONDS_PER_BLOCK * max(shape.layers / 8, 1) * shape.layers / 2
        return work / NOMINAL_RATE + SECONDS_PER_ITERATION + per_site * sites

    def shapes(self, depth: int) -> list[Shape]:
        """The structures at this depth that an engine can afford on the whole chain."""
        job, sites = self._job, self._job.chain.sites
        shapes: list[Shape] = list(
            trotter_shapes(job.chain, depth, job.options.gate, job.conserving)
            if job.options.ansatz == "trotter"
            else block_shapes(depth, job.options.gate, job.conserving)
        )
        return [
            shape
            for shape in shapes
            if shape.layers <= MAX_LAYERS
            and self.iteration_seconds(shape, sites) <= MAX_SECONDS_PER_SITE * sites
        ]
