"""The directions in which a circuit's parameters move dense states."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.framed import Framed
from tncompile.circuits.template import Template
from tncompile.errors import TooLargeError
from tncompile.targets.vector_target import random_columns
from tncompile.tensors.machine import available_memory
from tncompile.tensors.matrices import Array, from_pauli_pairs, pair_back, pair_first

MAX_SOLVED_ENTRIES = 5e6  # parameters × amplitudes, in a metric that is to precondition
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
    def of(cls, point: Ansatz | Template | Framed) -> Tangents:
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

    def window(self, low: int, high: int, causal: bool = False) -> Tangents:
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

    def _steps(self, states: Array) -> Iterator[tuple[list[int], Array, Array, Array]]:
        """Each block's sites and matrix, its parameters, and what they add to the states there."""
        kets, sharing = states.reshape(1, -1), self.sharing
        edges = np.searchsorted(self.owners, np.arange(len(self.circuit.blocks) + 1))
        for index, pair in enumerate(self.circuit.pairs.tolist()):
            block, starts = (
                self.circuit.blocks[index],
                sharing.indptr[edges[index] : edges[index + 1] + 1],
            )
            angles = np.repeat(np.arange(*edges[index : index + 2]), np.diff(starts))
            entries = slice(starts[0], starts[-1])
            columns, places = np.unique(sharing.indices[entries], return_inverse=True)
            summed = np.zeros((len(columns), 16))
            np.add.at(summed, places, sharing.data[entries, None] * self.generators[angles])
            kets = block @ pair_first(kets, pair)
            yield pair, block, columns, -1j * from_pauli_pairs(summed) @ kets
            kets = pair_back(kets, pair)

    def _at_output(self, states: Array) -> Array:
        """The states and their derivatives, each of which is carried through all later blocks."""
        stack = np.zeros((len(self.parameters) + 1, states.size), complex)
        stack[0], live = states.ravel(), 1
        for pair, block, columns, added in self._steps(states):
            live = max(live, columns.max(initial=-1) + 2)
            moved = block @ pair_first(stack[:live], pair)
            moved[columns + 1] += added
            stack[:live] = pair_back(moved, pair)
        return stack

    def _at_input(self, states: Array) -> Array:
        """The same before the circuit, by way of its dense matrix. That is quicker on few sites."""
        stack = np.zeros((len(self.parameters) + 1, len(states), states[0].size), complex)
        stack[0], inverse = states.reshape(len(states), -1), np.eye(len(states), dtype=complex)
        for pair, block, columns, added in self._steps(states):
            inverse = pair_back(block.conj() @ pair_first(inverse, pair), pair)
            if len(columns):
                wide = pair_back(added, pair).reshape(len(added), len(states), -1)
                stack[columns + 1] += np.tensordot(inverse, wide, (1, 1)).swapaxes(0, 1)
        return stack

    def metric(self, states: Array) -> Array:
        """The mean quantum Fisher metric of states, 4·Re[⟨∂ψ|∂ψ⟩ − ⟨∂ψ|ψ⟩⟨ψ|∂ψ⟩].

        Each state is a matrix, from the circuit's sites to any others that it is entangled with.
        """
        (count, side, _), size = states.shape, len(self.parameters)
        if 64 * size * (states.size + size) > available_memory():
            raise TooLargeError(f"the Fisher metric of {size} parameters does not fit in memory")
        carry = self._at_input if size * states.size > 2 * side**2 else self._at_output
        stack = carry(np.moveaxis(states, 0, -1)).reshape(size + 1, -1, count)
        tangents = stack[1:]
        tangents -= np.einsum("is,pis->ps", stack[0].conj(), tangents)[:, None] * stack[0]
        flat = tangents.reshape(size, states.size).view(float)
        return np.asarray(flat @ flat.T * (4 / count))

    def solver(self, damping: float) -> Callable[[Array], Array]:
        """The map x ↦ (M + damping)⁻¹x for the metric over all states, from a few random ones.

        Where that is too dear, M is taken to be twice the identity, which its diagonal is.
        """
        side, size = 2 ** min(self.circuit.sites, 60), len(self.parameters)
        columns = min(-(-2 * size // side), side)
        if not 0 < size * side * columns <= MAX_SOLVED_ENTRIES:
            return lambda vector: vector / (2 + damping)
        states = random_columns(self.circuit.sites, columns, np.random.default_rng(0))
        metric = self.metric(states[None]) / 2 + damping * np.eye(size)
        return partial(scipy.linalg.cho_solve, scipy.linalg.cho_factor(metric), check_finite=False)
