"""The directions in which a circuit's parameters move dense states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.template import Template
from tncompile.errors import TooLargeError
from tncompile.tensors.machine import available_memory
from tncompile.tensors.matrices import Array, from_pauli_pairs, pair_back, pair_first

RANK_TOLERANCE = 1e-12  # of the largest eigenvalue; rounding leaves about 1e-15


def rank(metric: Array) -> int:
    """That of a Fisher metric."""
    values = np.linalg.eigvalsh(metric)
    return int((values > RANK_TOLERANCE * values.max(initial=1e-6)).sum())


@dataclass(frozen=True)
class Tangents:
    """A circuit with the generators of its angles. `sharing` maps the parameters to the angles.

    `parameters` gives their numbers in the whole circuit, if this is a part of one.
    """

    circuit: Circuit
    generators: Array
    owners: Array
    sharing: Any
    parameters: Array

    @classmethod
    def of(cls, point: Ansatz | Template) -> "Tangents":
        sharing = point.sharing
        if sharing is None:
            sharing = scipy.sparse.eye_array(len(point.owners), format="csr")
        return cls(
            point.circuit, point.generators, point.owners, sharing, np.arange(sharing.shape[1])
        )

    @property
    def shares_parameters(self) -> bool:
        """Whether any parameter moves more than one block."""
        angles, parameters = self.sharing.nonzero()
        uses = np.unique([self.owners[angles], parameters], axis=1)
        return bool(uses.shape[1] > len(set(parameters)))

    def window(self, low: int, high: int, causal: bool = False) -> "Tangents":
        """The blocks on the sites low..high−1.

        With `causal`, only those that nothing outside comes before, and only the parameters that
        move no other block. Whatever these cannot learn, the whole circuit cannot.
        """
        pairs = self.circuit.pairs
        kept = (pairs[:, 0] >= low) & (pairs[:, 1] < high)
        if causal:
            spoilt = set[int]()
            for index in np.flatnonzero((pairs[:, 1] >= low) & (pairs[:, 0] < high)):
                if not kept[index] or spoilt.intersection(pairs[index]):
                    kept[index] = False
                    spoilt.update(pairs[index])
        angles = np.flatnonzero(kept[self.owners])
        sharing = self.sharing[angles]
        columns, uses = np.unique(sharing.indices, return_counts=True)
        if causal:
            columns = columns[uses == np.bincount(self.sharing.indices)[columns]]
        return Tangents(
            Circuit(high - low, pairs[kept] - low, self.circuit.blocks[kept]),
            self.generators[angles],
            (np.cumsum(kept) - 1)[self.owners[angles]],
            sharing[:, columns],
            self.parameters[columns],
        )

    def metric(self, states: Array) -> Array:
        """The mean quantum Fisher metric of states, 4·Re[⟨∂ψ|∂ψ⟩ − ⟨∂ψ|ψ⟩⟨ψ|∂ψ⟩].

        Each state is a matrix, from the circuit's sites to any others that it is entangled with.
        """
        count, size = len(states), len(self.parameters)
        if 64 * size * (states.size + size) > available_memory():
            raise TooLargeError(f"the Fisher metric of {size} parameters does not fit in memory")
        # Row 0 holds the states, and the next ones their derivatives, by order of first use.
        _, first_uses = np.unique(self.sharing.indices, return_index=True)
        order = self.sharing.indices[np.sort(first_uses)]
        row_of = np.zeros(size, int)
        row_of[order] = np.arange(1, len(order) + 1)
        stack = np.moveaxis(states, 0, -1).reshape(1, -1)
        edges = np.searchsorted(self.owners, np.arange(len(self.circuit.blocks) + 1))
        for index, pair in enumerate(self.circuit.pairs.tolist()):
            angles = slice(*edges[index : index + 2])
            weights = self.sharing[angles]
            columns = np.unique(weights.indices)
            rows = row_of[columns]
            stack = self.circuit.blocks[index] @ pair_first(stack, pair)
            if (new := rows.max(initial=0) + 1 - len(stack)) > 0:
                stack = np.concatenate([stack, np.zeros((new, *stack.shape[1:]))])
            summed = (weights.T @ self.generators[angles])[columns]
            stack[rows] -= 1j * from_pauli_pairs(summed) @ stack[0]
            stack = pair_back(stack, pair)
        moved, tangents = (
            stack[0].reshape(-1, count),
            stack[1:].reshape(-1, stack.shape[1] // count, count),
        )
        tangents -= np.einsum("is,pis->ps", moved.conj(), tangents)[:, None] * moved
        flat = tangents.reshape(len(order), stack.shape[1]).view(float)
        metric = np.zeros((size, size))
        metric[np.ix_(order, order)] = 4 * flat @ flat.T / count
        return metric
