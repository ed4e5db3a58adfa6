"""The Fisher metric of a chain circuit: the Gauss–Newton matrix of f = −log|Tr(U†V)/2ⁿ|².

Entry (p, q) is 2·Tr(P̃Q̃)/2ⁿ, where P̃ is the generator of parameter p carried to mid-circuit.
Generators are carried in the Pauli basis on a window of sites around their bond. The metric is
their Gram matrix, so it is banded, and positive semidefinite however much the window cuts off.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.machine import side_by_side
from tncompile.tensors.matrices import Array, transfer_matrices

WINDOW = 6
THREADED_PARAMETERS = 250
DENSE_PARAMETERS = 1000  # tied ones, up to which their metric is held as a dense matrix
SLAB = 256  # rows of the band that are spread out at a time


class _Column(NamedTuple):
    """The carried generators of one bond, as (Pauli strings on sites low..high−1, parameters)."""

    vectors: Array
    low: int
    high: int
    parameters: slice


def _carry(
    vectors: Array, bond: int, layers: list[dict[int, Array]], low: int, high: int
) -> tuple[Array, int, int]:
    """Carry operators on one bond through layers, and drop what leaves the sites low..high−1."""
    start, stop, count = bond, bond + 2, vectors.shape[1]
    for layer in layers:
        for site in range(start - 1, stop):
            if (transfer := layer.get(site)) is None:
                continue
            legs = (
                4 if site >= low else 1,
                4 if site + 1 < high else 1,
                4 if site >= start else 1,
                4 if site + 1 < stop else 1,
            )
            matrix = transfer.reshape(4, 4, 4, 4)[: legs[0], : legs[1], : legs[2], : legs[3]]
            matrix = matrix.reshape(legs[0] * legs[1], -1)
            vectors = matrix @ vectors.reshape(4 ** max(0, site - start), matrix.shape[1], -1)
            start, stop = min(start, max(site, low)), max(stop, min(site + 2, high))
    return vectors.reshape(-1, count), start, stop


def _tied_half(band: Array, shared: Any) -> Array:
    """Sᵀ·L·S as a dense matrix, for a sparse S and the lower triangle L that has this band."""
    width, size = band.shape
    half = np.zeros((shared.shape[1],) * 2)
    for start in range(0, size, SLAB):
        rows = min(SLAB, size - start)
        # Reading padded rows at a length one shorter shifts each by its number.
        padded = np.zeros((rows, width + rows))
        padded[:, :width] = band[:, start : start + rows].T
        slab = padded.ravel()[:-rows].reshape(rows, -1)[:, : size - start]
        near, far = shared[start : start + rows], shared[start : start + slab.shape[1]]
        used = np.unique(near.indices)
        half[used] += (far.T @ (near[:, used].T @ slab).T).T
    return half.T


class FisherMetric:
    """The metric at one point, over parameters listed block by block.

    `generators[p]` holds the 16 Pauli coefficients of A, where ∂G/∂θₚ = −iA·G for the block G
    numbered `owners[p]`.
    """

    def __init__(self, circuit: Circuit, generators: Array, owners: Array) -> None:
        depth = circuit.brick_layers.tolist()
        self._order = np.argsort(circuit.bonds[owners], kind="stable")
        edges = np.searchsorted(owners, np.arange(len(depth) + 1)).tolist()
        middle = (circuit.layers - 1) // 2
        toward_middle: list[dict[int, Array]] = [{} for _ in range(circuit.layers)]
        on_bond: list[list[int]] = [[] for _ in range(circuit.sites - 1)]
        for index, transfer in enumerate(transfer_matrices(circuit.blocks)):
            bond, layer = int(circuit.bonds[index]), depth[index]
            toward_middle[layer][bond] = transfer if layer <= middle else transfer.T
            if edges[index] < edges[index + 1]:
                on_bond[bond].append(index)

        sizes = np.bincount(circuit.bonds[owners], minlength=len(on_bond))
        width = int(np.convolve(sizes, np.ones(WINDOW, int)).max())
        # The lower band, in LAPACK's layout. `square[i, j]` is a view of entry (i, j), for i ≤ j.
        self._band = np.zeros((len(self._order) + 1, 2 * width))
        step = self._band.itemsize
        square = np.lib.stride_tricks.as_strided(
            self._band, (len(self._order),) * 2, ((2 * width - 1) * step, step)
        )
        offsets = [0, *np.cumsum(sizes).tolist()]

        def column(bond: int) -> _Column:
            reach = WINDOW if circuit.sites <= WINDOW else WINDOW // 2 - 1
            low, high = max(0, bond - reach), min(circuit.sites, bond + 2 + reach)
            vectors = np.zeros((4 ** (high - low), sizes[bond]))
            place = 0
            for index in on_bond[bond]:
                layer, own = depth[index], generators[edges[index] : edges[index + 1]]
                path = (
                    toward_middle[layer + 1 : middle + 1]
                    if layer <= middle
                    else toward_middle[layer:middle:-1]
                )
                carried, start, stop = _carry(own.T, bond, path, low, high)
                rows = slice(0, 4 ** (high - start), 4 ** (high - stop))
                vectors[rows, place : place + len(own)] = carried
                place += len(own)
            return _Column(vectors, low, high, slice(*offsets[bond : bond + 2]))

        def fill(left: _Column, right: _Column) -> None:
            shared = left.vectors[: 4 ** (left.high - right.low)]
            gram = shared.T @ right.vectors[:: 4 ** (right.high - left.high)]
            square[left.parameters, right.parameters] = 2 * gram

        def sweep(bonds: range) -> deque[_Column]:
            """From one end. Returns the last columns, the latest first."""
            columns: deque[_Column] = deque(maxlen=WINDOW)
            for bond in bonds:
                columns.appendleft(new := column(bond))
                for other in columns:
                    fill(*(other, new)[:: bonds.step])
            return columns

        half = len(on_bond) // 2
        lefts, rights = side_by_side(
            lambda: sweep(range(half)),
            lambda: sweep(range(len(on_bond) - 1, half - 1, -1)),
            len(owners) >= THREADED_PARAMETERS,
        )
        for distance, left in enumerate(lefts, 1):
            for right in list(rights)[: WINDOW - distance]:
                fill(left, right)
        self._band = self._band[:-1, : min(width, len(owners))].T

    def shared_solver(self, damping: float, sharing: Any) -> Callable[[Array], Array]:
        """The map x ↦ (Sᵀ·(M + damping)·S)⁻¹x, where the sparse S ties the parameters."""
        from scipy.sparse.linalg import splu

        band, shared = self._band.copy(order="F"), sharing.tocsr()[self._order]
        band[0] = (band[0] + damping) / 2
        if shared.shape[1] <= DENSE_PARAMETERS:
            half = _tied_half(band, shared)
            with suppress(np.linalg.LinAlgError):  # ties that are nearly redundant
                factor = scipy.linalg.cho_factor(half + half.T, check_finite=False)
                return lambda vector: scipy.linalg.cho_solve(factor, vector, check_finite=False)
        lower = scipy.sparse.dia_array((band, -np.arange(len(band))), (band.shape[1],) * 2)
        half = shared.T @ (lower.tocsr() @ shared)
        solve: Callable[[Array], Array] = splu((half + half.T).tocsc()).solve
        return solve

    def solver(self, damping: float) -> Callable[[Array], Array]:
        """The map x ↦ (M + damping)⁻¹x."""
        band = self._band.copy(order="F")
        band[0] += damping
        factor = scipy.linalg.cholesky_banded(
            band, lower=True, overwrite_ab=True, check_finite=False
        )

        def solve(vector: Array) -> Array:
            result = np.empty_like(vector)
            result[self._order] = scipy.linalg.cho_solve_banded(
                (factor, True), vector[self._order], check_finite=False
            )
            return result

        return solve
