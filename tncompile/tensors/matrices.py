"""Small dense matrices. In a Kronecker product, the first qubit is the most significant."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tncompile.errors import InputError, TooLargeError

Array = NDArray[Any]

MAX_DENSE_QUBITS = 12
PAULIS: Array = np.array(
    [[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]
)
SWAP: Array = np.eye(4)[[0, 2, 1, 3]]
HADAMARD: Array = (PAULIS[1] + PAULIS[3]) / np.sqrt(2)


def kron(first: Array, second: Array) -> Array:
    """The Kronecker product of one-qubit matrices, over any leading axes."""
    product: Array = first[..., :, None, :, None] * second[..., None, :, None, :]
    return product.reshape(*product.shape[:-4], 4, 4)


# Entry 4a + b is PAULIS[a] ⊗ PAULIS[b].
PAULI_PAIRS = kron(PAULIS[:, None], PAULIS[None, :]).reshape(16, 4, 4)


def pauli_matrix(letters: Iterable[str]) -> Array:
    return reduce(np.kron, (PAULIS["IXYZ".index(it)] for it in letters))


def pauli_rows(*labels: str) -> Array:
    """The 16 Pauli coefficients of each label, such as "ZI" or "XY-YX"."""
    rows = np.zeros((len(labels), 16))
    for row, label in zip(rows, labels, strict=True):
        for sign, first, second in re.findall(r"(-?)(\w)(\w)", label):
            row[4 * "IXYZ".index(first) + "IXYZ".index(second)] = -1 if sign else 1
    return rows


def swapped(blocks: Array) -> Array:
    """The same gates with their two qubits listed the other way round."""
    return blocks.reshape(-1, 2, 2, 2, 2).transpose(0, 2, 1, 4, 3).reshape(blocks.shape)


def realigned(blocks: Array) -> Array:
    """Blocks as matrices from (input, output) of the first site to the same of the second."""
    return blocks.reshape(-1, 2, 2, 2, 2).transpose(0, 3, 1, 4, 2).reshape(-1, 4, 4)


def upright(maps: Array) -> Array:
    """The inverse of `realigned`."""
    return maps.reshape(-1, 2, 2, 2, 2).transpose(0, 2, 4, 1, 3).reshape(-1, 4, 4)


def checked_unitary(given: Any, name: str) -> Array:
    matrix = np.asarray(given)
    side = len(matrix) if matrix.ndim == 2 else 0
    if (
        matrix.dtype.kind not in "iufc"
        or side < 2
        or matrix.shape != (2 ** (side.bit_length() - 1),) * 2
    ):
        raise InputError(f"the {name} must be a 2ⁿ × 2ⁿ matrix")
    if side > 2**MAX_DENSE_QUBITS:
        raise TooLargeError(
            f"the {name} is past the limit of {MAX_DENSE_QUBITS} qubits for a matrix"
        )
    probe = np.cos(np.arange(side) ** 2)
    if not np.allclose(dagger(matrix) @ (matrix @ probe), probe, 0, 1e-5):
        raise InputError(f"the {name} is not unitary")
    return matrix


def nearest_unitary(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    return np.asarray(left @ right)


def product_factors(blocks: Array) -> Array:
    """For each block, the two one-qubit gates whose product is nearest to it, phase included."""
    left, _, right = np.linalg.svd(realigned(blocks))
    return nearest_unitary(np.stack([left[:, :, 0], right[:, 0]], axis=1).reshape(-1, 2, 2, 2).mT)


def dagger(matrices: Array) -> Array:
    """The conjugate transpose, over any leading axes."""
    return matrices.conj().swapaxes(-1, -2)


def evolve(hamiltonians: Array, time: float | Array = 1.0) -> Array:
    """exp(−iHt) for Hermitian H, over any leading axes. `time` broadcasts against them."""
    energies, states = np.linalg.eigh(hamiltonians)
    phases = np.exp(-1j * np.asarray(time)[..., None] * energies)
    result: Array = (states * phases[..., None, :]) @ dagger(states)
    return result


def from_pauli_pairs(coefficients: Array) -> Array:
    """Σ c·P over the 16 Pauli pairs, which the last axis lists."""
    matrices: Array = coefficients @ PAULI_PAIRS.reshape(16, 16)
    return matrices.reshape(*coefficients.shape[:-1], 4, 4)


def pauli_traces(matrices: Array) -> Array:
    """Tr(P·M) for the 16 Pauli pairs, along a last axis that replaces the matrix."""
    traces: Array = matrices.reshape(-1, 16) @ PAULI_PAIRS.conj().reshape(16, 16).T
    return traces.reshape(*matrices.shape[:-2], 16)


def transfer_matrices(blocks: Array) -> Array:
    """R[a, b] = Tr(Pₐ·G·P_b·G†)/4 for each block G."""
    doubled = blocks[:, :, None, :, None] * blocks.conj()[:, None, :, None, :]
    paulis = PAULI_PAIRS.reshape(16, 16)
    return np.ascontiguousarray((paulis.conj() @ doubled.reshape(-1, 16, 16) @ paulis.T).real / 4)


def apply_gate(gate: Array, bond: int, operator: Array) -> Array:
    """Multiply a dense operator from the left by a gate on sites `bond` and `bond + 1`."""
    result: Array = gate @ operator.reshape(2**bond, 4, -1)
    return result.reshape(operator.shape)


def pair_first(states: Array, pair: Sequence[int]) -> Array:
    """Rows of dense states as (row, the two sites of `pair`, all other sites)."""
    legs = states.reshape(len(states), 2 ** pair[0], 2, 2 ** (pair[1] - pair[0] - 1), 2, -1)
    return legs.transpose(0, 2, 4, 1, 3, 5).reshape(len(states), 4, -1)


def pair_back(states: Array, pair: Sequence[int]) -> Array:
    """The inverse of `pair_first`."""
    legs = states.reshape(len(states), 2, 2, 2 ** pair[0], 2 ** (pair[1] - pair[0] - 1), -1)
    return legs.transpose(0, 3, 1, 4, 2, 5).reshape(len(states), -1)


def apply_block(block: Array, pair: Sequence[int], columns: Array) -> Array:
    """Multiply a matrix from the left by a gate on any two sites."""
    # Many products with a few columns each take longer than moving the legs does.
    if pair[1] == pair[0] + 1 and columns.size >> pair[0] >= 128:
        return apply_gate(block, pair[0], columns)
    return pair_back(block @ pair_first(columns[None], pair), pair).reshape(columns.shape)


def reverse_bits(vectors: Array) -> Array:
    """Dense states, along the last axis, with their qubits in the opposite order."""
    order = np.arange(vectors.shape[-1]).reshape((2,) * (vectors.shape[-1].bit_length() - 1))
    return vectors[..., order.T.ravel()]


def sum_over_bonds(terms: Array) -> Array:
    """The dense sum of 4×4 terms, with term k on the sites k and k + 1."""
    identity = np.eye(2 ** (len(terms) + 1), dtype=complex)
    return np.asarray(sum(apply_gate(term, bond, identity) for bond, term in enumerate(terms)))
