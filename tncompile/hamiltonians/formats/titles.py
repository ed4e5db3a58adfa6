"""What may stand above the first term: titles, column names, and a header of sizes."""

import re

from tncompile.errors import InputError
from tncompile.hamiltonians.formats.syntax import REAL
from tncompile.hamiltonians.pauli_sum import check_size

HEADER = re.compile(r"\d{1,18}(?:\s+\d{1,18}){0,3}")
DATE = re.compile(r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?:[\sT][\d\s.Z+-]*)?")
MARKS = re.compile(r"\[\s*(?:[A-Z]\s*\d|\d+\^|\]|$|[IXYZ]+\b)|\b[IXYZ]\(|#[A-Z]|[-*@]\s*\($")
TOKEN = re.compile(rf"({REAL}J?(?![A-HK-W]))|([A-Z][A-Z\d_]*)")
LONGEST = 20_000  # characters of a line that are looked at
LONGEST_NAME = 3  # of a model, such as XXZ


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
        elif not others:
            shape += "p" if letters == word else "s"
        else:
            shape += "m" if 2 * others <= len(letters) else "w"
    return shape


def looks_like_term(line: str, width: int = 0) -> bool:
    """Whether skipping this line might lose a term, in a file whose labels have length `width`."""
    if DATE.fullmatch(line):
        return False
    if len(fields := line.split(maxsplit=2)) == 2 and width in map(len, fields):
        label, other = map(_shape, fields if len(fields[0]) == width else fields[::-1])
        if label in ("p", "m") or other in ("i", "d"):
            return True  # half of a term: "XIZ n/a", "ABC 0.5"
    if width > LONGEST_NAME and re.search(f"[IXYZ]{{{width}}}", line[:LONGEST]):
        return True
    shape = _shape(line)
    return bool(
        MARKS.search(line)
        or re.fullmatch("[idpsm]+|w?(s+|p+i+|(ip)+)w?|dwi+", shape)  # no prose, or "J ZZ 0 1"
        or re.match("[id]+[psm]|[psm]+[id]", shape)  # a term with a remark after it
        or re.search("d[ps]|[ps]d", shape)
    )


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
