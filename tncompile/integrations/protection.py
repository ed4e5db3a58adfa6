"""Write a result so that the transpiler's later passes keep its error.

From optimisation level 2, Qiskit resynthesises each run of gates on a pair of qubits, and takes a
cheaper run that is within 1e-9 in fidelity or, with `approximation_degree=None`, within the
device's error rate. A CZ that stands alone has no cheaper neighbour. An RZZ has the identity.
"""

from typing import TYPE_CHECKING

from qiskit.circuit import CircuitInstruction, QuantumCircuit, Qubit

from tncompile.angles import as_angle

if TYPE_CHECKING:
    from tncompile.workflows.results.result import Result

DROPPED = 1e-4  # an RZZ of a smaller angle may be taken for the identity
LARGE_ANGLE = 1.0


def _at_risk(instruction: CircuitInstruction) -> float:
    """The error, as an angle, of dropping this gate, if Qiskit might."""
    small = instruction.name == "rzz" and instruction.params[0] < DROPPED
    return float(instruction.params[0]) / 2 if small else 0.0


def angle_at_worst(result: Result, circuit: QuantumCircuit) -> float:
    """The error of a result's circuit, as an angle, if every gate is dropped that might be."""
    return as_angle(result.error + result.error_uncertainty) + sum(map(_at_risk, circuit.data))


def _without_small_angles(circuit: QuantumCircuit) -> QuantumCircuit:
    """Each RZZ at risk becomes the difference of two large ones. Devices take positive angles."""
    written = circuit.copy_empty_like()
    for instruction in circuit.data:
        if not _at_risk(instruction):
            written.append(instruction)
            continue
        for angle in LARGE_ANGLE + instruction.params[0], LARGE_ANGLE:
            written.rzz(angle, *instruction.qubits)
            written.x(instruction.qubits[0])
    return written


def _without_runs(circuit: QuantumCircuit) -> QuantumCircuit:
    """A barrier on one qubit parts each two gates in a row on a pair. It delays no gate."""
    written = circuit.copy_empty_like()
    partner: dict[Qubit, Qubit] = {}
    for instruction in circuit.data:
        if len(instruction.qubits) == 2:
            first, second = instruction.qubits
            if partner.get(first) == second and partner.get(second) == first:
                written.barrier(first)
            partner |= {first: second, second: first}
        written.append(instruction)
    return written


def protected(result: Result) -> QuantumCircuit:
    """The result's circuit. It is deeper only if dropping its small angles could break the goal."""
    circuit, goal = result.to_qiskit(), result.options["error"]
    if goal is not None and angle_at_worst(result, circuit) > as_angle(goal):
        circuit = _without_small_angles(circuit)
    return _without_runs(circuit)
