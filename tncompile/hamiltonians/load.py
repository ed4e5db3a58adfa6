"""From whatever the user gives as a target to a Pauli sum."""

import os
import re
from dataclasses import replace
from typing import Any

from tncompile.errors import InputError
from tncompile.files import read_opening, read_text
from tncompile.hamiltonians.models import MODELS, SPECIFICATION, build_model
from tncompile.hamiltonians.openfermion_text import parse_openfermion
from tncompile.hamiltonians.pauli_sum import PauliSum, Term, check_size, collect, label

# The version line, or without it a statement that only OpenQASM has.
QASM = re.compile(
    r"(?:^|\*/)[ \t\ufeff]*"
    r"(?:OPENQASM\s+\d|include\s*[\"'][^\n]{1,200}\.inc[\"']|(?:qreg\s+\w+|qubit)\s*\[\s*\w+\s*\][\w ]*;)",
    re.MULTILINE,
)
OPENING = 1 << 16  # characters in which a circuit shows itself


def is_circuit(target: object) -> bool:
    """Whether this is an OpenQASM file, OpenQASM text or a Qiskit `QuantumCircuit`."""
    if isinstance(target, str | os.PathLike) and os.path.isfile(target):
        return bool(QASM.search(read_opening(target, OPENING).decode(errors="replace")))
    if isinstance(target, str):
        return bool(QASM.search(target[:OPENING]))
    return any(kind.__name__ == "QuantumCircuit" for kind in type(target).__mro__)


def load_hamiltonian(
    target: object,
    qubits: int | None = None,
    *,
    qubit_order: str | None = None,
    key: str | None = None,
) -> PauliSum:
    """Read a model specification, a file, OpenFermion text or a Qiskit `SparsePauliOp`."""
    if qubit_order not in (None, "left", "right"):
        raise InputError(f"qubit_order must be left or right, not {qubit_order!r}")
    if is_circuit(target):
        raise InputError("the target is a circuit, but a Hamiltonian is needed here")
    hamiltonian = _read(target)
    if qubits is None:
        return hamiltonian
    check_size(qubits)
    if qubits < hamiltonian.qubits:
        raise InputError(f"qubits is {qubits}, but the Hamiltonian has {hamiltonian.qubits}")
    return replace(hamiltonian, qubits=qubits)


def _read(target: object) -> PauliSum:
    if isinstance(target, str) and not os.path.isfile(target):
        model = SPECIFICATION.fullmatch(target)
        if re.search(r"\]\s*\+?\s*$", target, re.MULTILINE):
            return parse_openfermion(target, "the Hamiltonian")
        if model and (model[2] is not None or model[1].lower() in MODELS):
            return build_model(target)
    if isinstance(target, str | os.PathLike):
        text = read_text(target)
        return parse_openfermion(text, os.fspath(target))
    # Whoever has such an object has imported Qiskit already.
    from qiskit.quantum_info import SparsePauliOp

    if isinstance(target, SparsePauliOp):
        return _from_qiskit(target)
    raise InputError(
        f"cannot read a Hamiltonian from a {type(target).__name__}; give a model such as "
        "'ising:n=50', a file, OpenFermion text or a Qiskit SparsePauliOp"
    )


def _from_qiskit(operator: Any) -> PauliSum:
    terms = []
    for letters, qubits, coefficient in operator.to_sparse_list():
        string = tuple(zip(map(int, qubits), letters, strict=True))
        try:
            terms.append(Term(complex(coefficient), string))
        except (TypeError, RuntimeError):
            raise InputError(
                f"the term {label(string)} has the unbound coefficient {coefficient}"
            ) from None
    return collect(terms, max(operator.num_qubits, 1))


def describe(target: object) -> str:
    """The target as a report names it: as it was typed, or by its type."""
    return os.fspath(target) if isinstance(target, str | os.PathLike) else type(target).__name__
