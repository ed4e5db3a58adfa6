"""A time-dependent Hamiltonian that is like a circuit, so that its formulas can start a fit."""

from collections import defaultdict
from itertools import product

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.weyl import decompose
from tncompile.hamiltonians.drive import Drive
from tncompile.tensors.matrices import (
    PAULIS,
    Array,
    dagger,
    from_pauli_pairs,
    kron,
    pauli_rows,
    pauli_traces,
)

PIECES = 24


def likeness(circuit: Circuit) -> tuple[Drive, Array]:
    """The drive, and the one-qubit gates that follow it.

    All one-qubit gates are moved to the end, which leaves each block as exp(−i·couplings). The
    blocks on an edge are then spread evenly over the time.
    """
    before, angles, after = decompose(circuit.blocks)
    cores = from_pauli_pairs(angles @ pauli_rows("XX", "YY", "ZZ") / 2)
    frame, on_edge = np.tile(PAULIS[0], (circuit.sites, 1, 1)), defaultdict(list)
    for index, pair in enumerate(circuit.pairs.tolist()):
        turned = before[index] @ frame[pair]
        term = dagger(kron(*turned)) @ cores[index] @ kron(*turned)
        on_edge[tuple(pair)].append(pauli_traces(term).real.reshape(4, 4)[1:, 1:].ravel() / 4)
        frame[pair] = after[index] @ turned
    parts: list[dict[tuple[tuple[int, str], ...], float]] = [{} for _ in range(PIECES)]
    for pair, terms in on_edge.items():
        totals, clock = (
            np.cumsum([0 * terms[0], *terms], axis=0),
            np.linspace(0, len(terms), PIECES + 1),
        )
        for letters, total in zip(product("XYZ", repeat=2), totals.T, strict=True):
            rises = np.diff(np.interp(clock, np.arange(len(total)), total)).round(13)
            for part, rise in zip(parts, rises.tolist(), strict=True):
                part[tuple(zip(pair, letters, strict=True))] = rise
    return Drive.of(parts, None), frame
