"""A Hermitian sum of Pauli strings."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tncompile.errors import InputError, TooLargeError

MAX_QUBITS = 10_000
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


def collect(terms: Iterable[Term], qubits: int = 1) -> PauliSum:
    """Add up repeated strings, on at least `qubits` qubits. The terms' order does not matter."""
    repeats: defaultdict[PauliString, list[Term]] = defaultdict(list)
    for term in terms:
        name = f"{term.origin}the term {label(term.string)}"
        if not cmath.isfinite(term.coefficient) or abs(term.coefficient.real) > 1e300:
            raise InputError(
                f"{name} has the coefficient {_show(term.coefficient)}, which is not finite"
            )
        touched = {qubit for qubit, _ in term.string}
        if len(touched) < len(term.string):
            raise InputError(f"{name} names a qubit twice")
        qubits = max(qubits, max(touched, default=0) + 1)
        check_size(qubits, term.origin)
        repeats[tuple(sorted(pair for pair in term.string if pair[1] != "I"))].append(term)

    sums = {}
    for string, group in sorted(repeats.items()):
        parts = [term.coefficient.real for term in group]
        if abs(total := math.fsum(parts)) > 1e-15 * max(map(abs, parts)):
            sums[string] = total
    scale = max((abs(value) for string, value in sums.items() if string), default=0.0)
    for string, group in repeats.items():
        real, imaginary = sums.get(string, 0.0), sum(term.coefficient.imag for term in group)
        if abs(imaginary) > ROUNDING * max(scale, abs(real)):
            raise InputError(
                f"{group[0].origin}the term {label(string)} has the complex coefficient "
                f"{_show(complex(real, imaginary))}, so the Hamiltonian is not Hermitian"
            )
    return PauliSum(qubits, sums)


def _show(value: complex) -> str:
    return str(value if value.imag else value.real)
