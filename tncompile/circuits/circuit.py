"""The one circuit type: ansatz, product formula, start and user's circuit alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from tncompile.hamiltonians.chain import repeat_middle
from tncompile.tensors.matrices import Array, apply_block, dagger, kron, realigned, swapped

IDENTITY = np.eye(2, dtype=complex)


@dataclass(frozen=True)
class Circuit:
    """Two-qubit blocks in time order: `blocks[i]` acts on the sites `pairs[i]`.

    The first site of a pair is the lower one, and the more significant in the 4×4 matrix.
    One-qubit gates are part of the blocks; a block that is a product costs no two-qubit gate.
    """

    sites: int
    pairs: Array
    blocks: Array

    def with_blocks(self, blocks: Array) -> Circuit:
        return replace(self, blocks=blocks)

    def part(self, chosen: Array | slice) -> Circuit:
        return Circuit(self.sites, self.pairs[chosen], self.blocks[chosen])

    def inverse(self) -> Circuit:
        return Circuit(self.sites, self.pairs[::-1], dagger(self.blocks[::-1]))

    @property
    def bonds(self) -> Array:
        """The lower site of each block, which on a chain is its bond."""
        return self.pairs[:, 0]

    @cached_property
    def brick_layers(self) -> Array:
        """Each block's earliest layer. On a chain, layers alternate in parity, and the first block
        sets that of layer 0."""
        pairs, parities = self.pairs.tolist(), 2 if self.is_chain else 1
        free, layers = [0] * self.sites, []
        for first, second in pairs:
            layer = max(free[first], free[second])
            layer += (layer + first + pairs[0][0]) % parities
            free[first] = free[second] = layer + 1
            layers.append(layer)
        return np.array(layers, dtype=int)

    @property
    def layers(self) -> int:
        return int(self.brick_layers.max(initial=-1)) + 1

    @cached_property
    def layer_indices(self) -> list[Array]:
        """The blocks of each layer that has any."""
        order = np.argsort(self.brick_layers, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.brick_layers[order])) + 1)

    @property
    def is_chain(self) -> bool:
        return bool((np.diff(self.pairs) == 1).all())

    @property
    def crossing(self) -> int:
        """The most blocks that lie across one cut of the sites."""
        opened, closed = (np.bincount(it, minlength=self.sites) for it in self.pairs.T)
        return int(np.cumsum(opened - closed).max())

    @property
    def ranks(self) -> Array:
        """Each block's operator rank: 1, 2 or 4."""
        values = np.linalg.svd(realigned(self.blocks), compute_uv=False)
        return np.asarray(2 ** (values[:, 1:3] >= 1e-14).sum(axis=1))

    @property
    def rank(self) -> int:
        return int(self.ranks.max(initial=1))

    def shortened(self, sites: int, period: int) -> Circuit | None:
        """The circuit with its middle cut out, if that only repeats a pattern."""
        image = repeat_middle(sites, self.sites, period)
        pairs = self.pairs + (image - np.arange(self.sites))[self.pairs[:, :1]]
        keys = np.column_stack([self.brick_layers, pairs])
        _, kept, which, counts = np.unique(keys, True, True, True, axis=0)
        alike = np.array_equal(counts, np.bincount(image)[pairs[kept, 0]])
        if (
            alike
            and pairs.max(initial=0) < sites
            and abs(self.blocks[kept][which] - self.blocks).max(initial=0) < 2e-15
        ):
            return Circuit(sites, pairs[kept], self.blocks[kept])
        return None

    def apply(self, columns: Array) -> Array:
        """The circuit times a matrix with 2ⁿ rows, in which site 0 is the most significant."""
        for pair, block in zip(self.pairs.tolist(), self.blocks, strict=True):
            columns = apply_block(block, pair, columns)
        return columns

    def to_dense(self) -> Array:
        return self.apply(np.eye(2**self.sites, dtype=complex))


def chain_circuit(sites: int, bonds: Array, blocks: Array) -> Circuit:
    return Circuit(sites, np.stack([bonds, bonds + 1], axis=1), blocks)


def joined(parts: Sequence[Circuit]) -> Circuit:
    """One circuit after another, with the blocks that meet at the seams merged."""
    gates = (zip(map(tuple, it.pairs.tolist()), it.blocks, strict=True) for it in parts)
    return fuse(parts[0].sites, chain.from_iterable(gates))


def fuse(sites: int, gates: Iterable[tuple[tuple[int, ...], Array]]) -> Circuit:
    """Merge one- and two-qubit gates, given as (sites, matrix) in time order, into few blocks."""
    pairs: list[tuple[int, ...]] = []
    blocks: list[Array] = []
    latest: dict[int, int] = {}  # site: the last block on it
    waiting: dict[int, Array] = {}  # site: its one-qubit gates since that block

    def add(pair: tuple[int, ...], matrix: Array) -> None:
        if pair[0] in waiting or pair[1] in waiting:
            matrix = matrix @ kron(waiting.pop(pair[0], IDENTITY), waiting.pop(pair[1], IDENTITY))
        index = latest.get(pair[0], -1)
        if index == latest.get(pair[1]):
            blocks[index] = matrix @ blocks[index]
        else:
            latest[pair[0]] = latest[pair[1]] = len(blocks)
            pairs.append(pair)
            blocks.append(matrix)

    for where, matrix in gates:
        if len(where) == 1:
            waiting[where[0]] = matrix @ waiting[where[0]] if where[0] in waiting else matrix
        elif where[0] < where[1]:
            add(where, matrix)
        else:
            add(where[::-1], swapped(matrix))
    for site in sorted(waiting, key=lambda site: site in latest):
        if site in waiting and site in latest:
            gate, index = waiting.pop(site), latest[site]
            factors = (gate, IDENTITY) if site == pairs[index][0] else (IDENTITY, gate)
            blocks[index] = kron(*factors) @ blocks[index]
        elif site in waiting:
            bond = min(site, sites - 2)
            add((bond, bond + 1), np.eye(4, dtype=complex))
    # Rounding makes the norms of long products drift, which would read as an error.
    fused = np.array(blocks, complex).reshape(-1, 4, 4)
    fused += fused @ (np.eye(4) - dagger(fused) @ fused) / 2
    return Circuit(sites, np.array(pairs, int).reshape(-1, 2), fused)
