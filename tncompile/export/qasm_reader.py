"""Read anyone's circuit as one- and two-qubit matrices."""

import cmath
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.errors import InputError
from tncompile.export.program import Readout
from tncompile.export.qasm_text import parse_qasm
from tncompile.files import read_text
from tncompile.hamiltonians.pauli_sum import check_size
from tncompile.tensors.matrices import Array, swapped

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
        circuit = parse_qasm(circuit, source)
    elif isinstance(circuit, str | os.PathLike):
        source = os.fspath(circuit)
        circuit = parse_qasm(read_text(circuit), source)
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
