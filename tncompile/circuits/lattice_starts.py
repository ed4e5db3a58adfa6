"""Circuits from which a fit on a lattice can start: passes through the colours of its edges."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import BlockShape, block_shapes
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.network_starts import framed
from tncompile.circuits.routing import COLOURS, Routing
from tncompile.circuits.sweeps import Group
from tncompile.circuits.template import Operation, Template
from tncompile.circuits.weyl import decompose
from tncompile.tensors.matrices import Array, pauli_matrix

SPREADS = (0.4, 1.0, 2.0)  # of the random weights, beside their mean


def _groups(lattice: Lattice) -> tuple[list[Group], list[Group]]:
    """The couplings by colour, and the fields."""
    groups = Routing(COLOURS, apart=True).sweep(lattice).groups
    count = sum(lattice.drive.weights[it.terms[0]] == 2 for it in groups)
    return groups[:count], groups[count:]


def colour_layers(lattice: Lattice, circuit: Circuit) -> Array:
    """Each block's layer, for blocks that are listed one colour after another."""
    colour_of = {edge: k for k, colour in enumerate(lattice.colours) for edge in colour}
    colours = [colour_of.get((first, second), -1) for first, second in circuit.pairs.tolist()]
    return np.cumsum(np.diff(colours, prepend=colours[:1]) != 0)


@dataclass(frozen=True)
class LatticeRecipe:
    """Layer l has the colour `word[l]`. With `merged`, a pass starts in the last one's last layer.

    With `lean`, a block has one rotation for each pass that it serves, which keeps bonds small.
    With a `seed`, the weights of the passes are random.
    """

    shape: BlockShape
    word: tuple[int, ...]
    merged: bool
    lean: bool = False
    seed: int | None = None

    @property
    def family(self) -> tuple[object, ...]:
        """What recipes at different depths can have in common."""
        return self.shape.kind, self.word[: len(set(self.word))]

    @property
    def is_cyclic(self) -> bool:
        return self.word[len(set(self.word)) :] == self.word[: -len(set(self.word))]

    @property
    def _passes(self) -> list[range]:
        colours, layers = len(set(self.word)), len(self.word)
        shared = self.merged and colours > 1
        starts = range(0, max(layers - shared, 1), max(colours - shared, 1))
        return [range(start, min(start + colours, layers)) for start in starts]

    @property
    def counts(self) -> Array:
        """The rotations in each layer's blocks."""
        visits = np.bincount([layer for it in self._passes for layer in it])
        return visits if self.lean else np.array(self.shape.counts[: len(self.word)])

    def bonds(self, colours: int) -> list[float]:
        """The circuit's greatest Schmidt rank on an edge of each colour."""
        ranks = np.where(self.counts < 2, 2, 4.0)
        return [float(ranks[np.equal(self.word, it)].prod()) for it in range(colours)]

    def _visits(self, lattice: Lattice) -> Iterator[tuple[Group, Array]]:
        """Groups with their terms' angles. Fields act between passes, up to each one's middle."""
        (couplings, fields), passes = _groups(lattice), self._passes
        random = np.random.default_rng(self.seed)
        spread = 0 if self.seed is None else SPREADS[self.seed % len(SPREADS)]

        def shares(weights: Array) -> Iterator[Array]:
            noise = random.normal(0, spread * weights.mean(), len(weights))
            clock = np.cumsum([0, *(weights + noise - noise.mean())]) / weights.sum()
            return iter(lattice.drive.angles(clock))

        lengths = np.array([len(it) for it in passes], float)
        between = shares(np.convolve(lengths, [1, 1]))
        colours = [[self.word[layer] for layer in it] for it in passes]
        turns = {it: shares(np.ones(sum(it in own for own in colours))) for it in set(self.word)}
        for own in colours:
            yield from zip(fields, [next(between)], strict=False)
            yield from ((couplings[it], next(turns[it])) for it in own if it < len(couplings))
        yield from zip(fields, between, strict=False)

    def ansatz(self, lattice: Lattice) -> Ansatz:
        visits = (group.visit(angles, 0 * angles) for group, angles in self._visits(lattice))
        circuit = framed(lattice, (gate for it in visits for gate in it))
        counts = np.pad(self.counts, (0, 1)).take(colour_layers(lattice, circuit), mode="clip")
        shape = replace(self.shape, gate="rzz") if self.lean else self.shape
        return shape.lay(circuit, counts * lattice.couples(circuit.pairs))

    def template(self, lattice: Lattice) -> Template:
        """The same as a product formula, with a free factor on each term at each visit."""
        operations, numbers = [], dict[object, int]()
        for visit, (group, angles) in enumerate(self._visits(lattice)):
            strings = {term: lattice.drive.strings[term] for term in group.terms}
            for term in sorted(strings, key=lambda it: len({a for _, a in strings[it]})):
                sites, letters = (
                    tuple(k for k, _ in strings[term]),
                    "".join(a for _, a in strings[term]),
                )
                # Only with one factor for both do XX and YY conserve number.
                hops = self.shape.conserving and "Z" not in letters
                key = visit, sites, len(set(letters)) if hops else letters
                matrix = pauli_matrix(letters)
                weights = [(numbers.setdefault(key, len(numbers)), float(angles[term]))]
                operations.append(Operation(sites, matrix, weights))
        return Template.of(lattice.sites, operations, np.ones(len(numbers)))


def rotations(lattice: Lattice) -> int:
    """The most that the exponential of an edge's couplings takes."""
    if "rotations" not in lattice.memo:
        angles = lattice.drive.parts.sum(axis=0) + 0.1 * lattice.drive.sizes
        angles /= 4 * abs(angles).max(initial=1e-9)
        blocks = [it for group in _groups(lattice)[0] for _, it in group.visit(angles, 0 * angles)]
        counts = decompose(np.reshape(blocks, (-1, 4, 4))).gate_counts("rzz")
        lattice.memo["rotations"] = int(counts.max(initial=1))
    return int(lattice.memo["rotations"])


def lattice_recipes(
    lattice: Lattice, depth: int, gate: str, conserving: bool
) -> list[LatticeRecipe]:
    """Passes in one direction or to and fro, in a few orders of the colours."""
    colours, needed = list(range(len(_groups(lattice)[0]))), rotations(lattice)
    orders = colours, colours[::-1], colours[::2] + colours[1::2], colours[1:] + colours[:1]
    kinds = {3} if gate == "su4" else {max(needed, 1 + (gate == "cz"))}
    if lattice.unitary is not None:  # which may be made of other blocks than its likeness is
        kinds = {1, 2, 3}
    found: dict[LatticeRecipe, None] = {}
    for shape, order in product(block_shapes(depth, gate, conserving), orders):
        layers = sum(map(bool, shape.counts))
        if shape.kind not in kinds or not 0 < len(colours) <= layers:
            continue
        merged, words = shape.kind > 1, [(order * layers)[:layers]]
        if merged and len(colours) > 2:
            # A last pass that is cut short may leave out its end, or its start.
            long, spare = (order + order[-2:0:-1]) * layers, -(layers - 1) % (len(colours) - 1)
            turn = layers + spare - len(colours) + 1
            words += [long[:layers], long[:turn] + long[turn + spare : layers + spare]]
        found |= {LatticeRecipe(shape, tuple(word), merged): None for word in words}
    return list(found)
