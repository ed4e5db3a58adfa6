"""A Hermitian sum of Pauli strings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tncompile.errors import InputError, TooLargeError

MAX_QUBITS = 10_000
MAX_TERMS = 2_000_000  # as read, before repeats are added up
MAX_FACTORS = 100_000_000  # Pauli matrices in all the terms together
LETTERS = "IXYZ"
ROUNDING = 1e-12  # an imaginary part this small beside the largest term is rounding

# (qubit, letter) pairs in the order of the qubits; the identity is empty.
PauliString = tuple[tuple[int, str], ...]


class Term(NamedTuple):
    """A term as it was read. `origin`, such as "h.txt, line 3: ", opens messages about it."""

    coefficient: complex
    string: PauliString
    origin: str = ""


@dataclass(frozen=True)
class PauliSum:
    """Σ coefficient·string, with each string once and no zero coefficient."""

    qubits: int
    terms: Mapping[PauliString, float]


def label(string: PauliString) -> str:
    return "[" + " ".join(f"{letter}{qubit}" for qubit, letter in string) + "]"


def check_size(qubits: int, origin: str = "") -> None:
    if qubits > MAX_QUBITS:
        raise TooLargeError(f"{origin}{qubits} qubits is past the limit of {MAX_QUBITS}")


def check_terms(count: int, origin: str = "") -> None:
    if count > MAX_TERMS:
        raise TooLargeError(f"{origin}the number of terms is past the limit of {MAX_TERMS:,}")


class _Characters(dict[tuple[int, str], str]):
    """One character for each factor, in the factors' order, and none for an identity.

    Spelt with them, a string takes two bytes a factor, and is hashed and sorted as fast as text.
    """

    def __missing__(self, factor: tuple[int, str]) -> str:
        qubit, letter = factor
        check_size(qubit + 1)
        self[factor] = "" if letter == "I" else chr(4 * qubit + LETTERS.index(letter))
        return self[factor]


def collect(terms: Iterable[Term], qubits: int = 1) -> PauliSum:
    """Add up repeated strings, on at least `qubits` qubits. The terms' order does not matter."""
    check_size(qubits)
    characters = _Characters()
    reals: dict[str, float] = {}
    repeats: dict[str, list[float]] = {}
    imaginaries: dict[str, tuple[float, str]] = {}  # with where the first was read
    factors = 0
    for count, (coefficient, string, origin) in enumerate(terms, 1):
        real, imaginary = float(coefficient.real), coefficient.imag
        if not (abs(real) <= 1e300 and abs(imaginary) <= 1e300):
            raise InputError(
                f"{origin}the term {label(string)} has the coefficient {_show(coefficient)}, "
                "which is not finite"
            )
        if len(dict(string)) < len(string):
            raise InputError(f"{origin}the term {label(string)} names a qubit twice")
        factors += len(string)
        if count > MAX_TERMS or factors > MAX_FACTORS:
            check_terms(count, origin)
            raise TooLargeError(f"{origin}the terms are past the limit of {MAX_FACTORS:,} factors")
        try:
            spelling = "".join(sorted(map(characters.__getitem__, string)))
        except TooLargeError as error:
            raise TooLargeError(f"{origin}{error}") from None
        if spelling in reals:
            repeats.setdefault(spelling, [reals[spelling]]).append(real)
        reals[spelling] = real
        if imaginary:
            before, origin = imaginaries.get(spelling, (0.0, origin))
            imaginaries[spelling] = before + imaginary, origin

    for spelling, parts in repeats.items():
        total = math.fsum(parts)
        reals[spelling] = total if abs(total) > 1e-15 * max(map(abs, parts)) else 0.0
    factor_of = {character: factor for factor, character in characters.items()}.__getitem__
    scale = max((abs(value) for spelling, value in reals.items() if spelling), default=0.0)
    for spelling, (imaginary, origin) in imaginaries.items():
        if abs(imaginary) > ROUNDING * max(scale, abs(reals[spelling])):
            raise InputError(
                f"{origin}the term {label(tuple(map(factor_of, spelling)))} has the complex "
                f"coefficient {_show(complex(reals[spelling], imaginary))}, "
                "so the Hamiltonian is not Hermitian"
            )
    sums = {
        tuple(map(factor_of, spelling)): value
        for spelling in sorted(reals)
        if (value := reals[spelling])
    }
    return PauliSum(max([qubits, *(qubit + 1 for qubit, _ in characters)]), sums)


def relabelled(hamiltonian: PauliSum, placement: Sequence[int], qubits: int | None) -> PauliSum:
    """The sum with its qubit k moved to `placement[k]`, in a register of `qubits`."""
    if qubits is not None and max(placement) >= qubits:
        raise InputError(f"the placement names qubit {max(placement)}, but qubits is {qubits}")
    moved = (
        Term(value, tuple((placement[qubit], letter) for qubit, letter in string))
        for string, value in hamiltonian.terms.items()
    )
    return collect(moved, qubits or max(placement) + 1)


def _show(value: complex) -> str:
    return str(value if value.imag else value.real)
