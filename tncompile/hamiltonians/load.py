"""From whatever the user gives as a target to a Pauli sum."""

import gc
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from tncompile.errors import InputError, TooLargeError
from tncompile.files import read_opening, read_text
from tncompile.hamiltonians.formats import hdf5
from tncompile.hamiltonians.formats.fcidump import is_fcidump, parse_fcidump
from tncompile.hamiltonians.formats.json_document import from_containers, is_json, parse_json
from tncompile.hamiltonians.formats.objects import class_names, from_object
from tncompile.hamiltonians.formats.text import parse_text
from tncompile.hamiltonians.lattices import Graph
from tncompile.hamiltonians.models import MODELS, SPECIFICATION, build_model
from tncompile.hamiltonians.pauli_sum import PauliSum, check_size
from tncompile.options import CHOICES

# The version line, or without it a statement that only OpenQASM has.
QASM = re.compile(
    r"(?:^|\r|\*/)[ \t\ufeff]*(?:OPENQASM\s+\d|include\s*[\"'][^\n]{1,200}\.inc[\"']"
    r"|(?:qreg\s+\w+|qubit)\s*\[\s*\w+\s*\][\w ]*;)",
    re.MULTILINE,
)
OPENING = 1 << 18  # characters in which a circuit shows itself
ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b")
# A string that names no file is the Hamiltonian itself if it has lines, ends in a bracket, holds a
# factor such as X(0), or is made of Pauli letters and numbers with something between them.
WRITTEN_OUT = re.compile(
    r"\n|[\]}][\s+]*$|(?:\b|Pauli)[XYZ]\([\[\w=(]{1,20}[)\]](?!\.)"
    r"|^(?=.*[\s*(+])(?=.*[XYZ])[-+*@.,;:='()\[\]_\s\dIXYZEJH]+$",
    re.IGNORECASE,
)


def is_circuit(target: object) -> bool:
    """Whether this is an OpenQASM file, OpenQASM text or a Qiskit `QuantumCircuit`."""
    if isinstance(target, str | os.PathLike) and os.path.isfile(target):
        return bool(QASM.search(read_opening(target, OPENING).decode(errors="replace")))
    if isinstance(target, str):
        return bool(QASM.search(target, 0, OPENING))
    return "qiskit.QuantumCircuit" in class_names(target)


def is_model(target: object) -> bool:
    """Whether this names a built-in model, and no file."""
    match = (
        isinstance(target, str) and not os.path.exists(target) and SPECIFICATION.fullmatch(target)
    )
    return bool(match and match[1].lower() in MODELS)


def load_hamiltonian(
    target: object,
    qubits: int | None = None,
    *,
    qubit_order: str | None = None,
    key: str | None = None,
    device: Graph | None = None,
) -> PauliSum:
    """Read a model specification, a file, a file's text or a library's operator.

    `qubits` widens the register. `qubit_order` is the end of a dense label that is qubit 0, "left"
    or "right". `key` names a data set in an HDF5 file. A model with no size takes `device`.
    """
    if qubit_order not in (None, *CHOICES["qubit_order"]):
        raise InputError(f"--qubit-order must be left or right, not {qubit_order!r}")
    if not isinstance(key, str | None):
        raise InputError(f"--key must be the name of a data set, not {key!r}")
    if is_circuit(target):
        raise InputError("the target is a circuit, but a Hamiltonian is needed here")
    check_size(qubits or 0)
    with _many_small_objects(target):
        hamiltonian = _read(target, qubits, qubit_order, key, device)
    if qubits is None:
        return hamiltonian
    if qubits < hamiltonian.qubits:
        raise InputError(f"qubits is {qubits}, but the Hamiltonian has {hamiltonian.qubits}")
    return replace(hamiltonian, qubits=qubits)


@contextmanager
def _many_small_objects(target: object) -> Iterator[None]:
    """Terms form no cycles, and looking for some would take as long as reading them."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except MemoryError:
        raise TooLargeError(f"there is not enough memory to read {describe(target):.200}") from None
    finally:
        if was_collecting:
            gc.enable()


def _read(
    target: object,
    qubits: int | None,
    qubit_order: str | None,
    key: str | None,
    device: Graph | None,
) -> PauliSum:
    if isinstance(target, str | os.PathLike) and os.path.isfile(target):
        opening = read_opening(target, len(hdf5.SIGNATURE))
        if opening == hdf5.SIGNATURE:
            return _parse(*hdf5.read_data_set(os.fspath(target), key), qubit_order)
        if opening.startswith(ARCHIVES):
            raise InputError(f"{target} is an archive or a workbook; unpack it, or save it as CSV")
    hamiltonian = (
        build_model(str(target), device)
        if is_model(target)
        else _read_keyless(target, qubits, qubit_order)
    )
    if key is not None:
        raise InputError("--key chooses a data set of an HDF5 file, and the target is not one")
    return hamiltonian


def _read_keyless(target: object, qubits: int | None, qubit_order: str | None) -> PauliSum:
    if isinstance(target, str) and not os.path.exists(target):
        if WRITTEN_OUT.search(target):
            text = re.sub("\r\n?", "\n", target.removeprefix("\ufeff"))
            return _parse(text, "the Hamiltonian", qubit_order)
        if (model := SPECIFICATION.fullmatch(target)) and model[2] is not None:
            return build_model(target)
    if isinstance(target, str | os.PathLike):
        return _parse(read_text(target), os.fspath(target), qubit_order)
    if isinstance(target, PauliSum):
        return target
    if (hamiltonian := from_object(target, qubits)) is not None:
        return hamiltonian
    if isinstance(target, Mapping | list | tuple):
        return from_containers(target, "the Hamiltonian", qubit_order)
    raise InputError(
        f"cannot read a Hamiltonian from a {type(target).__name__}; give a model such as "
        "'ising:n=50', a file, its text, or a sum of Paulis from Qiskit, OpenFermion, PennyLane, "
        "Cirq or quimb"
    )


def _parse(text: str, source: str, qubit_order: str | None) -> PauliSum:
    if is_json(text):
        return parse_json(text, source, qubit_order)
    if is_fcidump(text):
        return parse_fcidump(text, source)
    return parse_text(text, source, qubit_order)


def describe(target: object) -> str:
    """The target as a report names it: as it was typed, or by its type."""
    return os.fspath(target) if isinstance(target, str | os.PathLike) else type(target).__name__
