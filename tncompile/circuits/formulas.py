"""Product formulas: a splitting of the Hamiltonian into groups, and a scheme that weights them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any, Protocol

import numpy as np

from tncompile.circuits.circuit import Circuit, chain_circuit
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.matrices import PAULIS, Array, evolve, kron, sum_over_bonds

# (group, weight) in time order: each stands for exp(−i·weight·group).
Stages = tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class Scheme:
    """The weights a₁, b₁, a₂, … of one step A(a₁)B(b₁)A(a₂)…, and its order of accuracy."""

    name: str
    order: int
    weights: tuple[float, ...]

    @property
    def passes(self) -> tuple[float, ...]:
        """The weights of passes through the groups, forward and backward in turn, that make one
        step (Ostmeyer, arXiv:2211.02691)."""
        carried = list(accumulate(self.weights, lambda last, weight: weight - last))
        return tuple(carried[: len(carried) // 2 * 2])

    def stages(self, groups: int, steps: int = 1) -> Stages:
        """`steps` steps over any number of groups, with the seams merged."""
        passes = [
            (group, weight / steps)
            for index, weight in enumerate(self.passes)
            for group in range(groups)[:: -1 if index % 2 else 1]
            if weight
        ]
        runs = groupby(passes * steps, key=lambda stage: stage[0])
        return tuple((group, sum(weight for _, weight in run)) for group, run in runs)


def palindrome(name: str, order: int, outer: Sequence[float]) -> Scheme:
    """A symmetric scheme from its outer weights. The middle three follow from Σa = Σb = 1."""
    half = [*outer, 0.5 - sum(outer[len(outer) % 2 :: 2])]
    middle = 1 - 2 * sum(half[len(half) % 2 :: 2])
    return Scheme(name, order, (*half, middle, *half[::-1]))


_SUZUKI = 1 / (4 - 4 ** (1 / 3))
LIE = Scheme("Lie", 1, (1.0, 1.0))
STRANG = palindrome("Strang", 2, [])
BLANES_MOAN_4 = palindrome(
    "Blanes-Moan 4",
    4,
    [0.0792036964311957, 0.209515106613362, 0.353172906049774, -0.143851773179818,
     -0.0420650803577195],
)  # fmt: skip
SCHEMES = (
    LIE,
    STRANG,
    palindrome("Omelyan 2", 2, [0.1931833275037836]),
    palindrome("Omelyan 4", 4, [0.1720865590295143, 0.5915620307551568, -0.1616217622107222]),
    palindrome("Suzuki 4", 4, [_SUZUKI / 2, _SUZUKI, _SUZUKI, _SUZUKI]),
    BLANES_MOAN_4,
    palindrome(
        "Blanes-Moan 6",
        6,
        [0.0502627644003922, 0.148816447901042, 0.413514300428344, -0.132385865767784,
         0.0450798897943977, 0.067307604692185, -0.188054853819569, 0.432666402578175,
         0.541960678450780],
    ),
)  # fmt: skip


@dataclass(frozen=True)
class Group:
    """Terms whose exponential is exact: `terms[k]` on bond k for the given bond parities, then
    `fields[k]` on site k. The parts commute with each other."""

    terms: Array
    parities: tuple[int, ...]
    fields: Array | None = None

    def to_dense(self) -> Array:
        sites = len(self.terms) + 1
        on_bonds = np.isin(np.arange(sites - 1) % 2, self.parities)[:, None, None] * self.terms
        if self.fields is not None:
            on_bonds = on_bonds + kron(self.fields[:-1], PAULIS[0])
            on_bonds[-1] += kron(PAULIS[0], self.fields[-1])
        return sum_over_bonds(on_bonds)


@dataclass(frozen=True)
class Splitting:
    """A rule that divides any chain into groups, in the order in which a formula visits them.

    Each entry of `parts` is a bond parity, or the Pauli products that make up a commuting group,
    such as ("ZZ", "Z"). The one-qubit terms of a group without couplings need not commute.
    A group with couplings on all bonds starts on those of `parity`.
    """

    parts: tuple[int | tuple[str, ...], ...]
    parity: int = 0

    @property
    def name(self) -> str:
        return " | ".join(
            ("even bonds", "odd bonds")[part] if isinstance(part, int) else "+".join(part)
            for part in self.parts
        )

    @property
    def by_bonds(self) -> bool:
        return isinstance(self.parts[0], int)

    @property
    def first_parity(self) -> int:
        return self.parts[0] if isinstance(self.parts[0], int) else self.parity

    def layers(self, stages: Stages, merge: bool = True) -> int:
        """The layers of blocks in a formula with these stages."""
        coupling = sum(_couples(self.parts[group]) for group, _ in stages)
        return coupling if self.by_bonds else coupling + 1 if merge else 2 * coupling

    def groups(self, chain: Chain) -> list[Group]:
        return [
            Group(chain.bond_terms(), (part,))
            if isinstance(part, int)
            else _select(chain, part, self.parity)
            for part in self.parts
        ]

    def circuit(self, chain: Chain, scheme: Scheme, steps: int) -> Circuit:
        return formula_circuit(self.groups(chain), scheme.stages(len(self.parts), steps))


EVEN_FIRST, ODD_FIRST = Splitting((0, 1)), Splitting((1, 0))


def _couples(part: int | tuple[str, ...]) -> bool:
    return isinstance(part, int) or any(len(label) == 2 for label in part)


def _select(chain: Chain, labels: tuple[str, ...], parity: int) -> Group:
    couplings = chain.couplings * [[a + b in labels for b in "XYZ"] for a in "XYZ"]
    fields = chain.fields * [a in labels for a in "XYZ"]
    return Group(
        Chain(couplings, 0 * fields).bond_terms(),
        (parity, 1 - parity) if _couples(labels) else (),
        np.tensordot(fields, PAULIS[1:], 1) if fields.any() else None,
    )


def splittings(chain: Chain, conserving: bool = False) -> list[Splitting]:
    """Even and odd bonds and, for XX, YY and ZZ couplings, commuting groups; each both ways.

    With `conserving`, XX is never parted from YY: only their sum commutes with ΣZ.
    """
    found = [EVEN_FIRST, ODD_FIRST]
    present = chain.coupling_kinds
    if not present.any() or (present & ~np.eye(3, dtype=bool)).any():
        return found
    if conserving and present[0, 0]:
        return found
    axes = [a for a, used in zip("XYZ", present.diagonal(), strict=True) if used]
    fields = [
        a for a, used in zip("XYZ", np.count_nonzero(chain.fields, axis=0), strict=True) if used
    ]
    for joined in dict.fromkeys([tuple(a for a in fields if a in axes), ()]):
        parts: list[tuple[str, ...]] = [(2 * a, a) if a in joined else (2 * a,) for a in axes]
        if rest := tuple(a for a in fields if a not in joined):
            parts.append(rest)
        found += [Splitting(tuple(parts)), Splitting(tuple(parts[::-1]))]
    return list(dict.fromkeys(found))


def formula_circuit(groups: Sequence[Group], stages: Stages, merge: bool = True) -> Circuit:
    """The stages as a brickwork of at least two layers.

    With `merge`, a group on both parities starts in the open layer, so it adds one layer, not two.
    """
    sites = len(groups[0].terms) + 1
    waiting = np.tile(np.eye(2, dtype=complex), (sites, 1, 1))  # one-qubit gates in no block yet
    layers: list[tuple[Array, Array]] = []  # bonds and blocks
    first = next((group.parities[0] for group in groups if group.parities), 0)

    def open_parity() -> int:
        return (first + max(len(layers) - 1, 0)) % 2

    def absorb(bonds: Array, blocks: Array) -> None:
        blocks[:] = kron(waiting[bonds], waiting[bonds + 1]) @ blocks
        waiting[bonds] = waiting[bonds + 1] = np.eye(2)

    def add_layer() -> None:
        bonds = np.arange((first + len(layers)) % 2, sites - 1, 2)
        layers.append((bonds, np.tile(np.eye(4, dtype=complex), (len(bonds), 1, 1))))

    add_layer()
    begun = False
    for index, weight in stages:
        group = groups[index]
        if group.parities and begun and not merge:
            add_layer()
        begun |= bool(group.parities)
        for parity in sorted(group.parities, key=lambda parity: parity != open_parity()):
            if parity != open_parity():
                add_layer()
            bonds, blocks = layers[-1]
            absorb(bonds, blocks)
            blocks[:] = evolve(group.terms[bonds], weight) @ blocks
        if group.fields is not None:
            waiting[:] = evolve(group.fields, weight) @ waiting
    if len(layers) == 1:
        add_layer()
    absorb(*layers[-1])
    absorb(*layers[-2])
    return chain_circuit(sites, *map(np.concatenate, zip(*layers, strict=True)))


class Rule(Protocol):
    """A way to divide a kind of system into groups: a `Splitting`, or a network's `Routing`."""

    @property
    def name(self) -> str: ...

    def circuit(self, system: Any, scheme: Scheme, steps: int, /) -> Circuit: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class Formula:
    """A product formula, for any system that its rule takes."""

    splitting: Rule
    scheme: Scheme
    steps: int

    def circuit(self, system: object) -> Circuit:
        return self.splitting.circuit(system, self.scheme, self.steps)
