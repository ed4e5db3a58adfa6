"""What may stand above the first term: titles, column names, and a header of sizes."""

import re

from tncompile.errors import InputError
from tncompile.hamiltonians.formats.syntax import REAL
from tncompile.hamiltonians.pauli_sum import check_size

HEADER = re.compile(r"\d{1,18}(?:\s+\d{1,18}){0,3}")
DATE = re.compile(r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?:[\sT][\d\s.Z+-]*)?")
MARKS = re.compile(r"\[\s*(?:[A-Z]\s*\d|\d+\^|\]|$|[IXYZ]+\b)|\b[IXYZ]\(|#[A-Z]|\x1b|[-*@]\s*\($")
TOKEN = re.compile(rf"({REAL}J?(?![A-HK-W]))|([A-Z][A-Z\d_]*)")
LATTICE = re.compile(r"\b\d++(?:X\d++| X \d++)+ (?:SQUARE|LATTICE|GRID|LADDER)\b")
NAMED_MODEL = re.compile(r"[XYZ]{2,3}\s+(?:MODEL|CHAIN|RING|LADDER|HAMILTONIAN)\b")
LONGEST = 20_000  # characters of a line that are looked at


def _shape(line: str) -> str:
    """A letter for each word.

    i: an integer; d: a decimal; p: Pauli letters; s: Pauli letters with qubit numbers;
    m: mostly Pauli letters, as in a mistyped label; w: any other word.
    """
    shape = ""
    for number, word in TOKEN.findall(line[:LONGEST]):
        letters = re.sub(r"[\d_]", "", word)
        others = len(re.sub("[IXYZ]", "", letters))
        if number:
            shape += "i" if number.isdigit() else "d"
        elif re.search("_[A-W]|_$", word) and len(word) < 4:
            shape += "w"  # a formula's Z_i
        elif not others:
            shape += "p" if letters == word else "s"
        else:
            shape += "m" if 2 * others <= len(letters) else "w"
    return shape


def looks_like_term(line: str) -> bool:
    """Whether skipping this line might lose a term."""
    if DATE.fullmatch(line):
        return False
    line = LATTICE.sub("", line[:LONGEST])
    shape = _shape(line)
    return bool(
        MARKS.search(line)
        or re.fullmatch("[idpsm]+|w?(s+|p+i+|(ip)+)w?", shape)  # no prose, or "J ZZ 0 1"
        or re.match("d|i+[psm]|[psm]+[id]", shape)  # a term with a remark after it
        or re.search("d[ps]|[ps]d|ss", shape)
        or (re.match("i|.*s", shape) and not re.search("[A-Z]{3}", line))  # "1 Q0"
    )


def looks_like_label(line: str, width: int) -> bool:
    """Whether this line holds a damaged term, in a file whose labels have length `width`."""
    if NAMED_MODEL.match(line):
        return False
    if len(fields := line.split(maxsplit=2)) == 2 and width in map(len, fields):
        label, other = fields if len(fields[0]) == width else fields[::-1]
        if label.isalpha() and (_shape(label) in ("p", "m") or _shape(other) in ("i", "d")):
            return True  # half of a term: "XIZ n/a", "ABC 0.5"
    if width < 2 or not re.search(f"(?<![A-Z])[IXYZ]{{{width}}}(?![A-Z])", line[:LONGEST]):
        return False
    shape = _shape(line)
    return width > len("XXZ") or ("d" in shape and len(shape) <= 5)  # else a name in a sentence


def register_size(header: str, origin: str, needed: int, terms: int) -> int:
    """The qubits of a file with a header such as "n k", whose `terms` terms touch `needed`.

    The first number counts the qubits or the terms. Qubits numbered from 1 need one more.
    """
    first, *rest = map(int, header.split())
    if first in (needed, needed - 1) or (first == terms and rest[:1] in ([], [needed])):
        return needed
    if first > needed and rest:
        check_size(first, origin)
        return first
    raise InputError(
        f"{origin}the header {header!r} counts neither the {needed} qubits nor the {terms} terms "
        f"below it. Start the line with # to skip it, or write a constant as {first}.0"
    )
