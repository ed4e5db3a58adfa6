"""The overlap of a circuit with a target on any sparse graph, at a cost linear in the sites.

Each block is cut into a sum of products, and all the halves on one site are multiplied into one
tensor. That leaves two networks on the graph, which belief propagation contracts.
"""

import math
from collections.abc import Sequence

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.beliefs import Beliefs
from tncompile.engines.pepo_overlap import log_overlap
from tncompile.hamiltonians.ordering import Edge
from tncompile.tensors.matrices import Array, dagger, nearest_unitary, realigned, upright
from tncompile.tensors.pepo import Neighbours, Pepo, joint_neighbours, neighbours_of

SWEEPS = 5  # usual, for a gradient
CALL_WORK = 3e5  # multiply-adds that take as long as a site's share of the calls


def _site_bonds(neighbours: Neighbours, wiring: Circuit, ranks: Array) -> list[tuple[int, ...]]:
    bonds = [[1] * len(it) for it in neighbours]
    for (first, second), rank in zip(wiring.pairs.tolist(), ranks.tolist(), strict=True):
        bonds[first][neighbours[first].index(second)] *= rank
        bonds[second][neighbours[second].index(first)] *= rank
    return list(map(tuple, bonds))


def _padded(tensors: Sequence[Array], bond: int) -> list[Array]:
    """With bonds of one size, so that sites can share batches."""
    return [
        np.pad(it, [*((0, bond - size) for size in it.shape[:-1]), (0, 0)]) if it.ndim > 1 else it
        for it in tensors
    ]


class LatticeEngine:
    """For blocks that keep their operator `ranks`. Loops are left out of the overlap."""

    def __init__(self, target: Pepo, wiring: Circuit, ranks: Array, tolerance: float) -> None:
        own = neighbours_of(wiring.sites, wiring.pairs.tolist())
        neighbours = joint_neighbours(target.neighbours, own)
        # Half 2i + s is that of block i on its site s.
        halves = [list[int]() for _ in neighbours]
        for half, site in enumerate(wiring.pairs.ravel().tolist()):
            halves[site].append(half)
        partners = wiring.pairs[:, ::-1].ravel()
        histories = [
            tuple((it.index(partners[half]), int(ranks[half // 2])) for half in own)
            for it, own in zip(neighbours, halves, strict=True)
        ]
        bras = _padded(target.on(neighbours), target.bond_dimension)
        self._beliefs = Beliefs(neighbours, bras, _site_bonds(neighbours, wiring, ranks), histories)
        self._plans = []
        for batch in self._beliefs.batches:
            legs, sizes = np.array(histories[batch.sites[0]], int).reshape(-1, 2).T
            order = (0, len(legs) + 2, 1, *(2 + np.argsort(legs, kind="stable")))
            self._plans.append((np.array([halves[it] for it in batch.sites], int), sizes, order))
        self._chosen = {int(rank): np.flatnonzero(ranks == rank) for rank in np.unique(ranks)}
        self._bases: dict[int, Array] = {}
        self._log_norm, self._tolerance = log_overlap(target, target).value.real / 2, tolerance

    @staticmethod
    def cost(
        sites: int, colours: Sequence[Sequence[Edge]], bonds: Sequence[float], bond_dimension: float
    ) -> tuple[float, float]:
        """Multiply-adds and bytes for one call of `environments`, given each colour's bond."""
        degrees, kets = np.zeros(sites), np.ones(sites)
        for colour, bond in zip(colours, bonds, strict=True):
            degrees[np.ravel(colour)] += 1
            kets[np.ravel(colour)] *= bond
        entries = 4 * np.maximum(kets, bond_dimension**degrees)
        work = CALL_WORK * sites + SWEEPS * (entries @ degrees) * (2 * bond_dimension + 16)
        return float(work), float(16 * 6 * entries.sum())

    def _split(self, blocks: Array) -> Array:
        """The halves, as (half, term, input and output). The first of a block is orthonormal."""
        maps, halves = realigned(blocks), np.zeros((len(blocks), 2, 4, 4), complex)
        for rank, chosen in self._chosen.items():
            basis = np.linalg.svd(maps[chosen])[0][:, :, :rank]
            if (
                rank in self._bases
            ):  # the messages stay good if the basis turns no more than it must
                basis = basis @ nearest_unitary(dagger(basis) @ self._bases[rank])
            self._bases[rank] = basis
            halves[chosen, 0, :rank], halves[chosen, 1, :rank] = (
                basis.mT,
                dagger(basis) @ maps[chosen],
            )
        return halves.reshape(-1, 4, 4)

    def _contract(self, halves: Array) -> tuple[complex, list[Array], list[list[Array]]]:
        """T, ∂ log T/∂kets, and for each batch its products and factors in turn."""
        kets, tapes = [], []
        for numbers, sizes, order in self._plans:
            count, tape = len(numbers), []
            product = np.tile(np.eye(2, dtype=complex) / math.sqrt(2), (count, 1, 1))
            for own, size in zip(numbers.T, sizes, strict=True):
                factor = halves[own, :size].reshape(count, size, 2, 2).swapaxes(1, 2)
                tape += [product, factor.reshape(count, 2, -1)]
                product = (product @ tape[-1]).reshape(count, -1, 2)
            kets.append(np.ascontiguousarray(product.reshape(count, 2, *sizes, 2).transpose(order)))
            tapes.append(tape)
        self._beliefs.settle(kets, self._tolerance)
        log, slopes = self._beliefs.log_overlap(kets)
        if not log.real - self._log_norm < 0.01:  # messages that were led astray by a wild step
            self._beliefs.forget()
            log = complex(-math.inf)
        return complex(np.exp(log - self._log_norm)), slopes, tapes

    def overlaps(self, blocks: Array) -> Array:
        return np.array([self._contract(self._split(blocks))[0]])

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        halves = self._split(blocks)
        overlap, slopes, tapes = self._contract(halves)
        by_halves = np.zeros_like(halves)
        for (numbers, sizes, order), slope, tape in zip(self._plans, slopes, tapes, strict=True):
            count = len(numbers)
            shape = np.array([count, 2, *sizes, 2])[list(order)]
            slope = slope.reshape(shape).transpose(np.argsort(order))
            for own, size in zip(numbers.T[::-1], sizes[::-1], strict=True):
                factor, product, slope = tape.pop(), tape.pop(), slope.reshape(count, -1, 2 * size)
                by_factor = (product.mT @ slope).reshape(count, 2, size, 2)
                by_halves[own, :size] = by_factor.swapaxes(1, 2).reshape(count, size, 4)
                slope = slope @ factor.mT
        # With G = A·B, the halves give ∂T/∂G on the columns of A and on the rows of B.
        lefts, rights = halves[::2].mT, halves[1::2]
        on_rows = by_halves[::2].mT @ np.linalg.pinv(rights.mT, rtol=1e-12)
        maps = on_rows + lefts.conj() @ (by_halves[1::2] - lefts.mT @ on_rows)
        return np.array([overlap]), overlap * upright(maps)[None]
