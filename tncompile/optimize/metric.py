"""The Fisher metric of a chain circuit: the Gauss–Newton matrix of f = −log|Tr(U†V)/2ⁿ|².

Entry (p, q) is 2·Tr(P̃Q̃)/2ⁿ, where P̃ is the generator of parameter p carried to mid-circuit.
Generators are carried in the Pauli basis on a window of sites around their bond. The metric is
their Gram matrix, so it is banded, and positive semidefinite however much the window cuts off.
"""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.matrices import Array, transfer_matrices

WINDOW = 6


class _Column(NamedTuple):
    """The carried generators of one bond, as (Pauli strings on sites low..high−1, parameters)."""

    vectors: Array
    low: int
    high: int
    offset: int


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


class FisherMetric:
    """The metric at one point, over parameters listed block by block.

    `generators[p]` holds the 16 Pauli coefficients of A, where ∂G/∂θₚ = −iA·G for the block G
    numbered `owners[p]`.
    """

    def __init__(
        self, circuit: Circuit, generators: Array, owners: Array, window: int = WINDOW
    ) -> None:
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
        width = int(np.convolve(sizes, np.ones(window, int)).max())
        # The lower band, in LAPACK's layout. `square[i, j]` is a view of entry (i, j), for i ≤ j.
        self._band = np.zeros((len(self._order) + 1, 2 * width))
        step = self._band.itemsize
        square = np.lib.stride_tricks.as_strided(
            self._band, (len(self._order),) * 2, ((2 * width - 1) * step, step)
        )
        columns: deque[_Column] = deque(maxlen=window)
        offset = 0
        for bond, indices in enumerate(on_bond):
            reach = window if circuit.sites <= window else window // 2 - 1
            low, high = max(0, bond - reach), min(circuit.sites, bond + 2 + reach)
            vectors = np.zeros((4 ** (high - low), sizes[bond]))
            place = 0
            for index in indices:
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
            columns.append(_Column(vectors, low, high, offset))
            for other in columns:
                shared = other.vectors[: 4 ** (other.high - low)]
                rows = slice(other.offset, other.offset + shared.shape[1])
                gram = shared.T @ vectors[:: 4 ** (high - other.high)]
                square[rows, offset : offset + sizes[bond]] = 2 * gram
            offset += sizes[bond]
        self._band = self._band[:-1, : min(width, offset)].T

    def shared_solver(self, damping: float, sharing: Any) -> Callable[[Array], Array]:
        """The map x ↦ (Sᵀ·(M + damping)·S)⁻¹x, where the sparse S ties the parameters."""
        from scipy.sparse.linalg import splu

        band, shared = self._band.copy(), sharing[self._order]
        band[0] = (band[0] + damping) / 2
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
