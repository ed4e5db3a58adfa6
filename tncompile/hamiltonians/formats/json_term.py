"""One term of a JSON document: a pair, a triple or a record."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tncompile.errors import InputError
from tncompile.hamiltonians.formats.labels import DenseLabels
from tncompile.hamiltonians.formats.syntax import parse_factors, parse_number
from tncompile.hamiltonians.pauli_sum import PauliString, Term

DENSE = re.compile("[IXYZixyz]+")
# The part that a key plays, and the names that it goes under.
PARTS = {
    "paulis": "terms term paulis pauli pauli_ops pauli_string pauli_strings pauli_terms label "
    "labels op ops operator operators string strings hamiltonian",
    "coefficient": "coeff coeffs coef coefs coefficient coefficients weight weights value",
    "sites": "qubit site sites wires indices",
    "size": "num_qubits n_qubits nqubits qubits",  # "qubits" gives the sites if it is a list
    "constant": "constant offset",
    "real": "real re",
    "imaginary": "imag im",
}
PART_OF = {name: part for part, names in PARTS.items() for name in names.split()}


class Pairs(tuple[tuple[Any, Any], ...]):
    """An object as it was written. A dictionary would silently drop a repeated key."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{key!r}: {value!r}" for key, value in self[:8]) + "}"


def pairs_of(value: object) -> Pairs | None:
    if isinstance(value, Pairs):
        return value
    if isinstance(value, (str, float, list, tuple)):  # quicker than asking for a Mapping
        return None
    return Pairs(value.items()) if isinstance(value, Mapping) else None


def parts_of(pairs: Pairs, origin: str) -> tuple[dict[str, Any], list[tuple[Any, Any]]]:
    """An object's values by the part that they play, and the pairs that play none."""
    parts, others = {}, []
    for key, value in pairs:
        part = PART_OF.get(str(key).lower())
        part = "sites" if part == "size" and isinstance(value, list) else part
        if part is None:
            others.append((key, value))
        elif part in parts:
            raise InputError(f"{origin}the key {key!r} gives the {part} a second time")
        else:
            parts[part] = value
    return parts, others


def index_of(value: Any) -> int:
    """A whole number that is not negative. Raises ValueError for anything else."""
    whole = type(value) in (int, str) or isinstance(value, np.integer)
    whole = whole or (isinstance(value, float) and value.is_integer())
    if not whole or (index := int(value)) < 0:
        raise ValueError(value)
    return index


def _number(value: Any) -> complex | None:
    """0.5, "0.5", "(0.5+0j)", [0.5, 0.0] or {"real": 0.5, "imag": 0}."""
    if isinstance(value, float):
        return value
    if isinstance(value, str):
        return parse_number(value)
    if (pairs := pairs_of(value)) is not None:
        if not pairs or PART_OF.get(pairs[0][0]) not in ("real", "imaginary"):
            return None
        parts, others = parts_of(pairs, "")
        if others or not parts.keys() <= {"real", "imaginary"}:
            return None
        return complex(float(parts.get("real", 0)), float(parts.get("imaginary", 0)))
    if isinstance(value, (list, tuple)):
        return complex(*value) if len(value) == 2 and float in map(type, value) else None
    return None if value is None or isinstance(value, bool) else complex(value)


def _factor(value: Any) -> tuple[int, str]:
    """[0, "X"], ["X", 0] or {"qubit": 0, "op": "X"}."""
    if isinstance(value, (Pairs, dict)):
        (one, first), (other, second) = value.items() if isinstance(value, dict) else value
        value = (first, second) if {PART_OF[one], PART_OF[other]} == {"sites", "paulis"} else ()
    site, letter = value
    if isinstance(site, str) and site.isalpha():
        site, letter = letter, site
    if letter not in ("X", "Y", "Z", "I", "x", "y", "z", "i"):
        raise ValueError(letter)
    return index_of(site), letter.upper()


def _string(paulis: Any, labels: DenseLabels, origin: str) -> PauliString:
    if not isinstance(paulis, str):
        return labels.numbered(tuple(map(_factor, pairs_of(paulis) or paulis)), origin)
    if DENSE.fullmatch(paulis := paulis.strip()):
        return labels.string(paulis.upper(), origin)
    if (string := parse_factors(paulis)) is None:
        raise ValueError(paulis)
    return labels.numbered(string, origin)


def _fields(item: Any, origin: str) -> list[Any]:
    """The Pauli letters, their sites if those are apart, and the coefficient, first or last."""
    if (pairs := pairs_of(item)) is None:
        return list(item) if isinstance(item, (list, tuple)) else []
    parts, others = parts_of(pairs, origin)
    if len(pairs) == 1 and others:
        return list(others[0])
    if "real" in parts and "coefficient" not in parts:
        parts["coefficient"] = {"re": parts.pop("real"), "im": parts.pop("imaginary", 0)}
    fields = [parts.pop(part) for part in ("paulis", "sites", "coefficient") if part in parts]
    if parts or others:
        key = others[0][0] if others else next(k for k, _ in pairs if PART_OF[k.lower()] in parts)
        raise InputError(f"{origin}cannot tell what the key {key!r:.60} means in a term")
    return fields


def read_term(item: Any, labels: DenseLabels, origin: str) -> Term:
    """["XIZ", 0.5], ["XZ", [0, 2], 0.5], [{"0": "X"}, 0.5], {"label": "XIZ", "coeff": 0.5}…"""
    try:
        fields = _fields(item, origin)
        if (value := _number(fields[-1])) is not None:
            paulis, *sites = fields[:-1]
        elif (value := _number(fields[0])) is not None:
            paulis, *sites = fields[1:]
        else:
            raise ValueError(item)
        if sites:
            (listed,) = sites
            paulis = zip(
                listed if isinstance(listed, (list, tuple)) else sites, paulis, strict=True
            )
        return Term(value, _string(paulis, labels, origin), origin)
    except InputError:
        raise
    except ValueError, TypeError, LookupError, OverflowError:
        raise InputError(
            f'{origin}cannot read {item!r:.100}; a term is written ["XIZ", 0.5] or '
            '[{"0": "X", "2": "Z"}, 0.5]'
        ) from None
