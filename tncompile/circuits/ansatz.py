"""A circuit together with the directions in which a fit may move it."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import scipy.sparse

from tncompile.circuits.circuit import Circuit
from tncompile.hamiltonians.chain import repeat_middle
from tncompile.tensors.matrices import Array, evolve, from_pauli_pairs, transfer_matrices

FREE_BONDS = 1  # at each end of a tied chain


def copying(sources: Array) -> Any:
    """The sparse matrix that takes x to x[sources]."""
    return scipy.sparse.csr_array((np.ones(len(sources)), (np.arange(len(sources)), sources)))


@dataclass(frozen=True)
class Ansatz:
    """A circuit whose blocks are products of factors, the first of which acts first.

    `factors[j][i]` is factor j of block i. It moves as F → exp(−i·Σθₚ·Aₚ)·F, where
    `directions[j][i, p]` holds the 16 Pauli coefficients of Aₚ; a zero row is no parameter.
    Parameters are listed block by block. Blocks are listed layer by layer.
    However it moves, no block gets an operator rank above `rank`.
    With `ties`, block i stays a copy of block `ties[i]`, and has no parameters of its own.
    """

    sites: int
    pairs: Array
    factors: tuple[Array, ...]
    directions: tuple[Array, ...]
    rank: int = 4
    ties: Array | None = None

    @cached_property
    def circuit(self) -> Circuit:
        blocks = reduce(lambda product, factor: factor @ product, self.factors)
        return Circuit(self.sites, self.pairs, blocks)

    @cached_property
    def _free(self) -> Array:
        return np.concatenate([own.any(axis=2) for own in self.directions], axis=1)

    @property
    def owners(self) -> Array:
        """The block of each parameter."""
        return np.nonzero(self._free)[0]

    @cached_property
    def generators(self) -> Array:
        """For each parameter θ, the 16 Pauli coefficients of A, where ∂G/∂θ = −iA·G."""
        carried = self.directions[0]
        for factor, own in zip(self.factors[1:], self.directions[1:], strict=True):
            moved = carried @ transfer_matrices(factor).swapaxes(1, 2)
            carried = np.concatenate([moved, own], axis=1)
        return np.asarray(carried[self._free])

    @cached_property
    def sharing(self) -> Any:
        """With ties, the sparse map from the parameters to those that each block would have."""
        if self.ties is None:
            return None
        numbers = np.arange(self._free.size).reshape(self._free.shape)[self.ties][self._free]
        return copying(np.unique(numbers, return_inverse=True)[1])

    def tied(self) -> Ansatz:
        """The same with one block for all of a layer, except near the chain's ends."""
        bonds = self.circuit.bonds
        bulk = np.flatnonzero((bonds >= FREE_BONDS) & (bonds < self.sites - 1 - FREE_BONDS))
        ties, layers = np.arange(len(bonds)), self.circuit.brick_layers[bulk]
        ties[bulk] = bulk[
            (np.searchsorted(layers, layers) + np.searchsorted(layers, layers, "right")) // 2
        ]
        return self.with_ties(ties)

    def with_ties(self, ties: Array) -> Ansatz:
        factors, directions = (
            tuple(it[ties] for it in each) for each in (self.factors, self.directions)
        )
        return replace(self, factors=factors, directions=directions, ties=ties)

    def moved(self, step: Array) -> Ansatz:
        angles = np.zeros(self._free.shape)
        angles[self._free] = step if self.ties is None else self.sharing @ step
        edges = np.cumsum([own.shape[1] for own in self.directions])[:-1]
        factors = tuple(factor.copy() for factor in self.factors)
        parts = np.split(angles, edges, axis=1)
        for part, own, factor in zip(parts, self.directions, factors, strict=True):
            rows = part.any(axis=1)
            factor[rows] = evolve(from_pauli_pairs((part[:, None] @ own)[rows, 0])) @ factor[rows]
        return replace(self, factors=factors)

    def stretched(self, sites: int, period: int, tied: bool = False) -> Ansatz:
        """The same on more sites, with the blocks that start on the middle ones repeated.

        With `tied`, the repeats stay copies of each other.
        """
        image = repeat_middle(self.sites, sites, period)
        blocks, firsts = np.nonzero(self.pairs[:, :1] == image)
        pairs = self.pairs[blocks] + (firsts - image[firsts])[:, None]
        factors = tuple(factor[blocks] for factor in self.factors)
        directions = tuple(own[blocks] for own in self.directions)
        sources = blocks if self.ties is None else self.ties[blocks]
        _, first, which = np.unique(sources, return_index=True, return_inverse=True)
        return Ansatz(sites, pairs, factors, directions, self.rank, first[which] if tied else None)


def ends_wires(sites: int, pairs: Array) -> Array:
    """For each block and each of its two sites, whether no later block acts there."""
    blocks, last = np.arange(len(pairs))[:, None], np.zeros(sites, int)
    np.maximum.at(last, pairs, blocks)
    return np.asarray(last[pairs] == blocks)
