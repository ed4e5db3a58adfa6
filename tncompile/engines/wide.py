"""The exact overlap of a shallow circuit whose blocks join any two sites.

The contraction runs along the sites. At each, it takes in the blocks that start there and then
the target's tensor. The boundary has a leg for the target's bond, and one for each segment of a
wire between a block that is in and one that is not.
"""

import math
from typing import NamedTuple

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.backend import Backend, backend_for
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


def _inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


class _Half:
    """The moves from one end to the middle, site by site, and the legs that they leave open."""

    def __init__(
        self, backend: Backend, start: Leg, tensors: list[list[tuple[int | None, Array, list[Leg]]]]
    ) -> None:
        self._matmul, self._one = backend.matmul, backend.put(np.ones(1, complex))
        self.legs, self._sites = [start], list[list[_Move]]()
        for site in tensors:
            self._sites.append([])
            for block, tensor, legs in site:
                shared = [leg for leg in self.legs if leg in legs]
                kept, new = ([leg for leg in it if leg not in shared] for it in (self.legs, legs))
                orders = [*map(self.legs.index, kept + shared)], [*map(legs.index, shared + new)]
                self._sites[-1].append(_Move(block, tensor, *orders, len(shared)))
                self.legs = kept + new

    def _cross(
        self, boundary: Array, moves: list[_Move], blocks: Array, tape: list[tuple[Array, Array]]
    ) -> Array:
        for move in moves:
            tensor = move.tensor if move.block is None else blocks[move.block].reshape(2, 2, 2, 2)
            boundary, tensor = (
                boundary.transpose(move.boundary_order),
                tensor.transpose(move.tensor_order),
            )
            inner = math.prod(tensor.shape[: move.shared])
            shape = boundary.shape[: boundary.ndim - move.shared] + tensor.shape[move.shared :]
            tape.append((boundary.reshape(-1, inner), tensor.reshape(inner, -1)))
            boundary = self._matmul(*tape[-1]).reshape(shape)
        return boundary

    def inward(self, blocks: Array) -> list[Array]:
        """The boundary before each site, and after the last."""
        boundaries = [self._one]
        for moves in self._sites:
            boundaries.append(self._cross(boundaries[-1], moves, blocks, []))
        return boundaries

    def outward(self, boundaries: list[Array], cotangent: Array, blocks: Array) -> dict[int, Array]:
        """The derivatives by block. Each site is redone, so that only its boundary was kept."""
        found = {}
        for boundary, moves in zip(boundaries[-2::-1], self._sites[::-1], strict=True):
            self._cross(boundary, moves[:-1], blocks, tape := list[tuple[Array, Array]]())
            for move in reversed(moves):
                tensor = move.tensor.transpose(move.tensor_order)
                shared, new = tensor.shape[: move.shared], tensor.ndim - move.shared
                flat = cotangent.reshape(-1, tensor.size // math.prod(shared))
                if move.block is None:
                    matrix = tensor.reshape(math.prod(shared), -1)
                else:
                    before, matrix = tape.pop()
                    derivative = self._matmul(before.T, flat).reshape(tensor.shape)
                    found[move.block] = derivative.transpose(_inverse(move.tensor_order))
                shape = cotangent.shape[: cotangent.ndim - new] + shared
                cotangent = self._matmul(flat, matrix.T).reshape(shape)
                cotangent = cotangent.transpose(_inverse(move.boundary_order))
        return found


class WideEngine:
    """Linear in the sites, and exponential in the blocks that cross a cut."""

    def __init__(self, target: Mpo, wiring: Circuit) -> None:
        sites, middle, block = target.sites, target.sites // 2, np.empty((2, 2, 2, 2))
        backend = backend_for(self.cost(sites, target.bond_dimension, wiring.crossing)[0])
        self._backend = backend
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
            tensors[site].append((None, backend.put(tensor), [(site, -1), *wire, (site + 1, -1)]))
        self._left, self._right = (
            _Half(backend, (0, -1), tensors[:middle]),
            _Half(backend, (sites, -1), tensors[middle:][::-1]),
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
        ends = left[-1].reshape(1, -1), right[-1].transpose(self._matching).reshape(-1, 1)
        return left, right, self._backend.matmul(*ends).ravel()

    def _there(self, blocks: Array) -> list[Array]:
        return [self._inward(blocks)[2]]

    def _there_and_back(self, blocks: Array) -> list[Array]:
        left, right, overlaps = self._inward(blocks)
        first, second = side_by_side(
            lambda: self._left.outward(left, right[-1].transpose(self._matching), blocks),
            lambda: self._right.outward(
                right, left[-1].transpose(_inverse(self._matching)), blocks
            ),
            self._threaded,
        )
        found = first | second
        return [
            overlaps,
            self._backend.xp.stack([found[it] for it in sorted(found)]) if found else blocks,
        ]

    def overlaps(self, blocks: Array) -> Array:
        return self._backend.run(self._there, blocks)[0]

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        overlaps, found = self._backend.run(self._there_and_back, blocks)
        return overlaps, found.reshape(1, -1, 4, 4)
