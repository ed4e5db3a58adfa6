"""A user's unitary, as a dense matrix or a quimb MPO."""

import math
from typing import Any

import numpy as np

from tncompile.errors import InputError
from tncompile.hamiltonians.formats.objects import class_names
from tncompile.hamiltonians.pauli_sum import check_size
from tncompile.tensors.matrices import Array, checked_unitary, nearest_unitary, reverse_bits
from tncompile.tensors.mpo import IDENTITY_SITE, Mpo, compress, from_dense, overlap

UNITARY_TOLERANCE = 1e-2  # on the norm of a state after an MPO, which may have been truncated
PROBES = 3


def is_operator(target: object) -> bool:
    names = class_names(target)
    return isinstance(target, np.ndarray) or bool(
        {"qiskit.Operator", "quimb.MatrixProductOperator"} & set(names)
    )


def _from_quimb(given: Any) -> Mpo:
    check_size(given.L)
    if given.cyclic or given.nsites != given.L or given.num_tensors != given.L:
        raise InputError("the MPO must be open, with one tensor for each of its sites")
    tensors, scale = [], 10.0 ** (given.exponent / given.L) / math.sqrt(2)
    for site in range(given.L):
        left, right = (
            [given.bond(site, it)] if 0 <= it < given.L else [] for it in (site - 1, site + 1)
        )
        tensor = given[site].to_dense(left, [given.upper_ind(site)], [given.lower_ind(site)], right)
        if tensor.shape[1:3] != (2, 2) or not np.isfinite(tensor).all():
            raise InputError(f"site {site} of the MPO is not a finite operator on one qubit")
        tensors.append(scale * np.asarray(tensor, complex))
    random = np.random.default_rng(0)
    for _ in range(PROBES):
        vectors = random.normal(size=(len(tensors), 2, 2)).view(complex)
        vectors *= math.sqrt(2) / np.linalg.norm(vectors, axis=1, keepdims=True)
        state = Mpo(tuple((it.mT @ vector).mT for it, vector in zip(tensors, vectors, strict=True)))
        if not abs(abs(overlap(state, state)) ** 0.5 - 1) <= UNITARY_TOLERANCE:
            raise InputError("the MPO is not unitary; give exp(-iHt), or give H as a sum of Paulis")
    return compress(Mpo((*tensors, *[IDENTITY_SITE] * (len(tensors) == 1))), 0)


def load_operator(target: Any) -> tuple[int, Mpo | Array]:
    """The qubits and the unitary. A single qubit is followed by an idle site.

    In a matrix, qubit 0 is the least significant, unless it is quimb's.
    """
    names = class_names(target)
    if "quimb.MatrixProductOperator" in names:
        return target.L, _from_quimb(target)
    matrix = checked_unitary(target, "target").astype(complex)
    if "quimb.qarray" not in names:
        matrix = reverse_bits(reverse_bits(matrix).T).T
    # One Newton step takes a matrix that was rounded to the unitary nearest to it.
    if abs(np.linalg.norm(matrix[:8], axis=1) - 1).max() > 1e-14:
        matrix = 1.5 * matrix - matrix @ (matrix.conj().T @ matrix) / 2
    return len(matrix).bit_length() - 1, np.kron(matrix, np.eye(1 + (len(matrix) == 2)))


def nearest_product(unitary: Mpo | Array) -> Array:
    """One-qubit gates whose product is about as near to the unitary as any."""
    product = (
        compress(unitary, math.inf) if isinstance(unitary, Mpo) else from_dense(unitary, math.inf)
    )
    return nearest_unitary(np.reshape(product.tensors, (-1, 2, 2)))
