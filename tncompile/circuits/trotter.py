"""A product formula whose coefficients are free, per term and per layer."""

from dataclasses import dataclass

import numpy as np

from tncompile.circuits.ansatz import Ansatz, ends_wires
from tncompile.circuits.formulas import EVEN_FIRST, ODD_FIRST, Splitting, Stages, splittings
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.matrices import Array, evolve, from_pauli_pairs, pauli_rows

# Sets of terms that commute, so that each set is one factor whose coefficients simply add.
FIELDS = (("XI", "IX"), ("YI", "IY"), ("ZI", "IZ"))
COUPLINGS = (("XX", "YY", "ZZ"), ("XY", "YZ", "ZX"), ("XZ", "YX", "ZY"))
CONSERVING_COUPLINGS = (("XX+YY", "ZZ"), ("XY-YX",))


def _one_axis(chain: Chain) -> bool:
    """Whether all couplings are XX, or all YY, or all ZZ."""
    present = chain.coupling_kinds
    return bool(present.sum() == present.trace() == 1)


@dataclass(frozen=True)
class TrotterShape:
    """A brickwork whose blocks apply their fields and then their couplings, `rounds` times."""

    layers: int
    rounds: int
    rank: int
    conserving: bool
    kind: int = 0

    def splittings(self, chain: Chain) -> list[Splitting]:
        return splittings(chain, self.conserving) if _one_axis(chain) else [EVEN_FIRST, ODD_FIRST]

    def formula_layers(self, splitting: Splitting, stages: Stages) -> int:
        return splitting.layers(stages, merge=self.rounds > 1)

    def _weights(self, splitting: Splitting, stages: Stages) -> tuple[Array, Array]:
        """The weights of the couplings in each round, and of the X, Y and Z fields before it."""
        couplings = np.zeros(self.layers * self.rounds)
        fields = np.zeros((len(couplings) + 1, 3))
        slot = self.rounds - 1
        for group, weight in stages:
            part = splitting.parts[group]
            if isinstance(part, int):
                couplings[slot] = weight
                fields[slot : slot + 2] += weight / 4
                slot += self.rounds
                continue
            fields[slot] += [weight * (axis in part) for axis in "XYZ"]
            if any(len(label) == 2 for label in part):
                couplings[slot : slot + 2] = weight
                slot += 2
        return couplings, fields

    def from_formula(self, chain: Chain, splitting: Splitting, stages: Stages) -> Ansatz:
        coupling_weights, field_weights = self._weights(splitting, stages)
        parities = (splitting.first_parity + np.arange(self.layers)) % 2
        layers, bonds = np.nonzero(np.arange(chain.sites - 1) % 2 == parities[:, None])
        pairs = bonds[:, None] + np.arange(2)
        factors, directions = [], []

        def add(sets: tuple[tuple[str, ...], ...], terms: Array, weighted: Array) -> None:
            for labels in sets:
                rows = pauli_rows(*labels)
                present = terms.reshape(-1, 16) @ rows.T != 0
                if present.any():
                    factors.append(
                        evolve(from_pauli_pairs(weighted.reshape(-1, 16) * rows.any(axis=0)))
                    )
                    directions.append(present[:, :, None] * rows)

        def add_fields(weights: Array, where: Array) -> None:
            terms, weighted = np.zeros((2, len(bonds), 4, 4))
            for array, scale in ((terms, 1), (weighted, weights)):
                values = chain.fields[pairs] * where * scale
                array[:, 1:, 0], array[:, 0, 1:] = values.swapaxes(0, 1)
            add(FIELDS, terms, weighted)

        # A site at the end sits out every other layer, and catches up in its next block.
        due = np.cumsum(np.pad(field_weights, ((1, 0), (0, 0))), axis=0)
        idle = ((pairs == 0) | (pairs == chain.sites - 1)) * self.rounds
        couplings = np.pad(chain.couplings[bonds], ((0, 0), (1, 0), (1, 0)))
        for index in range(self.rounds):
            slots = layers * self.rounds + index
            since = np.maximum(slots[:, None] - idle * (index == 0), 0)
            add_fields(due[slots + 1, None] - due[since], np.ones((1, 1, 1)))
            sets = CONSERVING_COUPLINGS if self.conserving else COUPLINGS
            add(sets, couplings, couplings * coupling_weights[slots, None, None])
        add_fields(due[-1] - due[slots + 1, None], ends_wires(chain.sites, pairs)[:, :, None])
        return Ansatz(chain.sites, pairs, tuple(factors), tuple(directions), self.rank)


def trotter_shapes(chain: Chain, depth: int, gate: str, conserving: bool) -> list[TrotterShape]:
    """The deepest free formula within this depth, if there is one."""
    present = chain.couplings != 0
    per_bond = np.minimum(present.sum(axis=(1, 2)), 3)
    if conserving:  # hopping with a phase is still two rotations
        per_bond = 2 * present[:, 0].any(axis=1) + present[:, 2, 2]
    rotations = max(int(per_bond.max()), 1)
    # Two rounds of one rotation take no more CZ or su4 gates than one round does.
    rounds = 2 if _one_axis(chain) and gate != "rzz" else 1
    layers = depth // {"su4": 1, "rzz": rotations, "cz": max(rotations, 2)}[gate]
    rank = 2 if rotations == rounds == 1 else 4
    return [TrotterShape(layers, rounds, rank, conserving)] if layers >= 2 and present.any() else []
