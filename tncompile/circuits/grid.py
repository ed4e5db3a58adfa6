"""A square grid, and the smaller ones that it folds to when its middle repeats a cell of 2 × 2."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from tncompile.circuits.circuit import Circuit
from tncompile.hamiltonians.chain import repeat_middle
from tncompile.hamiltonians.ordering import Edge
from tncompile.tensors.matrices import Array, swapped


@dataclass(frozen=True, eq=False)
class Grid:
    """`sites[row, column]` is the site there."""

    sites: Array

    @classmethod
    def in_rows(cls, shape: Sequence[int]) -> Grid:
        return cls(np.arange(shape[0] * shape[1]).reshape(shape))

    @classmethod
    def found(cls, sites: int, edges: Sequence[Edge]) -> Grid | None:
        """The grid that these edges form, from the distances to two of its corners."""
        from scipy.sparse.csgraph import dijkstra

        ends = np.array(edges, int).reshape(-1, 2).T
        corners = np.flatnonzero(np.bincount(ends.ravel(), minlength=sites) == 2)
        if len(corners) != 4:
            return None
        graph = scipy.sparse.csr_array((np.ones(len(edges)), tuple(ends)), (sites, sites))
        distances = dijkstra(graph, directed=False, indices=corners)
        if not np.isfinite(distances).all():
            return None
        beside = np.argsort(distances[0, corners], kind="stable")[1]
        first, second = distances[[0, beside]].astype(int)
        width = first[corners[beside]] + 1
        if sites % width:
            return None
        grid = cls(np.lexsort((first - second, first + second)).reshape(-1, width))
        return grid if set(grid.edges) == set(edges) else None

    @cached_property
    def colours(self) -> list[list[Edge]]:
        """Even and odd edges along the rows, and then down the columns."""
        layers = (
            np.sort([it[:, parity:-1:2].ravel(), it[:, parity + 1 :: 2].ravel()], axis=0)
            for it in (self.sites, self.sites.T)
            for parity in (0, 1)
        )
        return [sorted(zip(*it.tolist(), strict=True)) for it in layers if it.size]

    @property
    def edges(self) -> tuple[Edge, ...]:
        return tuple(sorted(edge for colour in self.colours for edge in colour))

    def smaller(self, rows: int, columns: int) -> Grid:
        """With at most one more row and column than these, so that parities are kept."""
        sizes = zip(self.sites.shape, (rows, columns), strict=True)
        return Grid.in_rows([min(own, wanted + (own - wanted) % 2) for own, wanted in sizes])

    def folded(self, pairs: Array, small: Grid) -> Array:
        """Each pair's image in a smaller grid. It goes where its upper or left site does."""
        places = np.stack(np.divmod(np.argsort(self.sites, axis=None)[pairs], self.sites.shape[1]))
        for axis, (short, long) in enumerate(zip(small.sites.shape, self.sites.shape, strict=True)):
            shifts = repeat_middle(short, long) - np.arange(long)
            places[axis] += shifts[places[axis].min(axis=1, keepdims=True)]
        return np.asarray(small.sites[tuple(places)])

    def unfolded(self, circuit: Circuit, small: Grid, layers: Array) -> Circuit:
        """A circuit on the edges of a smaller grid, repeated over this one, layer by layer."""
        edges = np.array(self.edges)
        images = self.folded(edges, small)
        copies = scipy.sparse.csr_array(
            (np.ones(len(edges)), (np.sort(images) @ [small.sites.size, 1], np.arange(len(edges)))),
            (small.sites.size**2, len(edges)),
        )
        order = np.argsort(layers, kind="stable")
        sources, places = copies[circuit.pairs[order] @ [small.sites.size, 1]].nonzero()
        blocks = _turned(circuit.blocks[order[sources]], images[places])
        return Circuit(self.sites.size, edges[places], blocks)

    def shortened(self, circuit: Circuit, small: Grid) -> Circuit | None:
        """The circuit on a smaller grid, if its middle only repeats a cell."""
        if not set(self.edges).issuperset(map(tuple, circuit.pairs.tolist())):
            return None
        images = self.folded(circuit.pairs, small)
        keys = np.column_stack([circuit.brick_layers, np.sort(images)])
        keys, kept, which = np.unique(keys, True, True, axis=0)
        blocks = _turned(circuit.blocks, images)
        short = Circuit(small.sites.size, keys[:, 1:], blocks[kept])
        alike = abs(short.blocks[which] - blocks).max(initial=0) < 1e-13
        whole = alike and len(self.unfolded(short, small, keys[:, 0]).blocks) == len(blocks)
        return short if whole else None


def _turned(blocks: Array, pairs: Array) -> Array:
    """With the sites exchanged in those blocks whose pair runs downward."""
    return np.where((pairs[:, 0] > pairs[:, 1])[:, None, None], swapped(blocks), blocks)
