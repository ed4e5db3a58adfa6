"""A circuit together with the directions in which a fit may move it."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from tncompile.circuits.circuit import Circuit, chain_circuit
from tncompile.hamiltonians.chain import repeat_middle
from tncompile.tensors.matrices import Array, evolve, from_pauli_pairs, transfer_matrices

PAULI_GENERATORS = np.eye(16)[1:]
ONE_QUBIT = np.array([(pair < 4) or (pair % 4 == 0) for pair in range(1, 16)])


@dataclass(frozen=True)
class Ansatz:
    """A brickwork whose blocks are products of factors, the first of which acts first.

    `factors[j][i]` is factor j of block i. It moves as F → exp(−i·Σθₚ·Aₚ)·F, where
    `directions[j][i, p]` holds the 16 Pauli coefficients of Aₚ; a zero row pins a parameter.
    Parameters are listed block by block. Blocks are listed layer by layer.
    """

    sites: int
    bonds: Array
    factors: tuple[Array, ...]
    directions: tuple[Array, ...]

    @cached_property
    def circuit(self) -> Circuit:
        blocks = reduce(lambda product, factor: factor @ product, self.factors)
        return chain_circuit(self.sites, self.bonds, blocks)

    @cached_property
    def generators(self) -> Array:
        """Pauli coefficients of each A with ∂G/∂θ = −iA·G, as (block G, parameter θ, 16)."""
        carried = self.directions[0]
        for factor, own in zip(self.factors[1:], self.directions[1:], strict=True):
            moved = carried @ transfer_matrices(factor).swapaxes(1, 2)
            carried = np.concatenate([moved, own], axis=1)
        return carried

    def moved(self, step: Array) -> "Ansatz":
        edges = np.cumsum([own.shape[1] for own in self.directions])[:-1]
        parts = np.split(step.reshape(len(self.bonds), 1, -1), edges, axis=2)
        factors = tuple(
            evolve(from_pauli_pairs((part @ own)[:, 0])) @ factor
            for part, own, factor in zip(parts, self.directions, self.factors, strict=True)
        )
        return replace(self, factors=factors)

    def _take(self, sites: int, bonds: Array, blocks: Array) -> "Ansatz":
        factors = tuple(factor[blocks] for factor in self.factors)
        return Ansatz(sites, bonds, factors, tuple(own[blocks] for own in self.directions))

    def stretched(self, sites: int) -> "Ansatz":
        """The same on a longer chain, with the blocks of the two middle bonds repeated."""
        grid = np.full((self.circuit.layers, self.sites - 1), -1)
        grid[self.circuit.brick_layers, self.bonds] = np.arange(len(self.bonds))
        grid = grid[:, repeat_middle(self.sites, sites)[:-1]]
        return self._take(sites, np.nonzero(grid >= 0)[1], grid[grid >= 0])


def free_blocks(circuit: Circuit, coupled: Array) -> Ansatz:
    """Any two-qubit gate on the `coupled` bonds, and any one-qubit gates on the others."""
    free = coupled[circuit.bonds, None] | ONE_QUBIT
    directions = free[:, :, None] * PAULI_GENERATORS
    return Ansatz(circuit.sites, circuit.bonds, (circuit.blocks,), (directions,))
