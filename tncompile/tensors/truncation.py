"""Decompositions of host matrices. A truncated one returns what it dropped."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from tncompile.tensors.backend import backend_for
from tncompile.tensors.matrices import Array

# Below this weight, singular values of a unit-norm matrix are rounding noise. Keeping them would
# make bonds grow without adding accuracy.
NOISE_WEIGHT = 1e-29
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
    tails = np.cumsum(values[::-1] ** 2)[::-1]
    keep = max(1, int(np.count_nonzero(tails > max(max_discarded, NOISE_WEIGHT))))
    discarded = float(tails[keep]) if keep < len(values) else 0.0
    return Split(left[:, :keep], values[:keep], right[:keep], discarded)
