"""The Jordan–Wigner map: mode p is qubit p, and occupied is |1⟩.

    c†_p = Z_0 … Z_{p−1} X_p (1 + Z_p)/2        c_p = Z_0 … Z_{p−1} X_p (1 − Z_p)/2

A product of Paulis is held as two bit masks, X^x Z^z, so that multiplying only ever gives a sign.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tncompile.errors import TooLargeError
from tncompile.hamiltonians.pauli_sum import MAX_TERMS, PauliString, Term, check_size, check_terms

MAX_LADDERS = 12  # in one product, which becomes 2^ladders Pauli strings
MAX_EXPANSIONS = 16 * MAX_TERMS
CANCELLED = 1e-14  # a sum this small beside the sizes of its parts is rounding
LETTER_OF_DIGIT = str.maketrans("0123", "IXZY")

# A coefficient and its ladder operators, left to right, each (mode, 1 for c† or 0 for c).
Product = tuple[complex, Sequence[tuple[int, int]]]


def jordan_wigner(products: Iterable[Product], origin: str = "") -> Iterator[Term]:
    """The Pauli terms of a sum of products of ladder operators."""
    # Only products that flip the same qubits can share a string, so each group is summed alone.
    groups: defaultdict[int, list[Product]] = defaultdict(list)
    expansions = 0
    for count, product in enumerate(products, 1):
        ladders, flips = product[1], 0
        expansions += 1 << min(len(ladders), MAX_LADDERS)
        if len(ladders) > MAX_LADDERS or expansions > MAX_EXPANSIONS:
            raise TooLargeError(
                f"{origin}past the limit of {MAX_LADDERS} ladder operators in a term, "
                f"or of {MAX_EXPANSIONS:,} Pauli strings before they are added up"
            )
        check_terms(count, origin)
        for mode, _ in ladders:
            check_size(mode + 1, origin)
            flips ^= 1 << int(mode)
        groups[flips].append(product)
    for flips, group in groups.items():
        sums: defaultdict[int, complex] = defaultdict(float)
        sizes: defaultdict[int, float] = defaultdict(float)
        for coefficient, ladders in group:
            size = abs(coefficient) / 2 ** len(ladders)
            for phases, value in _expand(coefficient, ladders):
                sums[phases] += value
                sizes[phases] += size
        for phases, value in sums.items():
            if not abs(value) < CANCELLED * sizes[phases]:  # NaN goes on, to be refused by name
                factor = (1, -1j, -1, 1j)[(flips & phases).bit_count() % 4]  # XZ = −iY
                yield Term(factor * value, _string(flips, phases), origin)


def _expand(coefficient: complex, ladders: Sequence[tuple[int, int]]) -> list[tuple[int, complex]]:
    """The mask z and the coefficient of each X^x Z^z in a product."""
    parts = [(0, coefficient / 2 ** len(ladders))]
    for mode, creates in ladders:
        bit = 1 << int(mode)
        below, sign = bit - 1, 1 if creates else -1
        parts = [(phases ^ below, -value if phases & bit else value) for phases, value in parts]
        parts += [(phases ^ bit, sign * value) for phases, value in parts]
    return parts


def _string(flips: int, phases: int) -> PauliString:
    support = flips | phases
    lowest = max((support & -support).bit_length() - 1, 0)
    # Binary digits read as hexadecimal ones give a digit x + 2z for each qubit.
    digits = int(f"{flips >> lowest:b}", 16) + 2 * int(f"{phases >> lowest:b}", 16)
    letters = f"{digits:x}".translate(LETTER_OF_DIGIT)[::-1]
    return tuple([factor for factor in enumerate(letters, lowest) if factor[1] != "I"])
