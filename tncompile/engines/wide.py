"""The exact overlap of a shallow circuit whose blocks join any two sites.

The contraction runs along the sites. At each, it takes in the blocks that start there and then
the target's tensor. The boundary has a leg for the target's bond, and one for each segment of a
wire between a block that is in and one that is not.
"""

from typing import NamedTuple

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.machine import side_by_side
from tncompile.tensors.matrices import Array
from tncompile.tensors.mpo import Mpo

Leg = tuple[int, int]  # a site and a segment of its wire, or -1 for the bond before it


class _Move(NamedTuple):
    """Take in one tensor. Each order is that of the legs before a product of matrices."""

    block: int | None
    tensor: Array
    boundary_order: list[int]
    tensor_order: list[int]
    shared: int


class _Half:
    """The moves from one end to the middle, site by site, and the legs that they leave open."""

    def __init__(
        self, start: Leg, tensors: list[list[tuple[int | None, Array, list[Leg]]]]
    ) -> None:
        self.legs, self._sites = [start], list[list[_Move]]()
        for site in tensors:
            self._sites.append([])
            for block, tensor, legs in site:
                shared = [leg for leg in self.legs if leg in legs]
                kept, new = ([leg for leg in it if leg not in shared] for it in (self.legs, legs))
                orders = [*map(self.legs.index, kept + shared)], [*map(legs.index, shared + new)]
                self._sites[-1].append(_Move(block, tensor, *orders, len(shared)))
                self.legs = kept + new

    @staticmethod
    def _cross(
        boundary: Array, moves: list[_Move], blocks: Array, tape: list[tuple[Array, Array]]
    ) -> Array:
        for move in moves:
            tensor = move.tensor if move.block is None else blocks[move.block].reshape(2, 2, 2, 2)
            boundary, tensor = (
                boundary.transpose(move.boundary_order),
                tensor.transpose(move.tensor_order),
            )
            tape.append((boundary := np.ascontiguousarray(boundary), tensor))
            inner = np.prod(tensor.shape[: move.shared], dtype=int)
            shape = boundary.shape[: boundary.ndim - move.shared] + tensor.shape[move.shared :]
            boundary = (boundary.reshape(-1, inner) @ tensor.reshape(inner, -1)).reshape(shape)
        return boundary

    def inward(self, blocks: Array) -> list[Array]:
        """The boundary before each site, and after the last."""
        boundaries = [np.ones(1, complex)]
        for moves in self._sites:
            boundaries.append(self._cross(boundaries[-1], moves, blocks, []))
        return boundaries

    def outward(
        self, boundaries: list[Array], cotangent: Array, blocks: Array, found: Array
    ) -> None:
        """Fill in the derivatives, redoing each site so that only its boundary had to be kept."""
        for boundary, moves in zip(boundaries[-2::-1], self._sites[::-1], strict=True):
            self._cross(boundary, moves[:-1], blocks, tape := list[tuple[Array, Array]]())
            for move in reversed(moves):
                tensor = move.tensor.transpose(move.tensor_order)
                if move is not moves[-1]:
                    before, tensor = tape.pop()
                inner = np.prod(tensor.shape[: move.shared], dtype=int)
                shape = (
                    cotangent.shape[: cotangent.ndim - tensor.ndim + move.shared]
                    + tensor.shape[: move.shared]
                )
                flat = cotangent.reshape(-1, tensor.size // inner)
                if move.block is not None:
                    derivative = (before.reshape(-1, inner).T @ flat).reshape(tensor.shape)
                    found[move.block] = derivative.transpose(np.argsort(move.tensor_order)).reshape(
                        4, 4
                    )
                cotangent = (flat @ tensor.reshape(inner, -1).T).reshape(shape)
                cotangent = cotangent.transpose(np.argsort(move.boundary_order))


class WideEngine:
    """Linear in the sites, and exponential in the blocks that cross a cut."""

    def __init__(self, target: Mpo, wiring: Circuit) -> None:
        sites, middle, block = target.sites, target.sites // 2, np.empty((2, 2, 2, 2))
        segments = [0] * sites
        tensors: list[list[tuple[int | None, Array, list[Leg]]]] = [[] for _ in range(sites)]
        for index, pair in enumerate(wiring.pairs.tolist()):
            legs = [(site, segments[site] + later) for later in (1, 0) for site in pair]
            tensors[pair[pair[0] >= middle]].append((index, block, legs))
            for site in pair:
                segments[site] += 1
        for site, tensor in enumerate(target.tensors):
            tensor, wire = tensor.conj() / np.sqrt(2), [(site, segments[site]), (site, 0)]
            if not segments[site]:
                tensor, wire = tensor.trace(axis1=1, axis2=2), []
            tensors[site].append((None, tensor, [(site, -1), *wire, (site + 1, -1)]))
        self._left, self._right = (
            _Half((0, -1), tensors[:middle]),
            _Half((sites, -1), tensors[middle:][::-1]),
        )
        self._matching = [*map(self._right.legs.index, self._left.legs)]
        self._threaded = target.bond_dimension * 4**wiring.crossing > 2e4

    @staticmethod
    def cost(sites: int, bond_dimension: float, crossing: float) -> tuple[float, float]:
        """Multiply-adds and bytes for one call of `environments`."""
        entries = bond_dimension * 4.0 ** min(crossing, 100)
        work = entries * (6 * bond_dimension + 150 * crossing) + 2e5 * (crossing + 1)
        return work * sites, 16 * entries * (sites + 16 * crossing + 16)

    def _inward(self, blocks: Array) -> tuple[list[Array], list[Array], Array]:
        left, right = side_by_side(
            lambda: self._left.inward(blocks), lambda: self._right.inward(blocks), self._threaded
        )
        return left, right, np.array([(left[-1] * right[-1].transpose(self._matching)).sum()])

    def overlaps(self, blocks: Array) -> Array:
        return self._inward(blocks)[2]

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        (left, right, overlaps), found = self._inward(blocks), np.empty_like(blocks)
        side_by_side(
            lambda: self._left.outward(left, right[-1].transpose(self._matching), blocks, found),
            lambda: self._right.outward(
                right, left[-1].transpose(np.argsort(self._matching)), blocks, found
            ),
            self._threaded,
        )
        return overlaps, found[None]
