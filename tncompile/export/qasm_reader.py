"""Read anyone's circuit as one- and two-qubit matrices."""

import cmath
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.errors import InputError, TooLargeError
from tncompile.export.program import Readout
from tncompile.files import read_text
from tncompile.hamiltonians.pauli_sum import check_size
from tncompile.tensors.matrices import Array, swapped

MAX_GATES = 2_000_000
MAX_NESTING = 100  # gates defined by gates
COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
REGISTER = re.compile(r"\b(?:[qc]reg\s+\w+|qubit|bit)\s*\[\s*(\d{1,30})\s*\]|\$(\d{1,30})")
DEFINITION = re.compile(r"\bgate\s+(\w+)[^{}]*\{([^{}]*)\}")

Operation = tuple[str, tuple[int, ...], Any]


@dataclass(frozen=True)
class LoadedCircuit:
    """e^{i·phase} times the gates, given in time order as (qubits, matrix)."""

    qubits: int
    gates: list[tuple[tuple[int, ...], Array]]
    phase: float
    two_qubit_names: list[str]
    readout: Readout

    def on_sites(self, site_of: Sequence[int]) -> Circuit:
        """The blocks, with qubit k on the site `site_of[k]`. One qubit gets an idle neighbour."""
        placed = ((tuple(site_of[it] for it in where), matrix) for where, matrix in self.gates)
        return fuse(max(len(site_of), 2), placed)


def _check_limits(text: str, source: str) -> None:
    """Refuse, before a parser tries to build it, a circuit that a short text blows up to."""
    sizes = [int(size or index) for size, index in REGISTER.findall(text)]
    check_size(max(sizes, default=0), f"{source}: ")
    lengths: dict[str, int] = {}
    depths: dict[str, int] = {}

    def length(body: str) -> int:
        return sum(lengths.get(name, 1) for name in re.findall(r"(?:^|[;@])\s*(\w+)", body))

    for name, body in DEFINITION.findall(text):
        lengths[name] = length(body)
        depths[name] = 1 + max((depths.get(it, 0) for it in re.findall(r"\w+", body)), default=0)
        if depths[name] > MAX_NESTING:
            raise TooLargeError(f"{source}: gates are nested past the limit of {MAX_NESTING} deep")
    if length(DEFINITION.sub(";", text)) > MAX_GATES:
        raise TooLargeError(f"{source}: the circuit is past the limit of {MAX_GATES:,} gates")


def _parse(text: str, source: str) -> Any:
    from qiskit import qasm2, qasm3

    code = COMMENT.sub(" ", text)
    _check_limits(code, source)
    defined = set(re.findall(r"\b(?:gate|opaque)\s+(\w+)", code))
    try:
        if re.match(r"\s*OPENQASM\s+3", code) or re.search(r"stdgates\.inc|\bqubit\s*\[", code):
            return qasm3.loads(text)
        # Files often use sx or rzz without defining them. A file's own definition comes first.
        usual = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name not in defined]
        return qasm2.loads(text, include_path=(), custom_instructions=usual)
    except Exception as error:  # the OpenQASM 3 parser has no one exception type
        message = str(getattr(error, "message", error)) or "a syntax error"
        where = re.sub(r"^(?:<input>:|L)?(\d+)[,:]C?\d+:\s*", r", line \1: ", message)
        raise InputError(f"{source}{where if where != message else ': ' + message}"[:400]) from None


def _product(operations: Iterable[Operation], qubits: tuple[int, ...]) -> Array:
    """The matrix of a gate on one or two qubits, from the operations that define it."""
    product = np.eye(2 ** len(qubits), dtype=complex)
    for _, where, matrix in operations:
        if not where:
            matrix = matrix[0][0] * np.eye(len(product))
        elif len(where) < len(qubits):
            matrix = np.kron(*(matrix if qubit in where else np.eye(2) for qubit in qubits[::-1]))
        elif where != qubits:
            matrix = swapped(matrix)
        product = matrix @ product
    return product


def _operations(circuit: Any, qubits: Sequence[int], source: str) -> Iterator[Operation]:
    """(name, qubits, matrix) in time order. Wider gates are expanded; a phase has no qubits."""
    place = dict(zip(circuit.qubits, qubits, strict=True))
    yield "phase", (), [[cmath.exp(1j * float(circuit.global_phase))]]
    for instruction in circuit.data:
        name, where = instruction.name, tuple(place[qubit] for qubit in instruction.qubits)
        if name == "measure":
            yield name, where, None
        elif len(where) <= 2 and (matrix := instruction.matrix) is not None:
            yield name, where, matrix
        elif name not in ("barrier", "delay"):
            operation = instruction.operation
            # Qiskit's `to_instruction` and its library wrap gates in plain instructions.
            if (
                instruction.clbits
                or name == "initialize"
                or getattr(operation, "definition", None) is None
            ):
                raise InputError(f"{source}: the instruction {name!r} is not a known unitary gate")
            inside = _operations(operation.definition, where, source)
            yield from [(name, where, _product(inside, where))] if 0 < len(where) <= 2 else inside


def _readout(circuit: Any) -> Readout:
    """Bits outside any register get one of their own."""
    registers = [(it.name, list(it)) for it in circuit.cregs if it.size]
    loose = [bit for bit in circuit.clbits if not circuit.find_bit(bit).registers]
    registers += [("c", loose)] * bool(loose)
    places = {
        bit: (k, index) for k, (_, bits) in enumerate(registers) for index, bit in enumerate(bits)
    }
    measurements = (
        (circuit.find_bit(it.qubits[0]).index, *places[it.clbits[0]])
        for it in circuit.data
        if it.name == "measure"
    )
    return Readout(tuple((name, len(bits)) for name, bits in registers), tuple(measurements))


def load_circuit(circuit: object) -> LoadedCircuit:
    """Read an OpenQASM 2 or 3 file or text, or a Qiskit circuit."""
    from qiskit import QuantumCircuit

    source = "the circuit"
    if isinstance(circuit, str) and ";" in circuit and not os.path.isfile(circuit):
        circuit = _parse(circuit, source)
    elif isinstance(circuit, str | os.PathLike):
        source = os.fspath(circuit)
        circuit = _parse(read_text(circuit), source)
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(
            f"cannot read a circuit from a {type(circuit).__name__}; give a QASM file, "
            "QASM text or a Qiskit QuantumCircuit"
        )
    if not circuit.num_qubits:
        raise InputError(f"{source} declares no qubits")
    check_size(circuit.num_qubits, f"{source}: ")
    if circuit.parameters:
        raise InputError(f"{source}: the parameter {circuit.parameters[0].name!r} is unbound")
    gates, phase, names, measured = [], 0.0, set(), set[int]()
    for name, where, matrix in _operations(circuit, range(circuit.num_qubits), source):
        if matrix is None:
            measured.update(where)
        elif again := measured.intersection(where):
            raise InputError(f"{source}: qubit {min(again)} has a mid-circuit measurement")
        elif not np.isfinite(matrix).all():
            raise InputError(f"{source}: a gate {name!r} has an angle that is not finite")
        elif where:
            gates.append((where[::-1], matrix))  # Qiskit's first qubit is the least significant
            names.update([name] * (len(where) - 1))
        else:
            phase += cmath.phase(matrix[0][0])
    return LoadedCircuit(circuit.num_qubits, gates, phase, sorted(names), _readout(circuit))
