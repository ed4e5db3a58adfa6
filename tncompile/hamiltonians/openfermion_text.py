"""Pauli sums as OpenFermion prints them: `0.5 [X0 Z1] +`."""

import re
from collections.abc import Iterable

from tncompile.errors import InputError
from tncompile.hamiltonians.pauli_sum import PauliString, PauliSum, Term, collect

COMMENT = re.compile(r"#.*|//.*")
SEPARATORS = " \t,;\"'"
TERM = re.compile(r"([^\[\]]*)\[([^\[\]]*)\]")
FACTORS = re.compile(r"(?:[\s,;*]*[IXYZ]\s*\d{1,18})*[\s,;]*")
FACTOR = re.compile(r"([IXYZ])\s*(\d+)")
# Before the first term a line may be a title, unless it has one of these marks of a term.
TERM_LIKE = re.compile(r"\[\s*([A-Z]?\s*\d|\]|$|[IXYZ]\b)|\b[XYZ]_?\(?\d+\b|^[-+\d\s.,;()EJIXYZ]+$")


def _coefficient(text: str) -> complex:
    """The number before a bracket, with the + or − that joins it to the term before."""
    text = text.strip(SEPARATORS + "*")
    number = text.lstrip("+-" + SEPARATORS)
    minus_signs = text[: len(text) - len(number)].count("-")
    number = re.sub(r"\s*([-+()])\s*", r"\1", number) or "1"
    if number.startswith("("):
        return -complex(number) if minus_signs % 2 else complex(number)
    return complex("-" * (minus_signs % 2) + number)


def parse_strings(texts: Iterable[object]) -> list[PauliString]:
    """Pauli strings such as "X0 Z1", in their order. The identity and repeats are refused."""
    strings: dict[PauliString, None] = {}
    for index, text in enumerate(texts):
        found = parse_openfermion(f"1 [{str(text).strip(' []')}]", f"term {index}").terms
        if len(found) != 1 or (string := next(iter(found))) in strings or not string:
            raise InputError(f"term {index}, {text!r}, is not a new Pauli string such as 'X0 Z1'")
        strings[string] = None
    return list(strings)


def parse_openfermion(text: str, source: str) -> PauliSum:
    """Read the terms. Comments, blank lines, letter case and leading titles change nothing."""
    terms: list[Term] = []
    joiner = ""  # the signs that ended the line before
    for number, typed in enumerate(text.replace("\N{MINUS SIGN}", "-").splitlines(), 1):
        line = " ".join(COMMENT.sub("", typed).upper().split()).strip(SEPARATORS)
        origin = f"{source}, line {number}: "
        if not terms and not (TERM_LIKE.search(line) and line.strip("- ")):
            continue
        position = 0
        while match := TERM.match(line, position):
            position, (before, inside) = match.end(), match.groups()
            if not FACTORS.fullmatch(inside):
                raise InputError(
                    f"{origin}cannot read [{inside[:60]}]; write X, Y or Z with a qubit's number, "
                    "as in [X0 Z1]"
                )
            try:
                coefficient = _coefficient(joiner + before)
            except ValueError:
                hint = "; write decimals with a point" if re.search(r"\d,\d", before) else ""
                shown = before.strip()[:60]
                raise InputError(f"{origin}cannot read the coefficient {shown!r}{hint}") from None
            string = tuple((int(qubit), letter) for letter, qubit in FACTOR.findall(inside))
            terms.append(Term(coefficient, string, origin))
            joiner = ""
        joiner += line[position:]
        if joiner.strip("+-" + SEPARATORS) or joiner.count("-") > 1:
            raise InputError(
                f"{origin}cannot read {typed.strip()[:60]!r}; a term is written 0.5 [X0 Z1], "
                "and a comment starts with #"
            )
    if not terms:
        raise InputError(f"{source}: no terms found; a term is written 0.5 [X0 Z1]")
    return collect(terms)
