"""Circuits from which a fit on a network can start."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, cycle, product

import numpy as np

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import BlockShape
from tncompile.circuits.circuit import Circuit, fuse
from tncompile.circuits.formulas import LIE, SCHEMES, STRANG, Scheme
from tncompile.circuits.network import Network, System
from tncompile.circuits.routing import COLOURS, COMMUTING, Routing, pass_angles, whole_routings
from tncompile.circuits.sweeps import Gate

WEIGHT_SPREADS = (0.8, 2.0, 3.0)
# Of the random turns of the blocks in a start that has no formula. Terms on three or more
# qubits are made by strong gates that nearly cancel, and weak ones would never find them.
TURN_SPREADS = (0.02, 0.15, 0.5, 0.3)
MAX_WALKED_GATES = 20_000


def framed(network: Network, gates: Iterable[Gate]) -> Circuit:
    """The gates, and then the network's frame."""
    frame = [] if network.frame is None else [((k,), it) for k, it in enumerate(network.frame)]
    return fuse(network.sites, chain(gates, frame))


@dataclass(frozen=True)
class SweepRecipe:
    """A start from `passes` passes of a formula, of which the last leaves out `cut` groups.

    With a `seed`, each layer of each pass gets a random weight, and they still add up to one.
    """

    shape: BlockShape
    routing: Routing
    scheme: Scheme
    passes: int
    cut: int = 0
    seed: int | None = None

    @property
    def family(self) -> tuple[object, ...]:
        return self.scheme.name, self.routing.kind, self.routing.apart

    def circuit(self, network: Network) -> Circuit:
        sweep, weights = self.routing.sweep(network), np.resize(self.scheme.passes, self.passes)
        angles = pass_angles(network, weights)
        for group in sweep.groups[:: -1 if self.passes % 2 else 1][: self.cut]:
            angles[:, group.terms] = pass_angles(network, np.r_[weights[:-1], 0])[:, group.terms]
        if self.seed is not None:
            random = np.random.default_rng(self.seed)
            noise = random.normal(size=(sweep.stages.max(initial=0) + 1, len(angles))).T[
                :, sweep.stages
            ]
            noise *= (used := angles != 0) * WEIGHT_SPREADS[self.seed % len(WEIGHT_SPREADS)]
            noise -= used * noise.sum(axis=0) / np.maximum(used.sum(axis=0), 1)
            angles += noise * angles.sum(axis=0) * 2 / len(angles)
        return framed(network, sweep.gates(angles, merge=self.shape.kind > 1))

    def ansatz(self, network: System) -> Ansatz:
        assert isinstance(network, Network)
        return self.shape.from_circuit(network, self.circuit(network))

    def variations(self, random: np.random.Generator) -> Iterator[SweepRecipe | BlindRecipe]:
        """Random weights and, now and then, no formula at all."""
        for index, blind in enumerate(BlindRecipe(self.shape, 0).variations(random)):
            yield blind if index % 6 == 5 else replace(self, seed=blind.seed)


@dataclass(frozen=True)
class BlindRecipe:
    """A start from the target's one-qubit part alone, with every block turned at random."""

    shape: BlockShape
    seed: int

    @property
    def family(self) -> tuple[object, ...]:
        return "blind", self.seed

    def ansatz(self, network: System) -> Ansatz:
        assert isinstance(network, Network)
        ansatz = self.shape.from_circuit(network, fields_circuit(network), self.seed // 4 % 3 / 2)
        spread = TURN_SPREADS[self.seed % len(TURN_SPREADS)]
        return ansatz.moved(np.random.default_rng(self.seed).normal(0, spread, len(ansatz.owners)))

    def variations(self, random: np.random.Generator) -> Iterator[BlindRecipe]:
        for kind in cycle(range(len(TURN_SPREADS))):
            yield replace(self, seed=len(TURN_SPREADS) * int(random.integers(2**28)) + kind)


def fields_circuit(network: Network) -> Circuit:
    """The one-qubit terms alone."""
    fields = replace(
        network, drive=network.drive.chosen(np.flatnonzero(network.drive.weights == 1))
    )
    routing = Routing(COLOURS, apart=True)
    return framed(network, routing.gates(fields, STRANG, 1))


def _longest(
    network: Network, shape: BlockShape, routing: Routing, scheme: Scheme
) -> SweepRecipe | None:
    """The most of this formula that fits in the shape's layers."""
    groups, found = routing.sweep(network).groups, None
    # A low order can end after any group. A high one needs whole steps.
    whole = scheme not in (LIE, STRANG) or len(groups) == 1
    for passes in count(stride := len(scheme.passes) if whole else 1, stride):
        if scheme is LIE and passes % 2 == 0 and not whole:
            continue
        for cut in [0] if whole or passes == 1 else range(len(groups) - 1, -1, -1):
            recipe = SweepRecipe(shape, routing, scheme, passes, cut)
            if (key := (routing, scheme, passes, cut, shape.kind > 1)) not in network.memo:
                network.memo[key] = recipe.circuit(network).layers
            if network.memo[key] > shape.layers or passes > 2 * shape.layers + 2:
                return found
            if scheme in (LIE, STRANG) or network.memo[key] >= 0.7 * shape.layers:
                found = recipe
    return found


def network_recipes(network: Network, shape: BlockShape) -> list[SweepRecipe | BlindRecipe]:
    """Each scheme and routing with as much as fits, or starts without a formula if none does."""
    if (key := ("starts", shape.conserving)) not in network.memo:
        network.memo[key] = [
            it
            for it in whole_routings(network, shape.conserving)
            if 0 < sum(len(group.steps) for group in it.sweep(network).groups) < MAX_WALKED_GATES
        ]
    # One native gate a block cannot swap, nor take up a field.
    usable = [
        it
        for it in network.memo[key]
        if shape.kind > 1 or it.kind == COMMUTING or network.unitary is not None
    ]
    found = (_longest(network, shape, *it) for it in product(usable, SCHEMES))
    recipes: list[SweepRecipe | BlindRecipe] = list(filter(None, found))
    return recipes + [
        BlindRecipe(shape, seed) for seed in range(1 if recipes else len(TURN_SPREADS))
    ]
