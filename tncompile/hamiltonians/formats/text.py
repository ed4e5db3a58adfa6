"""Pauli sums as text. Every line is a title, a comment or terms; anything else is refused."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from tncompile.errors import InputError
from tncompile.hamiltonians.formats.labels import DenseLabels
from tncompile.hamiltonians.formats.syntax import coefficient, pattern, pieces
from tncompile.hamiltonians.formats.titles import (
    HEADER,
    looks_like_label,
    looks_like_term,
    register_size,
)
from tncompile.hamiltonians.pauli_sum import MAX_TERMS, PauliString, PauliSum, Term, check_terms

MAX_TITLES = 1000
# A spreadsheet's #N/A or #NAME? is a lost value, not a comment.
COMMENTS = {
    "#": re.compile(r"#(?!N/A|DIV/0!|(?:NAME|VALUE|REF|NUM)[?!]).*"),
    "//": re.compile(r"//.*"),
    "%": re.compile(r"^[ \t]*%.*", re.MULTILINE),
}
SPELLINGS = {
    **dict.fromkeys(",;:|\"'“”‘’\ufeff\u200b", " "),
    **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"),
    **dict.fromkeys("·×⊗", "*"),
    **dict.fromkeys(("QML.", "QP.", "WIRES=", "NP.FLOAT64", "NP.COMPLEX128"), ""),
    **{f"PAULI{letter}(": f"{letter}(" for letter in "XYZ"},
    "IDENTITY(": "I(",
}
LINE = re.compile(r"\S.*")
RULER = re.compile(r"[-=_*+~`\s]{3,}")
JOINING_MINUS = re.compile(r"[+\s]+-")  # before the next term; "1.5-" may be a negative
NAME = pattern(r"(?:H|HAMILTONIAN) = (?=[(\[]|.*[IXYZ\[])")
DECIMAL_COMMA = re.compile(r"\d,\d")
# 0,5 X may be a half, or nothing times X on qubit 5. A third column, as in 0,5,X, settles it.
COMMA_OR_SITE = re.compile(r"""\n[-+ \t"']*+\d++,\d++[ \t;"']*+[IXYZixyz][ \t;"']*+(?![^\n#])""")
# A spreadsheet may show −1.5 as (1.5), and then it shows no minus anywhere.
BRACKETED_CELL = re.compile(r"""[\n,;\t]"?\([\d.]++\)"?(?![^\n,;\t])""")
EXAMPLES = "a term is written 0.5 [X0 Z1], 0.5 XZ 0 1 or XZI 0.5"


def parse_text(text: str, source: str, qubit_order: str | None) -> PauliSum:
    """Read the terms. Comments, blank lines, letter case and leading titles change nothing."""
    return _Reader(text, source, qubit_order).read()


class _Reader:
    def __init__(self, text: str, source: str, qubit_order: str | None) -> None:
        self.typed, self.source = text, source
        self.labels = DenseLabels(qubit_order, source)
        self.titles: list[tuple[int, str]] = []
        self.count = 0

    def read(self) -> PauliSum:
        self._refuse_ambiguous_numbers()
        try:
            hamiltonian = self.labels.collect(self._terms())
        finally:
            for number, title in self.titles:
                if self.labels.width and looks_like_label(title, self.labels.width):
                    raise self._unreadable(number) from None
        if not self.count:
            raise InputError(f"{self.source}: no terms found; {EXAMPLES}")
        for number, title in self.titles:
            if HEADER.fullmatch(title):
                size = register_size(title, self._origin(number), hamiltonian.qubits, self.count)
                if self.labels.width not in (0, size):
                    raise self._unreadable(number, f"the labels have length {self.labels.width}")
                hamiltonian = replace(hamiltonian, qubits=size)
        return hamiltonian

    def _refuse_ambiguous_numbers(self) -> None:
        text = "\n" + self.typed
        if match := COMMA_OR_SITE.search(text):
            raise self._unreadable(text.count("\n", 0, match.end()))
        if not re.search(r"-(?<!\w-)\d", text) and (match := BRACKETED_CELL.search(text)):
            cause = "the brackets may stand for a minus; write the number with its sign"
            raise self._unreadable(text.count("\n", 0, match.end()), cause)

    def _origin(self, number: int) -> str:
        return f"{self.source}, line {number}: "

    def _unreadable(self, number: int, cause: str = "") -> InputError:
        typed = next(islice(re.finditer("^.*", self.typed, re.MULTILINE), number - 1, None))[0]
        if re.search(r"\[\s*\d+\^", typed):
            cause = "these are ladder operators; map them to qubits first"
        elif DECIMAL_COMMA.search(typed) and "." not in typed:
            cause = f"write decimals with a point, and no thousands separator; {cause or EXAMPLES}"
        shown = typed.strip() if len(typed) < 80 else f"{typed[:40]}…{typed[-30:]}"
        cause = cause or f"{EXAMPLES}, and a comment starts with #"
        return InputError(f"{self._origin(number)}cannot read {shown!r}; {cause}")

    def _lines(self) -> Iterator[tuple[int, str]]:
        """The lines that hold anything, by number, in the one spelling that the syntax knows."""
        text = self.typed.upper()
        for mark, comment in COMMENTS.items():
            text = comment.sub("", text) if mark in text else text
        for spelling, plain in SPELLINGS.items():
            text = text.replace(spelling, plain)
        check_terms(text.count("] +"), f"{self.source}: ")
        if text.count("\n") > MAX_TERMS:
            count = sum(1 for _ in islice(LINE.finditer(text), MAX_TERMS + MAX_TITLES + 1))
            check_terms(count - MAX_TITLES, f"{self.source}: ")
        number, position = 1, 0
        for match in LINE.finditer(text):
            number += text.count("\n", position, position := match.start())
            yield number, match[0].rstrip()

    def _body(self) -> Iterator[tuple[int, str]]:
        """The lines from the first term on, without the brackets that may enclose them all."""
        lines, opened = self._lines(), 0
        for number, line in lines:
            line = line[name.end() :] if (name := NAME.match(line)) else line
            if line in ("(", "[") and not opened:
                opened = number
            elif line in ("-", "(") or (looks_like_term(line) and not HEADER.fullmatch(line)):
                yield number, line
                break
            elif len(self.titles) == MAX_TITLES:
                return
            else:
                self.titles.append((number, line))
        for number, line in lines:
            if opened and line in (")", "]"):
                opened = 0
            elif line[-1].isalnum() or not RULER.fullmatch(line):
                yield number, line
        if opened:
            raise self._unreadable(opened, "this bracket is never closed")

    def _terms(self) -> Iterator[Term]:
        labels = self.labels
        string: PauliString
        carried = ""  # the signs that ended the line before
        needs_sign = 0  # the line of the term before, if that had no coefficient
        bare_number = 0  # the first line with a constant
        any_paulis = False
        needs_paulis = False  # whether this format spells out the identity
        for number, whole in self._body():
            origin, line = self._origin(number), whole.rstrip("+- \t")
            try:
                for signs, value, paulis in pieces(line) if line else ():
                    signs, carried = carried + signs, ""
                    if value is None and isinstance(paulis, str):
                        raise self._unreadable(number, "the label has no coefficient")
                    if (needs_sign or value is None) and self.count and not signs.strip():
                        lost = number if value is None else needs_sign
                        raise self._unreadable(lost, "the term has no coefficient")
                    needs_sign = number if value is None else 0
                    if paulis is None:
                        bare_number, string = bare_number or number, ()
                    elif isinstance(paulis, str):
                        string = labels.string(paulis, origin)
                    else:
                        string = labels.numbered(paulis, origin)
                    any_paulis = any_paulis or paulis is not None
                    needs_paulis = needs_paulis or line[-1] == "]"
                    self.count += 1
                    yield Term(coefficient(value or "1", signs.count("-") % 2 == 1), string, origin)
            except InputError:
                raise
            except ValueError:
                raise self._unreadable(number) from None
            carried += (ending := whole[len(line) :])
            if "-" in ending and not (line and JOINING_MINUS.fullmatch(ending)):
                raise self._unreadable(number, "it is unclear what the last minus belongs to")
        if "-" in carried:
            raise self._unreadable(number, "no term follows the last sign")
        if bare_number and (needs_paulis or not any_paulis or labels.width):
            raise self._unreadable(bare_number, "a number there has no Pauli string")
