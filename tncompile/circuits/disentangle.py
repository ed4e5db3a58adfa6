"""Circuits that prepare a matrix product state, from layers of blocks that disentangle it."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from tncompile.circuits.circuit import Circuit, chain_circuit
from tncompile.tensors.evolving import Evolving
from tncompile.tensors.matrices import Array, dagger, kron, nearest_unitary
from tncompile.tensors.mpo import compress
from tncompile.tensors.mps import Mps

ITERATIONS, CONVERGED = 200, 1e-12
NUDGE = 0.05  # the identity is often a stationary point


def from_zeros(product: Mps) -> Array:
    """One-qubit gates that make a product state of all zeros."""
    upper, lower = np.reshape(product.tensors, (-1, 2)).T
    gates = np.moveaxis(np.array([[upper, -lower.conj()], [lower, upper.conj()]]), 2, 0)
    return np.asarray(gates / np.hypot(abs(upper), abs(lower))[:, None, None])


def _disentangler(pair: Array, random: np.random.Generator) -> Array:
    """The block that raises the purity across a pair's bond most. `pair` is (left, 4, right)."""
    block = nearest_unitary(np.eye(4) + NUDGE * random.normal(size=(4, 8)).view(complex))
    last = 0.0
    for _ in range(ITERATIONS):
        matrix = (block @ pair).reshape(2 * len(pair), -1)
        cubed = matrix @ dagger(matrix) @ matrix
        if (purity := np.vdot(matrix, cubed).real) < last + CONVERGED:
            break
        pull = (cubed.reshape(pair.shape) @ dagger(pair)).sum(axis=0)
        block, last = nearest_unitary(pull + 1e-9 * block), purity
    return block


def preparations(state: Mps, tolerance: float, random: np.random.Generator) -> Iterator[Circuit]:
    """Brickworks of 2, 3, … layers that take all zeros ever nearer to the state."""
    rest, layers = Evolving(compress(state, tolerance)), list[tuple[Array, Array]]()
    for layer in count():
        bonds = np.arange(layer % 2, state.sites - 1, 2)
        blocks = np.empty((len(bonds), 4, 4), complex)
        for block, bond in zip(blocks, bonds.tolist(), strict=True):
            left, right = rest.tensors[bond : bond + 2]
            pair = rest.values[bond][:, None, None] * np.tensordot(left, right, 1).reshape(
                len(left), 4, -1
            )
            block[:] = _disentangler(pair, random)
        rest.apply_layer(bonds, blocks, tolerance)
        layers.insert(0, (bonds, dagger(blocks)))
        if layer:
            circuit = chain_circuit(state.sites, *map(np.concatenate, zip(*layers, strict=True)))
            gates = from_zeros(compress(rest.mpo(), np.inf))
            for block, pair in zip(circuit.blocks, circuit.pairs, strict=True):
                block[:] = block @ kron(*gates[pair])
                gates[pair] = np.eye(2)
            yield circuit
