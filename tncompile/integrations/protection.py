"""Write a result so that the transpiler's later passes keep its error.

From optimisation level 2, Qiskit resynthesises each run of gates on a pair of qubits, and takes a
cheaper run that is within 1e-9 in fidelity or, with `approximation_degree=None`, within the
device's error rate. A CZ that stands alone has no cheaper neighbour. An RZZ has two: the identity
at the angle 0, and CZ at π/2.
"""

import math
from typing import TYPE_CHECKING

from qiskit.circuit import CircuitInstruction, QuantumCircuit, Qubit

if TYPE_CHECKING:
    from tncompile.workflows.result import Result

ROUNDED = 1e-4  # an RZZ angle this near to 0 or π/2 may be taken for it
PLAIN_ANGLE = 1.0  # any angle that is far from both


def as_angle(error: float) -> float:
    """arcsin √error, in which the errors of a circuit's parts add up."""
    return math.asin(math.sqrt(min(error, 1)))


def _rounding(instruction: CircuitInstruction) -> float:
    """The error, as an angle, of rounding this gate, if Qiskit might."""
    if instruction.name != "rzz":
        return 0.0
    gap = abs(math.remainder(instruction.params[0], math.pi / 2))
    return gap / 2 if 1e-12 < gap < ROUNDED else 0.0


def angle_at_worst(result: Result, circuit: QuantumCircuit) -> float:
    """The error of a result's circuit, as an angle, if every gate is rounded that might be."""
    return as_angle(result.error + result.error_uncertainty) + sum(map(_rounding, circuit.data))


def _without_roundable(circuit: QuantumCircuit) -> QuantumCircuit:
    """Each RZZ that might be rounded becomes two that cannot be, both with angles in (0, π/2)."""
    written = circuit.copy_empty_like()
    for instruction in circuit.data:
        if not _rounding(instruction):
            written.append(instruction)
            continue
        (angle,), pair = instruction.params, instruction.qubits
        if angle > PLAIN_ANGLE:
            written.rzz(angle - PLAIN_ANGLE, *pair)
            written.rzz(PLAIN_ANGLE, *pair)
        else:
            written.rzz(angle + PLAIN_ANGLE, *pair)
            written.x(pair[0])
            written.rzz(PLAIN_ANGLE, *pair)
            written.x(pair[0])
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
    """The result's circuit. It is deeper only if rounding its angles could break the goal."""
    circuit, goal = result.to_qiskit(), result.options["error"]
    if goal is not None and angle_at_worst(result, circuit) > as_angle(goal):
        circuit = _without_roundable(circuit)
    return _without_runs(circuit)
