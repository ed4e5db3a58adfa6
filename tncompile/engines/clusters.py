"""Blocks merged into matrices on a few sites, so that a dense state is passed over less often."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tncompile.tensors.backend import Backend
from tncompile.tensors.matrices import Array

MAX_BLOCKS = 4  # in a cluster: the diamond that four sites cut from a brickwork
LOOKAHEAD = 64  # blocks


class Cluster(NamedTuple):
    """Blocks, by their numbers in time order, and the sites of their product."""

    sites: tuple[int, ...]
    blocks: list[int]


def greedy_clusters(pairs: list[list[int]], width: int) -> list[Cluster]:
    """Each cluster starts at the earliest block left, and takes what fits on `width` sites."""
    clusters, taken = [], set[int]()
    for first in range(len(pairs)):
        if first in taken:
            continue
        sites, barred, blocks = set[int](), set[int](), list[int]()
        for index in range(first, min(first + LOOKAHEAD, len(pairs))):
            if index in taken:
                continue
            if barred.isdisjoint(pairs[index]) and len(sites.union(pairs[index])) <= width:
                sites.update(pairs[index])
                blocks.append(index)
            else:
                barred.update(pairs[index])
            if len(blocks) == MAX_BLOCKS or (len(sites) == width and sites <= barred):
                break
        taken.update(blocks)
        clusters.append(Cluster(tuple(sorted(sites)), blocks))
    return clusters


def row_clusters(pairs: list[list[int]], sites: int) -> list[Cluster]:
    """For a chain: rows of windows on four sites. Each row covers the sites, in their order."""
    waiting = [list[int]() for _ in range(sites)]  # the next block comes last
    for index in reversed(range(len(pairs))):
        for site in pairs[index]:
            waiting[site].append(index)
    clusters, first_edge = [], 4
    while any(waiting):
        for low, high in pairwise([0, *range(first_edge, sites, 4), sites]):
            blocks = list[int]()
            for bond in [*range(low, high - 1)] * MAX_BLOCKS:
                left, right = waiting[bond : bond + 2]
                if left and left[-1:] == right[-1:] and len(blocks) < MAX_BLOCKS:
                    blocks.append(left.pop())
                    right.pop()
            clusters.append(Cluster(tuple(range(low, high)), blocks))
        first_edge = 6 - first_edge
    return clusters


@cache
def _places(width: int, first: int, second: int) -> Array:
    """Where a block's 16 entries lie in a flat matrix on `width` sites, for each idle state."""
    rows = np.moveaxis(np.arange(2**width).reshape((2,) * width), (first, second), (0, 1))
    rows = rows.reshape(4, -1)
    return np.asarray(rows[:, None] * 2**width + rows).reshape(16, -1)


class Layout(NamedTuple):
    """Where the blocks lie in the factors of their clusters, as (slot, cluster, matrix).

    A narrow cluster is padded with idle sites at its end.
    """

    sources: Array  # for each entry of a factor, its place among `entries`
    places: Array  # for each entry of a block, its places in the flat factors

    @staticmethod
    def of(clusters: list[Cluster], pairs: list[list[int]], width: int) -> Layout:
        side, depth = 2**width, max(len(it.blocks) for it in clusters)
        places = np.empty((len(pairs), 16, side // 4), int)
        sources = np.tile(16 * len(pairs) + np.eye(side, dtype=int), (depth, len(clusters), 1, 1))
        for number, (sites, blocks) in enumerate(clusters):
            for slot, block in enumerate(blocks):
                places[block] = _places(width, *map(sites.index, pairs[block]))
                places[block] += (slot * len(clusters) + number) * side**2
        sources.reshape(-1)[places] = np.arange(16 * len(pairs)).reshape(-1, 16, 1)
        return Layout(sources, places)


def entries(blocks: Array) -> Array:
    """The blocks' entries in a row, then a zero and a one."""
    return np.concatenate([blocks.ravel(), [0j, 1]])


class Merger:
    """Multiplies out all clusters at once, and takes derivatives back to their blocks."""

    def __init__(self, backend: Backend, layout: Layout) -> None:
        self._backend, self._side = backend, layout.sources.shape[-1]
        self._sources, self._places = map(backend.put, layout)
        self._corner = backend.put(np.eye(1, 64, dtype=complex).reshape(8, 1, 8))

    def products(self, entries: Array) -> tuple[Array, list[Array]]:
        """The factors, and their products up to each slot."""
        factors = entries[self._sources]
        products = [factors[0]]
        for slot in range(1, len(factors)):
            products.append(self._backend.matmul(factors[slot], products[-1]))
        return factors, products

    def unpadded(self, product: Array, side: int) -> Array:
        stride = self._side // side
        return product if stride == 1 else product[::stride, ::stride].copy()

    def padded(self, derivatives: Array) -> Array:
        """The reverse pass of `unpadded`, for each target."""
        if (stride := self._side // derivatives.shape[-1]) == 1:
            return derivatives
        spread: Array = derivatives[:, :, None, :, None] * self._corner[:stride, :, :stride]
        return spread.reshape(-1, self._side, self._side)

    def derivatives(self, factors: Array, products: list[Array], by_product: Array) -> Array:
        """∂T/∂blocks for each target, from ∂T/∂product as (target, cluster, matrix)."""
        matmul, by_factors = self._backend.matmul, []
        for slot in range(len(factors) - 1, 0, -1):
            by_factors.append(matmul(by_product, products[slot - 1].mT))
            by_product = matmul(factors[slot].mT, by_product)
        stacked = self._backend.xp.stack([by_product, *by_factors[::-1]])
        flat = stacked.swapaxes(0, 1).reshape(len(by_product), -1)
        found: Array = flat.take(self._places, axis=1).sum(axis=-1)
        return found.reshape(len(flat), -1, 4, 4)
