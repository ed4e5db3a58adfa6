"""A circuit of rotations whose angles are linear in a few shared parameters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from tncompile.circuits.circuit import IDENTITY, Circuit
from tncompile.tensors.matrices import Array, dagger, kron, pauli_traces, swapped


class Operation(NamedTuple):
    """A gate on one or two sites. Without `weights` it is the unitary `matrix`.

    With them it is exp(−i·angle·matrix), where the angle is Σ weight·θ[parameter].
    """

    sites: tuple[int, ...]
    matrix: Array
    weights: Sequence[tuple[int, float]] = ()


def _place(sites: int, supports: Sequence[tuple[int, ...]]) -> tuple[list[tuple[int, ...]], Array]:
    """The sites of as few blocks as hold gates on these sites, and the block of each gate."""
    pairs: list[tuple[int, ...]] = []
    places = np.zeros(len(supports), int)
    latest: dict[int, int] = {}
    waiting: list[list[int]] = [[] for _ in range(sites)]  # one-qubit gates that have no block yet

    def join(pair: tuple[int, ...]) -> int:
        if latest.get(pair[0], -1) != latest.get(pair[1]):
            latest[pair[0]] = latest[pair[1]] = len(pairs)
            pairs.append(pair)
        for site in pair:
            places[waiting[site]], waiting[site] = latest[site], []
        return latest[pair[0]]

    for index, support in enumerate(supports):
        if len(support) == 1:
            waiting[support[0]].append(index)
        else:
            places[index] = join(tuple(sorted(support)))
    for site in range(sites):
        if site not in latest:
            join((min(site, sites - 2), min(site, sites - 2) + 1))
        places[waiting[site]] = latest[site]
    return pairs, places


def _on_pair(operation: Operation, pair: tuple[int, ...]) -> Array:
    if len(operation.sites) == 2:
        return operation.matrix if operation.sites == pair else swapped(operation.matrix)
    return kron(*(operation.matrix if site in operation.sites else IDENTITY for site in pair))


@dataclass(frozen=True)
class Template:
    """Operations, listed block by block, at the parameters `values`. It moves like an `Ansatz`.

    `sharing` maps the parameters to the angles of the operations that `turning` marks.
    `spectra` are the eigenvalues and eigenvectors of their matrices.
    """

    sites: int
    pairs: Array
    places: Array
    matrices: Array
    turning: Array
    spectra: tuple[Array, Array]
    sharing: Any
    values: Array
    rank: int = 4

    @classmethod
    def of(cls, sites: int, operations: Iterable[Operation], values: Array) -> Template:
        """From operations in time order. A single site is given an idle neighbour."""
        sites, listed = max(sites, 2), list(operations)
        pairs, places = _place(sites, [it.sites for it in listed])
        order = np.argsort(places, kind="stable")
        listed, places = [listed[index] for index in order], places[order]
        matrices = [_on_pair(it, pairs[place]) for it, place in zip(listed, places, strict=True)]
        stack = np.array(matrices, complex).reshape(-1, 4, 4)
        turning = np.array([bool(it.weights) for it in listed], bool)
        rows = (it.weights for it in listed if it.weights)
        entries = [(row, *entry) for row, weights in enumerate(rows) for entry in weights]
        row, column, weight = np.reshape(entries, (-1, 3)).T
        sharing = scipy.sparse.csr_array(
            (weight, (row.astype(int), column.astype(int))), (turning.sum(), len(values))
        )
        spectra = np.linalg.eigh(stack[turning])
        return cls(sites, np.array(pairs), places, stack, turning, spectra, sharing, values)

    @cached_property
    def _products(self) -> tuple[Array, Array]:
        """The blocks, and for each operation the product of those after it in its block."""
        energies, states = self.spectra
        factors = self.matrices.copy()
        phases = np.exp(-1j * (self.sharing @ self.values)[:, None] * energies)
        factors[self.turning] = (states * phases[:, None]) @ dagger(states)
        blocks = np.tile(np.eye(4, dtype=complex), (len(self.pairs), 1, 1))
        after = np.empty_like(factors)
        from_end = np.searchsorted(self.places, self.places, "right") - np.arange(len(factors))
        order = np.argsort(from_end, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(from_end[order])) + 1):
            after[rows] = blocks[self.places[rows]]
            blocks[self.places[rows]] = after[rows] @ factors[rows]
        return blocks, after

    @cached_property
    def circuit(self) -> Circuit:
        return Circuit(self.sites, self.pairs, self._products[0])

    @property
    def owners(self) -> Array:
        """The block of each angle."""
        return np.asarray(self.places[self.turning])

    @cached_property
    def generators(self) -> Array:
        """For each angle, the 16 Pauli coefficients of A, where ∂G/∂angle = −iA·G up to a phase."""
        after = self._products[1][self.turning]
        generators: Array = (
            pauli_traces(after @ self.matrices[self.turning] @ dagger(after)).real / 4
        )
        generators[:, 0] = 0
        return generators

    def moved(self, step: Array) -> Template:
        return self.at(self.values + step)

    def at(self, values: Array) -> Template:
        return replace(self, values=values)
