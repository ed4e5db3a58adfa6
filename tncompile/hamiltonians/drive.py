"""A sum of Pauli strings whose coefficients may change with time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.hamiltonians.pulses import Pulses
from tncompile.tensors.matrices import Array


@dataclass(frozen=True, eq=False)
class Drive:
    """The time-ordered exp(−i∫H(s)ds) over 0 ≤ s ≤ 1, so the time is part of the coefficients.

    Each row of `parts` holds a coefficient for each of the `strings`, none of which is the
    identity. With `pulses`, H(s) = Σ fₖ(s)·parts[k]. Without, the evolution is exp(−i·parts[k])
    for one k after another, and each takes an equal stretch of s.
    """

    strings: tuple[PauliString, ...]
    parts: Array
    pulses: Pulses | None = None

    @classmethod
    def of(cls, parts: Sequence[Mapping[PauliString, float]], pulses: Pulses | None) -> Drive:
        strings = sorted({it for part in parts for it, value in part.items() if it and value})
        rows = [[part.get(string, 0.0) for string in strings] for part in parts]
        return cls(tuple(strings), np.array(rows).reshape(len(parts), -1), pulses)

    @property
    def is_constant(self) -> bool:
        return len(self.parts) == 1 and self.pulses is None

    @cached_property
    def sizes(self) -> Array:
        """For each string, the integral of its coefficient's size."""
        weights = self.pulses.sizes if self.pulses else np.ones(len(self.parts))
        return np.asarray(weights @ abs(self.parts))

    @cached_property
    def spans(self) -> Array:
        """The first and the last site of each string."""
        return np.array([(it[0][0], it[-1][0]) for it in self.strings], int).reshape(-1, 2)

    @cached_property
    def weights(self) -> Array:
        return np.array([len(string) for string in self.strings], int)

    def angles(self, clock: Array) -> Array:
        """For each string, the integral of its coefficient from each reading of s to the next."""
        if self.pulses:
            return np.asarray(self.pulses.integrals(clock) @ self.parts)
        count = len(self.parts)
        low, high = np.zeros(count), np.ones(count)
        low[0], high[-1] = -np.inf, np.inf
        done = np.clip(clock[:, None] * count - np.arange(count), low, high)
        return np.asarray(np.diff(done, axis=0) @ self.parts)

    def pieces(self, steps: int) -> Array:
        """Rows of angles whose exponentials, one after another, make the evolution.

        With pulses they are right to fourth order, by the commutator-free Magnus scheme.
        """
        if self.pulses is None:
            return self.parts
        halves = np.array([[0.5, -2], [0.5, 2]]) @ self.pulses.moments(steps)
        return np.asarray(halves.reshape(-1, len(self.parts)) @ self.parts)

    def chosen(self, kept: Array, shifts: Array | int = 0) -> Drive:
        """The strings of these numbers, each moved along the sites by its shift."""
        moves = zip(kept.tolist(), np.broadcast_to(shifts, kept.shape).tolist(), strict=True)
        strings = (
            tuple((site + shift, letter) for site, letter in self.strings[index])
            for index, shift in moves
        )
        return replace(self, strings=tuple(strings), parts=self.parts[:, kept])

    def placed(self, site_of: Sequence[int]) -> Drive:
        """The same with qubit k on the site `site_of[k]`."""
        strings = [tuple(sorted((site_of[q], a) for q, a in it)) for it in self.strings]
        order = sorted(range(len(strings)), key=strings.__getitem__)
        return replace(self, strings=tuple(strings[k] for k in order), parts=self.parts[:, order])

    def breaks_number(self) -> PauliString | None:
        """A string that keeps the Hamiltonian from commuting with ΣZ, if there is one."""
        commutator: dict[PauliString, tuple[PauliString, Array]] = {}
        for string, column in zip(self.strings, self.parts.T, strict=True):
            for index, (site, letter) in enumerate(string):
                if letter != "Z":
                    other, sign = ("Y", 1) if letter == "X" else ("X", -1)
                    turned = (*string[:index], (site, other), *string[index + 1 :])
                    source, total = commutator.get(turned, (string, 0 * column))
                    commutator[turned] = source, total + sign * column
        limit = 1e-13 * abs(self.parts).max(initial=0)
        return next((it for it, total in commutator.values() if abs(total).max() > limit), None)
