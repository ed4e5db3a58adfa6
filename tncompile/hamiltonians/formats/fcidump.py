"""FCIDUMP files of real, spin-restricted integrals, read by PySCF.

    H = E + Σ h_pq c†_pσ c_qσ + ½ Σ (pq|rs) c†_pσ c†_rτ c_sτ c_qσ

Orbital p, counted from 0, is qubit 2p for spin ↑ and 2p + 1 for spin ↓, as in OpenFermion.
"""

import io
import math
import re
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.fermions import Product, jordan_wigner
from tncompile.hamiltonians.formats.syntax import parse_number
from tncompile.hamiltonians.pauli_sum import PauliSum, collect

MAX_ORBITALS = 100
MAX_INTEGRALS = 100_000  # each becomes up to 16 products of ladder operators
START = re.compile(r"^[ \t]*[&$]FCI\b", re.MULTILINE | re.IGNORECASE)
END = re.compile(r"[&$/]END|/|\$", re.IGNORECASE)
UNSUPPORTED = re.compile(r"\b(I?UHF|TREL|COMPLEX)\s*=\s*(?:[1-9]|\.?T)", re.IGNORECASE)
HEADER_WITHIN = 1 << 16  # characters


class Integral(NamedTuple):
    value: float
    orbitals: tuple[int, ...]  # four, counted from 1; 0 stands for none
    origin: str


def is_fcidump(text: str) -> bool:
    return bool(START.search(text, 0, HEADER_WITHIN))


def parse_fcidump(text: str, source: str) -> PauliSum:
    start = START.search(text)
    end = start and END.search(text, start.end(), start.end() + HEADER_WITHIN)
    header = text[start.end() : end.start()] if start and end else ""
    size = re.search(r"\bNORB\s*=\s*0*([1-9]\d{0,17})", header, re.IGNORECASE)
    if not (end and size):
        raise InputError(f"{source}: the header needs a positive NORB, and &END after it")
    if flag := UNSUPPORTED.search(header):
        raise InputError(f"{source}: {flag[1]} is set; only real, restricted integrals are read")
    if (orbitals := int(size[1])) > MAX_ORBITALS:
        raise TooLargeError(f"{source}: {orbitals} orbitals is past the limit of {MAX_ORBITALS}")
    integrals = list(_integrals(text, end.end(), orbitals, source))
    if not integrals:
        raise InputError(f"{source}: no integrals found")
    tables = _tabulate(integrals, orbitals, source)
    return collect(jordan_wigner(_products(integrals, tables), f"{source}: "), 2 * orbitals)


def _integrals(text: str, position: int, orbitals: int, source: str) -> Iterator[Integral]:
    """The lines after the header, checked, and with their orbitals in descending order."""
    count = 0
    lines = io.StringIO(text[position:])
    for number, line in enumerate(lines, text.count("\n", 0, position) + 1):
        if not (fields := re.sub("[#!].*", "", line).replace(",", " ").split(maxsplit=5)):
            continue
        origin = f"{source}, line {number}: "
        value = parse_number(fields[0])
        indices = [int(field) for field in fields[1:] if field.isdecimal() and len(field) < 9]
        if (
            value is None
            or value.imag
            or not math.isfinite(value.real)
            or (len(fields), len(indices)) != (5, 4)
            or max(indices) > orbitals
            or "".join("1" if index else "0" for index in indices) not in "1111 1100 1000 0000"
        ):
            raise InputError(
                f"{origin}cannot read {line.strip()[:70]!r}; "
                f"expected a real number and four orbitals, each at most NORB = {orbitals}"
            )
        count += 1
        if count > MAX_INTEGRALS:
            raise TooLargeError(f"{source}: past the limit of {MAX_INTEGRALS:,} integrals")
        if indices[1] or not indices[0]:  # "e p 0 0 0" is an orbital's energy, and no part of H
            first, second = sorted(sorted(pair)[::-1] for pair in (indices[:2], indices[2:]))[::-1]
            yield Integral(value.real, (*first, *second), origin)


def _tabulate(integrals: list[Integral], orbitals: int, source: str) -> dict[str, Any]:
    """PySCF's tables. It is given the checked lines: at a blank one it would silently stop."""
    try:
        from pyscf.tools import fcidump
    except ImportError:
        raise InputError(
            f'{source}: reading FCIDUMP needs PySCF; install it with pip install ".[fcidump]"'
        ) from None
    lines = [f"{value!r} {' '.join(map(str, indices))}\n" for value, indices, _ in integrals]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "FCIDUMP")
        path.write_text(f"&FCI NORB={orbitals} &END\n" + "".join(lines))
        return dict(fcidump.read(path, verbose=False))


def _packed(high: int, low: int) -> int:
    """The place in PySCF's lower triangles."""
    return high * (high + 1) // 2 + low


def _products(integrals: list[Integral], tables: dict[str, Any]) -> Iterator[Product]:
    """Each integral's products, over both spins and every order of its orbitals."""
    seen = set()
    for typed, indices, origin in integrals:
        p, q, r, s = (index - 1 for index in indices)
        if r >= 0:
            value = float(tables["H2"][_packed(_packed(p, q), _packed(r, s))])
        else:
            value = float(tables["H1"][p, q] if p >= 0 else tables["ECORE"])
        if not math.isclose(typed, value, rel_tol=1e-8, abs_tol=1e-10):
            raise InputError(
                f"{origin}a later line gives this integral the value {value}; "
                "only real, restricted integrals, with their eightfold symmetry, are read"
            )
        if indices in seen or not value:
            continue
        seen.add(indices)
        if p < 0:
            yield value, ()
        elif r < 0:
            for (a, b), spin in product({(p, q), (q, p)}, (0, 1)):
                yield value, ((2 * a + spin, 1), (2 * b + spin, 0))
        else:
            # (rs|pq) gives the same products as (pq|rs), which cancels the ½ unless they are one.
            value *= 0.5 if (p, q) == (r, s) else 1
            for (a, b), (c, d), one, other in product(
                {(p, q), (q, p)}, {(r, s), (s, r)}, (0, 1), (0, 1)
            ):
                if one != other or (a != c and b != d):
                    modes = (2 * a + one, 2 * c + other, 2 * d + other, 2 * b + one)
                    yield value, tuple(zip(modes, (1, 1, 0, 0), strict=True))
