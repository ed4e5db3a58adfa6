"""Matrix product operators that stand for a unitary, and know how far from it they are.

Each tensor has the legs

    0 --[ site ]-- 3        0: left bond, 1: output, 2: input, 3: right bond
         |    |
         1    2

and carries a factor 1/√2, so that a unitary has norm 1 at any length. Every distance and
tolerance is in that norm, ‖A‖² = Tr(A†A)/2ⁿ.

A state is held the same way, as a column: its input legs have size one, and it has no factor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.truncation import qr, truncated_svd

IDENTITY_SITE: Array = np.eye(2, dtype=complex).reshape(1, 2, 2, 1) / math.sqrt(2)


@dataclass(frozen=True)
class Mpo:
    """A unit-norm MPO within `deviation` of the unitary that it stands for."""

    tensors: tuple[Array, ...]
    deviation: float = 0.0

    @property
    def sites(self) -> int:
        return len(self.tensors)

    @property
    def bond_dimension(self) -> int:
        return max(len(tensor) for tensor in self.tensors)

    def adjoint(self) -> Mpo:
        return Mpo(tuple(t.conj().swapaxes(1, 2) for t in self.tensors), self.deviation)

    def to_dense(self) -> Array:
        """The matrix with 2ⁿ rows, with site 0 the most significant."""
        merged = self.tensors[0]
        for tensor in self.tensors[1:]:
            shape = 1, 2 * merged.shape[1], -1, tensor.shape[3]
            merged = np.tensordot(merged, tensor, 1).swapaxes(2, 3).reshape(shape)
        matrix: Array = merged[0, :, :, 0] * math.sqrt(merged.shape[2])
        return matrix

    def apply(self, columns: Array) -> Array:
        """The operator times a matrix with 2ⁿ rows."""
        moved = columns.reshape(1, 1, -1)
        for tensor in self.tensors:
            matrix = math.sqrt(2) * tensor.transpose(1, 3, 0, 2).reshape(-1, 2 * len(tensor))
            moved = matrix @ moved.reshape(len(moved), 2 * len(tensor), -1)
            moved = moved.reshape(2 * len(moved), tensor.shape[3], -1)
        return moved.reshape(columns.shape)


def identity_mpo(sites: int) -> Mpo:
    return Mpo((IDENTITY_SITE,) * sites)


def mirrored(tensors: Sequence[Array]) -> list[Array]:
    """The same chain, read from its other end."""
    return [tensor.swapaxes(0, 3) for tensor in reversed(tensors)]


def from_dense(unitary: Array, tolerance: float, deviation: float = 0.0) -> Mpo:
    """Split a unitary or a column, known to within `deviation`, dropping at most `tolerance`."""
    sites, inputs = len(unitary).bit_length() - 1, min(unitary.shape[1], 2)
    interleaved = np.arange(2 * sites).reshape(2, sites).T.ravel()
    rest = unitary.reshape((2,) * sites + (inputs,) * sites).transpose(interleaved).reshape(1, -1)
    rest = rest / np.linalg.norm(rest)
    tensors, discarded = [], 0.0
    for _ in range(sites - 1):
        split = truncated_svd(rest.reshape(2 * inputs * len(rest), -1), tolerance**2 / (sites - 1))
        tensors.append(split.left.reshape(len(rest), 2, inputs, -1))
        rest = split.values[:, None] * split.right
        discarded += split.discarded
    tensors.append(rest.reshape(-1, 2, inputs, 1) / np.linalg.norm(rest))
    return Mpo(tuple(tensors), deviation + math.sqrt(discarded))


def left_canonical(tensors: Sequence[Array]) -> list[Array]:
    """Make every tensor but the last an isometry. The last one then holds the norm."""
    result = list(tensors)
    for site in range(len(result) - 1):
        isometry, rest = qr(result[site].reshape(-1, result[site].shape[3]))
        result[site] = isometry.reshape(*result[site].shape[:3], -1)
        result[site + 1] = np.tensordot(rest, result[site + 1], 1)
    return result


def round_canonical(tensors: Sequence[Array], tolerance: float, deviation: float) -> Mpo:
    """Shrink the bonds of left-canonical tensors, moving the operator by at most `tolerance`."""
    result = list(tensors)
    result[-1] = result[-1] / np.linalg.norm(result[-1])
    discarded = 0.0
    for site in range(len(result) - 1, 0, -1):
        share = (tolerance**2 - discarded) / site  # what a bond leaves unspent goes to the rest
        split = truncated_svd(result[site].reshape(len(result[site]), -1), share)
        result[site] = split.right.reshape(-1, *result[site].shape[1:])
        result[site - 1] = np.tensordot(result[site - 1], split.left * split.values, 1)
        discarded += split.discarded
    result[0] = result[0] / np.linalg.norm(result[0])
    return Mpo(tuple(result), deviation + math.sqrt(discarded))


def compress(mpo: Mpo, tolerance: float) -> Mpo:
    """A copy with smaller bonds, at most `tolerance` from the original."""
    return round_canonical(left_canonical(mpo.tensors), tolerance, mpo.deviation)


def absorb_pair(boundary: Array, bra: Array, ket: Array) -> Array:
    """Move an overlap's boundary, with the legs (bra's bond, ket's bond), one site to the right."""
    carried = (boundary @ ket.reshape(len(ket), -1)).reshape(-1, ket.shape[3])
    moved: Array = dagger(bra.reshape(-1, bra.shape[3])) @ carried
    return moved


def overlap(first: Mpo, second: Mpo) -> complex:
    """Tr(A†B)/2ⁿ."""
    boundary: Array = np.ones((1, 1), complex)
    for bra, ket in zip(first.tensors, second.tensors, strict=True):
        boundary = absorb_pair(boundary, bra, ket)
    return complex(boundary.item())


def distance(first: Mpo, second: Mpo) -> float:
    """‖A − B‖, accurate to rounding. An overlap would lose every distance below 1e-8."""
    rest = np.array([[1.0, -1.0]])
    for a, b in zip(first.tensors, second.tensors, strict=True):
        parts = np.tensordot(rest[:, : len(a)], a, 1), np.tensordot(rest[:, len(a) :], b, 1)
        joined = np.concatenate(parts, axis=3).reshape(4 * len(rest), -1)
        rest = np.asarray(np.linalg.qr(joined, mode="r"))
    return float(np.linalg.norm(rest.sum(axis=1)))
