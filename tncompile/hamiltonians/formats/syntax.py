"""How one line of text spells terms. Lines arrive in capitals, with separators made spaces."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from tncompile.errors import InputError
from tncompile.hamiltonians.pauli_sum import MAX_QUBITS, PauliString, Term, collect

# What a term acts with: a dense label, numbered factors, or nothing if it is a bare number.
Paulis = str | PauliString | None
# The signs before a term, its coefficient (None if it has none) and what it acts with.
Piece = tuple[str, str | None, Paulis]


def pattern(text: str) -> re.Pattern[str]:
    """Compile with " " for optional space, "~" for required space and "…" for "once or more".

    Space is never given back, and repeats are bounded, so time and memory stay linear.
    """
    repeats = f"{{1,{MAX_QUBITS + 1}}}"
    return re.compile(text.replace(" ", r"\s*+").replace("~", r"\s++").replace("…", repeats))


REAL = r"(?:(?:\d++(?:\.\d*+)?|\.\d++)(?:[ED][-+]?\d++)?|NAN|INF(?:INITY)?)"
NUMBER = rf"(?:{REAL}(?:J|[-+]{REAL}J)?|\( [-+]? {REAL}(?:J| [-+] {REAL}[IJ])? \))"
SITE = r"\d{1,18}+"
LABEL = r"(?:[IXYZ](?:~[IXYZ])…|[IXYZ]++)"
# X0, X 0, X_0, X_{0}, X[0], PennyLane's X(0), X([0]) and I([0, 1]), and Cirq's X(q(0)).
FACTOR = (
    rf"(?:[IXYZ](?:_? {SITE}|\({SITE}\)|\(\[{SITE}\]\)|\(Q\({SITE}\)\)|_?\{{{SITE}\}}|\[{SITE}\])"
    r"|I\([\[\]\d\s]*+\))"
)
PRODUCT = rf"{FACTOR}(?:(?: [*@]? {FACTOR})…)?"
FACTORS = rf"(?:\[ (?:{PRODUCT} )?\]|\( {PRODUCT} \)|{PRODUCT})"
SITES = rf"[(\[]?{SITE}(?:(?:~{SITE})…)?(?: [)\]])?"
NO_SITE = r"(?:(?<=[)\]])|(?=\s.*[.E]))"  # the sites are closed, or a decimal follows
LAST_NUMBER = rf"(?:~[*=] |~|[*=] )(?P<number>[-+]?{NUMBER})"
FIRST_NUMBER = rf"(?P<signs>[-+\s]*+)(?P<number>{NUMBER})"

_one_factor = re.compile(r"[IXYZ][^IXYZ]*\d").findall
_sites = re.compile(r"\d+").findall
_letters = re.compile(r"[IXYZ]").findall


@lru_cache(maxsize=8 * MAX_QUBITS)
def _factor(text: str) -> tuple[int, str]:
    return max(map(int, _sites(text))), text[0]  # an identity may name several qubits


def _factors(text: str) -> PauliString:
    return tuple(map(_factor, _one_factor(text)))


def _label(text: str) -> str:
    return "".join(text.split())


def _paired(text: str) -> PauliString:
    return tuple(zip(map(int, _sites(text)), _letters(text), strict=True))


# The terms that fill a line: XIZ 0.5; 0.5 XX 1 2; 0.5 1 X 2 X; X0 Z1 0.5; XX 1 2 0.5.
ROWS: list[tuple[re.Pattern[str], Callable[[str], Paulis]]] = [
    (pattern(rf"(?P<signs>)(?P<paulis>{LABEL}){LAST_NUMBER}"), _label),
    (pattern(rf"{FIRST_NUMBER} \*? (?P<paulis>{LABEL}~{SITES})"), _paired),
    (pattern(rf"{FIRST_NUMBER}(?P<paulis>(?:~{SITE} [IXYZ])…)"), _paired),
    (pattern(rf"(?P<signs>)(?P<paulis>{FACTORS}){LAST_NUMBER}"), _factors),
    (pattern(rf"(?P<signs>)(?P<paulis>{LABEL}~{SITES}){NO_SITE}{LAST_NUMBER}"), _paired),
]
# A term of a sum, which may go on after it: 0.5 [X0 Z1]; 0.5 * X(0) @ Z(1); 0.5 XIZ; 0.5.
SUMMAND = pattern(
    rf"([-+\s]*+)(?=\S)(?:({NUMBER})(?: \*(?= [(\[IXYZ]))? )?"
    rf"(?:({FACTORS})|({LABEL}|\[ {LABEL} \]))?(?: (?=[-+]|$)|(?<=\])(?= [\d.(]))"
)
# An entry of a list as Python prints it: [('XIZ', 0.5), ('IYI', (1+0j))].
ENTRY = pattern(rf"\[? \( ({LABEL})~([-+]?{NUMBER}) \) \]? ")
ONLY_FACTORS = pattern(rf" (?:{PRODUCT})? ")
_number = pattern(rf" [-+]? {NUMBER} ").fullmatch


def pieces(line: str) -> Iterator[Piece]:
    """The terms of a line. Raises ValueError where it cannot be read."""
    first = SUMMAND.match(line)
    if not (first and first[2] and first.end() == len(line)):
        for row, read in ROWS:
            if match := row.fullmatch(line):
                yield match["signs"], match["number"], read(match["paulis"])
                return
    if not first and (entry := ENTRY.match(line)):
        while entry:
            yield "", entry[2], _label(entry[1])
            entry = ENTRY.match(line, position := entry.end())
        if position < len(line):
            raise ValueError(line)
        return
    if not first and line[0] + line[-1] in ("()", "[]") and line[1:3] not in ("((", "[["):
        yield from pieces(line[1:-1].strip() or "?")  # any other tuple: (0.5, 'XIZ')
        return
    match = first
    while match:
        signs, number, factors, label = match.groups()
        if factors:
            yield signs, number, _factors(factors)
        elif label:
            yield signs, number, _label(label.strip("[]"))
        elif number is None or (len(signs) == 1 and line[match.start() - 1].isspace()):
            break  # in "0.5 X0 -0.1" the last number is another column, not a constant
        else:
            yield signs, number, None
        if match.end() == len(line):
            return
        match = SUMMAND.match(line, match.end())
    raise ValueError(line)


def coefficient(text: str, negated: bool = False) -> complex:
    """The value of a NUMBER, which may have a sign of its own."""
    if negated:  # joined to the text, because in −1+2j the sign is the real part's alone
        text = text[1:] if text[0] == "-" else "-" + text.lstrip("+")
    try:
        return complex(text)
    except ValueError:
        text = "".join(text.split()).replace("D", "E").replace("I)", "J)")
        return -complex(text[1:]) if text.startswith("-(") else complex(text.lstrip("+"))


def parse_number(text: str) -> complex | None:
    text = text.upper()
    return coefficient(text.strip()) if _number(text) else None


def parse_factors(text: str) -> PauliString | None:
    """The factors of a text such as "X0 Z1" or "[X0, Z1]", if that is what it is."""
    text = text.upper().replace(",", " ").strip().removeprefix("[")
    text = text.removesuffix("]") if text.count("]") > text.count("[") else text
    return _factors(text) if ONLY_FACTORS.fullmatch(text) else None


def parse_strings(texts: Iterable[object]) -> list[PauliString]:
    """Pauli strings such as "X0 Z1", in their order. The identity and repeats are refused."""
    strings: dict[PauliString, None] = {}
    for index, text in enumerate(texts):
        (string,) = collect([Term(1, parse_factors(str(text)) or (), f"term {index}: ")]).terms
        if not string or string in strings:
            raise InputError(f"term {index}, {text!r}, is not a new Pauli string such as 'X0 Z1'")
        strings[string] = None
    return list(strings)
