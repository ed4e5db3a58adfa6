"""A Hamiltonian with nearest-neighbour couplings on an open chain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tncompile.tensors.matrices import Array, from_pauli_pairs, sum_over_bonds

PERIODS = (2, 4, 6, 8)  # of the patterns that are looked for. A brickwork makes them even.
ENDS = 3  # sites at each end that need not keep to the pattern


def repeat_middle(short: int, long: int, period: int = 2) -> Array:
    """For each site of a long chain, its image in a short one whose middle sites repeat.

    The lengths differ by a multiple of the period. Bond k has the same image as site k.
    """
    cut, site = (short - period) // 2, np.arange(long)
    return site - np.clip((site - cut) // period * period, 0, long - short)


@dataclass(frozen=True)
class Chain:
    """Σ couplings[k, a, b]·σᵃₖσᵇₖ₊₁ + Σ fields[k, a]·σᵃₖ, with a and b running over X, Y, Z.

    The time is part of the coefficients: a chain H stands for the unitary exp(−iH).
    A chain has at least two sites, so that every site belongs to a bond.
    """

    couplings: Array
    fields: Array

    @property
    def sites(self) -> int:
        return len(self.fields)

    @property
    def coupled(self) -> Array:
        """For each bond, whether any term acts across it."""
        return np.asarray(self.couplings.any(axis=(1, 2)))

    @property
    def gates_per_layer(self) -> float:
        return float(self.coupled.sum() / 2)

    def couples(self, pairs: Array) -> Array:
        """For each pair of neighbours, whether any term acts across it."""
        return np.asarray(self.coupled[pairs[:, 0]])

    @property
    def coupling_kinds(self) -> Array:
        """For each pair of axes, whether any bond has such a coupling."""
        return np.asarray(self.couplings.any(axis=0))

    def scaled(self, factor: float) -> Chain:
        return Chain(factor * self.couplings, factor * self.fields)

    @cached_property
    def period(self) -> int:
        """That of the pattern in the chain's middle, or two if it has none."""
        inner = [it[ENDS:-ENDS] for it in (self.couplings, self.fields)]
        repeating = (p for p in PERIODS if all(np.array_equal(it[p:], it[:-p]) for it in inner))
        return next((period for period in repeating if 3 * period < self.sites), 2)

    def shortened(self, sites: int, period: int | None = None) -> Chain | None:
        """The chain with its middle cut out, if that only repeats a pattern."""
        if (self.sites - sites) % (period := period or self.period):
            return None
        source = repeat_middle(sites, self.sites, period)
        _, kept = np.unique(source, return_index=True)
        short = Chain(self.couplings[kept[:-1]], self.fields[kept])
        same = np.array_equal(short.fields[source], self.fields)
        return (
            short if same and np.array_equal(short.couplings[source[:-1]], self.couplings) else None
        )

    def window(self, start: int, sites: int) -> Chain:
        """The terms that lie wholly within a stretch of the chain."""
        return Chain(self.couplings[start : start + sites - 1], self.fields[start : start + sites])

    def bond_terms(self) -> Array:
        """4×4 matrices, one a bond, that add up to the Hamiltonian.

        A site's field is shared evenly by its coupled bonds, or by all its bonds if none is.
        """
        weights = np.pad(self.coupled.astype(float), 1)
        shares = np.stack([weights[:-1], weights[1:]], axis=1)  # to the left, to the right
        shares[~shares.any(axis=1)] = 1
        shares[0, 0] = shares[-1, 1] = 0
        shares /= shares.sum(axis=1, keepdims=True)
        coefficients = np.zeros((self.sites - 1, 4, 4))
        coefficients[:, 1:, 1:] = self.couplings
        coefficients[:, 1:, 0] = (self.fields * shares[:, 1:])[:-1]
        coefficients[:, 0, 1:] = (self.fields * shares[:, :1])[1:]
        return from_pauli_pairs(coefficients.reshape(-1, 16))

    def strongest_bond(self) -> float:
        """The greatest norm among the bond terms."""
        return float(abs(np.linalg.eigvalsh(self.bond_terms())).max())

    def frustration(self) -> Array:
        """For each inner site, the norm of the commutator of the two bond terms that meet there."""
        terms = self.bond_terms()
        left, right = np.kron(terms[:-1], np.eye(2)), np.kron(np.eye(2), terms[1:])
        return np.asarray(np.linalg.norm(left @ right - right @ left, axis=(1, 2)) / np.sqrt(8))

    def load(self) -> float:
        """The summed squares of `frustration`. A circuit's error is about proportional to it."""
        return float((self.frustration() ** 2).sum())

    def hardest_window(self, sites: int) -> Chain:
        """The stretch whose terms commute least, starting on an even site."""
        if sites >= self.sites:
            return self
        load = np.convolve(self.frustration() ** 2, np.ones(sites - 2), mode="valid")
        return self.window(2 * int(np.argmax(load[::2])), sites)

    def to_dense(self) -> Array:
        """The 2ⁿ × 2ⁿ matrix, with site 0 the most significant."""
        return sum_over_bonds(self.bond_terms())
