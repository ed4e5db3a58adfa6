"""An operator as a tensor network on a graph, built gate by gate.

A site's tensor has a bond to each neighbour, in the neighbours' order, then the output leg and the
input leg. It is scaled so that a unitary has norm one. Bonds are cut by their Schmidt values on
the tree that the graph unrolls to, where a unitary gate changes those of no other bond.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tncompile.errors import TooLargeError
from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.truncation import truncated_svd

Neighbours = Sequence[Sequence[int]]
TOO_ENTANGLED = (
    "the evolution is too entangled for a tensor network on its lattice; shorten the time or the "
    "circuit, or allow a larger error"
)
ROUNDING_WEIGHT = 1e-15  # Gram matrices resolve no less
EARLY_SHARE = 0.1  # of a bond's weight, for each gate: what is cut early might have grown


def neighbours_of(sites: int, edges: Iterable[Sequence[int]]) -> list[list[int]]:
    found = [set[int]() for _ in range(sites)]
    for first, second in edges:
        found[first].add(second)
        found[second].add(first)
    return list(map(sorted, found))


def joint_neighbours(*graphs: Neighbours) -> list[list[int]]:
    return [sorted(set[int]().union(*each)) for each in zip(*graphs, strict=True)]


@dataclass(frozen=True)
class Pepo:
    """`values` are each edge's Schmidt values, and `discarded` the weight that all cuts dropped."""

    neighbours: Neighbours
    tensors: Sequence[Array]
    values: Mapping[tuple[int, int], Array]
    discarded: float

    @property
    def bond_dimension(self) -> int:
        return max((size for it in self.tensors for size in it.shape[:-2]), default=1)

    def least_cost(self, edges: Iterable[tuple[int, int]], rank: float) -> float:
        """About the least f of an operator that has this Schmidt rank on these edges."""
        tails = (self.values[it][int(min(rank, 2**30)) :] for it in edges if it in self.values)
        return -sum(math.log1p(-it @ it) for it in tails)

    def on(self, neighbours: Neighbours) -> list[Array]:
        """The tensors on a graph with more edges, which get bonds of size one."""
        shapes = (
            [it.shape[own.index(site)] if site in own else 1 for site in wider]
            for it, own, wider in zip(self.tensors, self.neighbours, neighbours, strict=True)
        )
        return [it.reshape(*shape, 4) for it, shape in zip(self.tensors, shapes, strict=True)]


class _Growing:
    """Each tensor holds the whole Schmidt values of all its bonds."""

    def __init__(self, neighbours: Neighbours) -> None:
        self.neighbours, self.discarded = neighbours, 0.0
        identity = np.eye(2, dtype=complex) / math.sqrt(2)
        self.tensors = [identity.reshape(*[1] * len(it), 2, 2) for it in neighbours]
        self.values = {(a, b): np.ones(1) for a, it in enumerate(neighbours) for b in it if a < b}

    def _opened(self, site: int, other: int, values: Array) -> tuple[Array, Array]:
        """The tensor as (…, input, output, bond), and an R with its Gram matrix on the last two."""
        tensor, leg = self.tensors[site], self.neighbours[site].index(other)
        rest = [axis for axis in range(tensor.ndim - 2) if axis != leg]
        tensor = np.ascontiguousarray(tensor.transpose(*rest, -1, -2, leg))
        matrix, scale = tensor.reshape(-1, 2 * len(values)), np.tile(values, 2)
        weights, vectors = np.linalg.eigh(dagger(matrix) @ matrix / np.outer(scale, scale))
        factor = np.sqrt(abs(weights))[:, None] * dagger(vectors)
        return tensor, factor.reshape(-1, 2, len(values))

    def _close(self, site: int, other: int, tensor: Array, change: Array) -> None:
        """`change` takes (output, bond) to the new (output, bond)."""
        moved = tensor.reshape(-1, len(change)) @ change
        leg, count = self.neighbours[site].index(other), tensor.ndim - 3
        order = *range(leg), -1, *range(leg, count), -2, -3
        self.tensors[site] = moved.reshape(*tensor.shape[:-1], -1).transpose(order)

    def apply(self, first: int, second: int, block: Array, max_discarded: float) -> None:
        values = self.values[first, second]
        (left, left_factor), (right, right_factor) = (
            self._opened(first, second, values),
            self._opened(second, first, values),
        )
        gate, side = block.reshape(2, 2, 2, 2), 2 * len(values)
        # The gate with each side's factor, from the other side's (output, bond, new output).
        with_right = np.einsum("abij,rje->iearb", gate, right_factor).reshape(2 * side, -1)
        with_left = np.einsum("abij,rie->jebra", gate, left_factor).reshape(2 * side, -1)
        pair = (left_factor * values).reshape(side, side) @ with_right.reshape(side, -1)
        split = truncated_svd(pair.reshape(2 * side, -1), max(max_discarded, ROUNDING_WEIGHT))
        norm = np.linalg.norm(split.values)
        self._close(
            first, second, left, (with_right @ dagger(split.right) / norm).reshape(side, -1)
        )
        self._close(second, first, right, (with_left @ split.left.conj() / norm).reshape(side, -1))
        self.values[first, second] = split.values / norm
        self.discarded += split.discarded

    def finished(self) -> Pepo:
        tensors = []
        for site, (tensor, own) in enumerate(zip(self.tensors, self.neighbours, strict=True)):
            for leg, other in enumerate(own):
                roots = np.sqrt(self.values[min(site, other), max(site, other)])
                tensor = tensor / roots.reshape(-1, *[1] * (tensor.ndim - 1 - leg))
            tensors.append(np.ascontiguousarray(tensor))
        return Pepo(self.neighbours, tensors, self.values, self.discarded)


def from_blocks(sites: int, pairs: Array, blocks: Array, tolerance: float, most: float) -> Pepo:
    """A circuit, to about `tolerance`.

    Raises `TooLargeError` past `most` entries on a site, or past the bond that this allows a site
    with three.
    """
    growing = _Growing(neighbours_of(sites, pairs.tolist()))
    weight = tolerance**2 / max(len(growing.values), 1)
    last = {(first, second): index for index, (first, second) in enumerate(pairs.tolist())}
    for index, ((first, second), block) in enumerate(zip(pairs.tolist(), blocks, strict=True)):
        share = 1 if last[first, second] == index else EARLY_SHARE
        growing.apply(first, second, block, share * weight)
        entries = max(growing.tensors[first].size, growing.tensors[second].size)
        if max(entries, 4 * len(growing.values[first, second]) ** 3) > most:
            raise TooLargeError(TOO_ENTANGLED)
    return growing.finished()
