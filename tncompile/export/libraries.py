"""A program in other libraries' own gates. Each result is e^{i·phase} times the program.

Site k is qubit `layout[k]`. Idle qubits stay, and each two-qubit gate stays one gate.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from tncompile.errors import InputError
from tncompile.export.gates import GATES
from tncompile.export.program import Instruction, Program, Readout
from tncompile.export.qasm_writer import register_names, to_qasm
from tncompile.tensors.matrices import Array


def _library(module: str) -> Any:
    name = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f'to_{name} needs {name} ({cause}): install it with pip install ".[{name}]"'
        ) from None


def on_qubits(program: Program, layout: Sequence[int]) -> Iterator[Instruction]:
    for name, sites, angles in program.instructions:
        yield Instruction(name, tuple(layout[site] for site in sites), angles)


def _idle(program: Program, layout: Sequence[int]) -> list[int]:
    busy = {site for it in program.instructions for site in it.sites}
    return sorted(qubit for site, qubit in enumerate(layout) if site not in busy)


def _su4(*angles: float) -> Array:
    return np.asarray(GATES["su4"].matrix(*np.transpose([angles]))[0])


def as_qiskit(program: Program, layout: Sequence[int], phase: float = 0.0) -> Any:
    from qiskit import qasm2

    text = to_qasm(program, layout, "qasm2")
    circuit = qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    circuit.global_phase = phase
    return circuit


def as_cirq(program: Program, layout: Sequence[int], phase: float) -> Any:
    cirq = _library("cirq")
    gates: dict[str, Callable[..., Any]] = {
        "u3": lambda theta, phi, lam: cirq.PhasedXZGate(
            x_exponent=theta / math.pi,
            z_exponent=(phi + lam) / math.pi,
            axis_phase_exponent=0.5 - lam / math.pi,
        ),
        "rz": cirq.rz,
        "rx": cirq.rx,
        "x": lambda: cirq.X,
        "sx": lambda: cirq.X**0.5,
        "cz": lambda: cirq.CZ,
        "rzz": lambda angle: cirq.ZZPowGate(exponent=angle / math.pi, global_shift=-0.5),
        "su4": lambda *angles: cirq.MatrixGate(_su4(*angles), name="su4"),
    }
    # Cirq's gate is e^{iθ/2} times u3.
    phase -= math.fsum(it.angles[0] for it in program.instructions if it.name == "u3") / 2
    qubits, readout = cirq.LineQubit.range(len(layout)), program.readout or Readout()
    names = register_names(readout)
    circuit = cirq.Circuit(
        cirq.global_phase_operation(np.exp(1j * phase)),
        (cirq.I(qubits[it]) for it in _idle(program, layout)),
        (
            gates[name](*angles).on(*(qubits[it] for it in where))
            for name, where, angles in on_qubits(program, layout)
        ),
    )
    return circuit + cirq.Circuit(
        cirq.measure(qubits[qubit], key=f"{names[register]}_{bit}")
        for qubit, register, bit in readout.measurements
    )


def as_pytket(program: Program, layout: Sequence[int], phase: float) -> Any:
    pytket = _library("pytket")
    kinds = {"rz": "Rz", "rx": "Rx", "rzz": "ZZPhase", "su4": "TK2"}
    circuit, readout = pytket.Circuit(len(layout)), program.readout or Readout()
    circuit.add_phase(phase / math.pi)  # its angles are in half turns
    for name, where, angles in on_qubits(program, layout):
        kind = getattr(pytket.OpType, kinds.get(name, name.upper()))
        circuit.add_gate(kind, [it / math.pi for it in angles], where)
    registers = [
        circuit.add_c_register(name, size)
        for name, (_, size) in zip(register_names(readout), readout.registers, strict=True)
    ]
    for qubit, register, bit in readout.measurements:
        circuit.Measure(pytket.Qubit(qubit), registers[register][bit])
    return circuit


def as_pennylane(program: Program, layout: Sequence[int], phase: float) -> Callable[..., Any]:
    qml = _library("pennylane")
    gates = {"rzz": qml.IsingZZ, "su4": lambda *it, wires: qml.QubitUnitary(_su4(*it), wires)}
    # The last measurement into a bit is the one that it keeps.
    measured = {it[1:]: it[0] for it in (program.readout or Readout()).measurements}

    def circuit(wires: Sequence[Any] | None = None, measure: bool = True) -> Any:
        """Apply the gates. If bits are measured, return a sample of each, in their order."""
        labels = range(len(layout)) if wires is None else list(wires)
        if len(set(labels)) != len(layout) or len(labels) != len(layout):
            raise InputError(f"wires must be {len(layout)} distinct labels, one for each qubit")
        qml.Identity(wires=labels)  # a device without a list of wires takes them as they come
        qml.GlobalPhase(-phase)
        for name, where, angles in on_qubits(program, layout):
            gate = gates.get(name) or getattr(qml, name.upper())
            gate(*angles, wires=[labels[it] for it in where])
        if not (measure and measured):
            return None
        return [qml.sample(wires=[labels[measured[bit]]]) for bit in sorted(measured)]

    return circuit


def as_quimb(program: Program, layout: Sequence[int], phase: float) -> Any:
    # By default quimb splits two-qubit gates, with a cutoff that drops small angles.
    circuit = _library("quimb.tensor").Circuit(len(layout), gate_contract=False)
    for qubit in _idle(program, layout):
        circuit.apply_gate("RZ", params=[0.0], qubits=[qubit])  # it would skip an identity gate
    # It has no global phase, but these two make one.
    circuit.apply_gate("RZ", params=[-2 * phase], qubits=[0])
    circuit.apply_gate("U1", params=[2 * phase], qubits=[0])
    for name, where, angles in on_qubits(program, layout):
        if name == "su4":
            circuit.apply_gate_raw(_su4(*angles), where)
        else:
            circuit.apply_gate(name.upper(), params=angles, qubits=where)
    return circuit
