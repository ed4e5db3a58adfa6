"""A pass through all the terms of a network, and the circuits that passes to and fro make."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
import scipy.sparse

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.circuits.tracks import LINKS, Step
from tncompile.tensors.matrices import PAULI_PAIRS, Array, evolve, from_pauli_pairs

Gate = tuple[tuple[int, ...], Array]


class Group:
    """Tracks on sites apart from each other. A visit walks each one out, and then back.

    Where there are no links, the steps commute, and one walk serves for both.
    """

    def __init__(self, tracks: Sequence[Sequence[Step]], shares: Array) -> None:
        self.steps = [step for track in tracks for step in track]
        self._ends = np.cumsum([0, *map(len, tracks)]).tolist()
        self._links = LINKS[[step.link for step in self.steps]]
        self.is_linked = any(step.link for step in self.steps)
        entries = [
            (16 * index + pair, term, sign * shares[term])
            for index, step in enumerate(self.steps)
            for term, pair, sign in step.entries
        ]
        rows, self.terms, weights = map(np.array, zip(*entries, strict=True))
        shape = 16 * len(self.steps), len(shares)
        self._spread = scipy.sparse.csr_array((weights, (rows, self.terms)), shape)
        uses = Counter(site for step in self.steps for site in set(step.pair))
        self.is_layered = not self.is_linked and max(uses.values()) > 1

    def _blocks(self, angles: Array) -> Array:
        return evolve(from_pauli_pairs((self._spread @ angles).reshape(-1, 16)))

    def _gates(self, blocks: Array) -> list[Gate]:
        return [
            (step.pair[:1], block[::2, ::2]) if step.pair[0] == step.pair[1] else (step.pair, block)
            for step, block in zip(self.steps, blocks, strict=True)
        ]

    def visit(self, out: Array, back: Array) -> list[Gate]:
        """The gates, given the terms' angles for each way."""
        if not self.is_linked:
            return self._gates(self._blocks(out + back))
        there = self._gates(self._links @ self._blocks(out))
        home = self._gates(self._blocks(back) @ self._links)
        tracks = map(slice, self._ends[:-1], self._ends[1:], strict=True)
        return [gate for it in tracks for gate in (*there[it], *reversed(home[it]))]


class Sweep:
    """Groups in the order of a forward pass. A term in several steps is shared evenly by them."""

    def __init__(self, sites: int, terms: int, groups: Sequence[Sequence[Sequence[Step]]]) -> None:
        entries = (
            it for group in groups for track in group for step in track for it in step.entries
        )
        self._uses = np.bincount([term for term, _, _ in entries], minlength=terms)
        self.sites, self.groups = sites, [Group(it, 1 / np.maximum(self._uses, 1)) for it in groups]

    def _is_outward(self, group: int) -> bool:
        """Whether a forward pass walks this group out. The first is walked back, so that the
        passes meet at its far end, as they do in the last."""
        return group > 0 or len(self.groups) == 1

    @cached_property
    def rotations(self) -> Array | None:
        """The order of the terms in a forward pass, if that is a product of their exponentials."""
        for step in (step for group in self.groups for step in group.steps):
            for (_, first, _), (_, second, _) in combinations(step.entries, 2):
                if (
                    PAULI_PAIRS[first] @ PAULI_PAIRS[second]
                    != PAULI_PAIRS[second] @ PAULI_PAIRS[first]
                ).any():
                    return None
        parts = [it.terms[:: 1 if self._is_outward(k) else -1] for k, it in enumerate(self.groups)]
        return np.concatenate(parts) if parts and self._uses.max() == 1 else None

    @cached_property
    def stages(self) -> Array:
        """For each term, a number that is the same for those in one layer of one group."""
        stages, first = np.zeros(len(self._uses), int), 0
        for group in self.groups:
            busy: Counter[int] = Counter()
            for (a, b), entries, _ in group.steps:
                busy[a] = busy[b] = max(busy[a], busy[b]) + 1
                stages[[term for term, _, _ in entries]] = first + busy[a] * group.is_linked
            first = stages.max() + 1
        return stages

    def _visits(self, angles: Array) -> Iterator[tuple[Group, Array]]:
        """Each visit's group, with the angles for the way out and the way back."""
        last, both = None, np.zeros(0)
        for index, row in enumerate(angles):
            for number, group in list(enumerate(self.groups))[:: -1 if index % 2 else 1]:
                if not row[group.terms].any():
                    continue
                way = int(self._is_outward(number) == index % 2)
                if group is not last or (group.is_linked and (not way or both[1].any())):
                    yield from [(last, both)] if last else []
                    last, both = group, np.zeros((2, len(row)))
                both[way] += row
        yield from [(last, both)] if last else []

    def gates(self, angles: Array, merge: bool = True) -> Iterator[Gate]:
        """One pass for each row of angles, the first forward.

        With `merge`, a group of several layers starts on the one that the last such ended on.
        """
        direction = 1
        for group, (out, back) in self._visits(angles):
            yield from group.visit(out, back)[:: direction if group.is_layered else 1]
            direction *= -1 if merge and group.is_layered else 1

    def circuit(self, angles: Array) -> Circuit:
        return fuse(self.sites, self.gates(angles))
