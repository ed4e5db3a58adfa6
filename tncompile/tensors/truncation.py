"""Decompositions of host matrices. A truncated one returns what it dropped."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from tncompile.tensors.backend import backend_for
from tncompile.tensors.matrices import Array, dagger

# Below this weight, singular values of a unit-norm matrix are rounding noise. Keeping them would
# make bonds grow without adding accuracy.
NOISE_WEIGHT = 1e-29
GRAM_WEIGHT, GRAM_SIDE = 1e-13, 16
# A decomposition is a chain of small steps, so only this share of its work counts toward a card.
QR_SHARE, SVD_SHARE = 3, 0.2


class Split(NamedTuple):
    """matrix ≈ left · diag(values) · right, with `discarded` the squared norm of the rest."""

    left: Array
    values: Array
    right: Array
    discarded: float


def qr(matrix: Array) -> tuple[Array, Array]:
    backend = backend_for(matrix.size * min(matrix.shape) * QR_SHARE)
    isometry, triangle = map(backend.get, backend.xp.linalg.qr(backend.put(matrix)))
    return isometry, triangle


def truncated_svd(matrix: Array, max_discarded: float) -> Split:
    """Keep the fewest singular values, at least one, that drop at most `max_discarded` weight."""
    backend = backend_for(matrix.size * min(matrix.shape) * SVD_SHARE)
    try:
        factors = backend.xp.linalg.svd(backend.put(matrix), full_matrices=False)
        left, values, right = map(backend.get, factors)
    except np.linalg.LinAlgError:  # the divide-and-conquer driver can fail to converge
        left, values, right = scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")
    keep, discarded = _kept(values**2, max_discarded)
    return Split(left[:, :keep], values[:keep], right[:keep], discarded)


def _kept(weights: Array, max_discarded: float) -> tuple[int, float]:
    tails = np.cumsum(weights[::-1])[::-1]
    keep = max(1, int(np.count_nonzero(tails > max(max_discarded, NOISE_WEIGHT))))
    return keep, float(tails[keep]) if keep < len(weights) else 0.0


def leading_rows(matrix: Array, max_discarded: float) -> tuple[Array, Array, float]:
    """`truncated_svd` without the left factor, for a matrix of norm one.

    The Gram matrix's eigenvectors take half the time, and serve where its rounding does not matter.
    """
    rows, columns = matrix.shape
    if max_discarded < GRAM_WEIGHT or not GRAM_SIDE <= columns <= 1.3 * rows:
        return truncated_svd(matrix, max_discarded)[1:]
    backend = backend_for(matrix.size * columns * SVD_SHARE)
    matrix = backend.put(matrix)
    weights, vectors = map(backend.get, backend.xp.linalg.eigh(dagger(matrix) @ matrix))
    keep, discarded = _kept(weights := abs(weights[::-1]), max_discarded)
    return np.sqrt(weights[:keep]), dagger(vectors[:, ::-1][:, :keep]), discarded
