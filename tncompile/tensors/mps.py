"""Matrix product states. They are `Mpo`s whose input legs have size one."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tncompile.tensors.matrices import Array
from tncompile.tensors.mpo import Mpo, absorb_pair, compress, left_canonical, mirrored, overlap

Mps = Mpo


def product_state(qubits: Array) -> Mps:
    """From a row of two amplitudes for each site."""
    return Mpo(tuple(qubits.astype(complex).reshape(-1, 1, 2, 1, 1)))


def ket_bra(ket: Mps, bra: Mps) -> Mpo:
    """2ⁿ·|ket⟩⟨bra|. As a target U, it makes Tr(U†V)/2ⁿ equal to ⟨ket|V|bra⟩."""
    return Mpo(
        tuple(
            math.sqrt(2) * np.kron(first, second.conj().swapaxes(1, 2))
            for first, second in zip(ket.tensors, bra.tensors, strict=True)
        )
    )


def _boundaries(bra: Sequence[Array], ket: Sequence[Array]) -> Iterator[Array]:
    """The overlap of everything before each site, as (bra's bond, ket's bond)."""
    boundary: Array = np.ones((1, 1), complex)
    for a, b in zip(bra, ket, strict=True):
        yield boundary
        boundary = absorb_pair(boundary, a, b)


def _merged(tensors: Sequence[Array]) -> Array:
    """Consecutive tensors as one matrix, from the left bond to (sites, right bond)."""
    merged = tensors[0]
    for tensor in tensors[1:]:
        merged = merged.reshape(-1, len(tensor)) @ tensor.reshape(len(tensor), -1)
    return merged.reshape(len(tensors[0]), -1)


def transitions(bra: Mps, ket: Mps, starts: Sequence[int], width: int) -> Array:
    """⟨bra|·|o⟩⟨p|·|ket⟩ as a matrix in (o, p), on `width` sites from each start."""
    lefts = list(_boundaries(bra.tensors, ket.tensors))
    rights = list(_boundaries(mirrored(bra.tensors), mirrored(ket.tensors)))[::-1]
    result = np.empty((len(starts), 2**width, 2**width), complex)
    for matrix, start in zip(result, starts, strict=True):
        left, right = lefts[start], rights[start + width - 1]
        a, b = (_merged(state.tensors[start : start + width]) for state in (bra, ket))
        carried = ((left @ b).reshape(-1, right.shape[1]) @ right.T).reshape(
            len(a), len(matrix), -1
        )
        matrix[:] = (a.conj().reshape(carried.shape) @ carried.mT).sum(axis=0)
    return result


def _flips(product: Mps) -> Array:
    """For each site, the projector away from the product state's own."""
    qubits = np.reshape(product.tensors, (-1, 2))
    return np.asarray(np.eye(2) - qubits[:, :, None] * qubits[:, None].conj())


def flip_chances(state: Mps, product: Mps) -> Array:
    """For each site, the chance that `state` is not found in the product state's qubit."""
    densities = transitions(state, state, range(state.sites), 1)
    return np.asarray((densities * _flips(product)).sum(axis=(1, 2)).real.clip(0))


def count_flips(state: Mps, product: Mps, tolerance: float) -> tuple[Mps, complex]:
    """N·|state⟩, where N counts the sites that differ from the product state.

    It is returned as a unit state, to within `tolerance`, and its factor.
    """
    tensors = []
    for tensor, flip in zip(state.tensors, _flips(product), strict=True):
        flipped = np.einsum("op,lpir->loir", flip, tensor)
        tensors.append(np.block([[[[tensor, flipped]]], [[[0 * tensor, tensor]]]]))
    tensors[0], tensors[-1] = tensors[0][:1], tensors[-1][..., 1:]
    counted = Mpo(tuple(left_canonical(tensors)))
    if np.linalg.norm(counted.tensors[-1]) < 1e-100:
        return product, 0
    unit = compress(counted, tolerance)
    return unit, overlap(unit, counted)
