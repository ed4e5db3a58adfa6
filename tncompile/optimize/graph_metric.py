"""The Fisher metric of a circuit on any sparse graph.

As on a chain, it is the Gram matrix of the generators at mid-circuit. They are carried there as
sparse sums of Pauli strings.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.matrices import Array, transfer_matrices
from tncompile.tensors.pauli_cloud import PauliCloud, transfer_layers

THRESHOLD = 0.03


def _carried(circuit: Circuit, generators: Array, owners: Array) -> Any:
    """A sparse matrix, with a row for each string and a column for each generator."""
    transfers, middle = transfer_matrices(circuit.blocks), (circuit.layers - 1) // 2
    forward, backward = (
        transfer_layers(circuit.pairs, it, circuit.layer_indices, THRESHOLD)
        for it in (transfers, transfers.mT)
    )
    codes = np.random.default_rng(0).integers(2**63, size=(circuit.sites, 4), dtype=np.uint64)
    codes[:, 0] = 0
    edges = np.searchsorted(owners, np.arange(len(circuit.blocks) + 1)).tolist()
    names, columns, values = [], [], []
    for layer, indices in enumerate(circuit.layer_indices):
        path = forward[layer + 1 : middle + 1] if layer <= middle else backward[layer:middle:-1]
        for index in (it for it in indices.tolist() if edges[it] < edges[it + 1]):
            own = generators[edges[index] : edges[index + 1]]
            cloud = PauliCloud(circuit.pairs[index].tolist(), own.T, THRESHOLD)
            cloud.carry(path)
            rows, places = np.nonzero(abs(cloud.values) > THRESHOLD / 4)
            names.append(cloud.names(codes)[rows])
            columns.append(edges[index] + places)
            values.append(cloud.values[rows, places])
    strings, rows = np.unique(np.concatenate(names), return_inverse=True)
    entries = np.concatenate(values, dtype=float), (rows, np.concatenate(columns))
    return scipy.sparse.csr_array(entries, (len(strings), len(owners)))


def graph_solver(
    circuit: Circuit, generators: Array, owners: Array, sharing: Any, damping: float
) -> Callable[[Array], Array]:
    """The map x ↦ (Sᵀ·(M + damping)·S)⁻¹x, where the sparse S, if any, ties the parameters."""
    from scipy.sparse.linalg import splu

    shared = scipy.sparse.eye_array(len(owners), format="csr") if sharing is None else sharing
    carried = _carried(circuit, generators, owners) @ shared
    metric = 2 * (carried.T @ carried) + damping * (shared.T @ shared)
    factor = splu(metric.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    solve: Callable[[Array], Array] = factor.solve
    return solve
