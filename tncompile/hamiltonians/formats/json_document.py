"""Pauli sums as JSON, and as the Python lists and dictionaries of the same shapes."""

import json
import re
from dataclasses import replace
from typing import Any

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.formats.json_term import Pairs, index_of, pairs_of, parts_of, read_term
from tncompile.hamiltonians.formats.labels import DenseLabels
from tncompile.hamiltonians.pauli_sum import MAX_TERMS, PauliSum, check_size, check_terms

MAX_VALUES = 10 * MAX_TERMS
MAX_WRAPPERS = 4  # objects around the list of terms
# Comments are no part of JSON. They are passed over here, so that the refusal says so.
OPENING = re.compile(r'\s*(?:(?:#|//|```).*+\s*+){0,100}(?:\{|\[\s*(?:[\[{]|"[^"]*"\s*,))')


def is_json(text: str) -> bool:
    return bool(OPENING.match(text))


def parse_json(text: str, source: str, qubit_order: str | None) -> PauliSum:
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise TooLargeError(f"{source}: the JSON is past the limit of {MAX_VALUES:,} values")
    try:
        return from_containers(json.loads(text, object_pairs_hook=Pairs), source, qubit_order)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except InputError:
        raise
    except RecursionError, ValueError:
        raise TooLargeError(f"{source}: the JSON nests too deep, or a number is too long") from None


def from_containers(data: object, source: str, qubit_order: str | None) -> PauliSum:
    labels, origin = DenseLabels(qubit_order, source), f"{source}: "
    items, size = _items(data, origin, MAX_WRAPPERS)
    if not items:
        raise InputError(f"{origin}no terms found")
    check_terms(len(items), origin)
    hamiltonian = labels.collect(
        read_term(item, labels, f"{source}, term {number}: ")
        for number, item in enumerate(items, 1)
    )
    if size is None:
        return hamiltonian
    if size < hamiltonian.qubits or labels.width not in (0, size):
        raise InputError(
            f"{origin}it states {size} qubits, but its terms are on {hamiltonian.qubits}"
        )
    check_size(size, origin)
    return replace(hamiltonian, qubits=size)


def _items(data: Any, origin: str, wrappers: int) -> tuple[list[Any], int | None]:
    """The terms as they were written, and the number of qubits if the document states it."""
    pairs = pairs_of(data)
    if pairs is None and isinstance(data, (list, tuple)):
        return list(data), None
    if pairs is None or not wrappers:
        raise InputError(f"{origin}expected a list of terms, but found {data!r:.60}")
    check_terms(len(pairs), origin)
    stated, others = parts_of(pairs, origin)
    columns = [stated[part] for part in ("paulis", "sites", "coefficient") if part in stated]
    size = None
    if "imaginary" in stated or (columns and "paulis" not in stated):
        raise InputError(f'{origin}name the labels "paulis" and their coefficients "coeffs"')
    if not columns:
        items, others = others, []
    elif "coefficient" not in stated:
        items, size = _items(stated["paulis"], origin, wrappers - 1)
    elif not all(isinstance(column, (list, tuple)) for column in columns):
        raise InputError(f"{origin}the labels and the coefficients must be two lists")
    elif len(set(map(len, columns))) > 1:
        lengths = " and ".join(str(len(column)) for column in columns)
        raise InputError(f"{origin}the lists of labels and coefficients have lengths {lengths}")
    else:
        items = list(zip(*columns, strict=True))
    for key, value in others:
        if _holds_terms(key, value):
            raise InputError(f"{origin}the key {key!r:.60} seems to hold terms too; make one list")
    if "constant" in stated:
        items.append(("I", stated["constant"]))
    size = stated.get("size", size)
    try:
        return items, None if size is None else index_of(size)
    except ValueError:
        raise InputError(f"{origin}the number of qubits is {size!r:.60}") from None


def _holds_terms(key: object, value: object) -> bool:
    """Whether what was taken for a remark beside the terms is a term, or a list of them."""
    inside = pairs_of(value) or (value if isinstance(value, list) else [])
    for items in ([(key, value)] if str(key).isupper() else [], inside[:3]):
        try:
            if [read_term(item, DenseLabels("left", ""), "") for item in items]:
                return True
        except InputError:
            pass
    return False
