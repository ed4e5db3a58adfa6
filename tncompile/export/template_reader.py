"""Read a parameterised Qiskit circuit as a `Template`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.linalg

from tncompile.circuits.template import Operation, Template
from tncompile.errors import InputError
from tncompile.hamiltonians.pauli_sum import check_size
from tncompile.tensors.matrices import Array, dagger, evolve

PROBE, CHECK = 0.01, 1.2345  # angles at which a gate's generator is read off, and confirmed


def _matrix(gate: Any, angle: Any = None) -> Array:
    from qiskit.quantum_info import Operator

    if angle is not None:
        gate = gate.to_mutable()
        gate.params = [angle if _is_free(it) else it for it in gate.params]
    return np.asarray(gate.to_matrix() if hasattr(gate, "__array__") else Operator(gate).data)


def _is_free(value: Any) -> bool:
    return bool(getattr(value, "parameters", None))


def _generator(gate: Any) -> Array | None:
    """A, if the gate is a standard one that equals exp(−i·angle·A)·(itself at angle zero)."""
    if not hasattr(gate, "__array__") or sum(map(_is_free, gate.params)) != 1:
        return None
    start = dagger(_matrix(gate, 0.0))
    generator = 1j * scipy.linalg.logm(_matrix(gate, PROBE) @ start) / PROBE
    fits = np.allclose(evolve(generator, CHECK), _matrix(gate, CHECK) @ start, 0, 1e-10)
    return generator.round(12) if fits else None


def _linear(angle: Any, numbers: dict[Any, int]) -> tuple[float, list[tuple[int, float]]]:
    slopes = {parameter: angle.gradient(parameter) for parameter in angle.parameters}
    if any(map(_is_free, slopes.values())):
        raise InputError(f"the ansatz has the angle {angle}, which is not linear in its parameters")
    offset = complex(angle.bind(dict.fromkeys(slopes, 0))).real
    return offset, [(numbers[it], complex(slope).real) for it, slope in slopes.items()]


def _operations(
    circuit: Any, qubits: Sequence[int], numbers: dict[Any, int], generators: dict[str, Any]
) -> Iterator[Operation]:
    from qiskit.circuit import Gate

    place = dict(zip(circuit.qubits, qubits, strict=True))
    for instruction in circuit.data:
        gate, where = instruction.operation, tuple(place[it] for it in instruction.qubits)
        if gate.name in ("barrier", "delay") or not where:
            continue
        free, sites = list(filter(_is_free, gate.params)), where[::-1]
        if isinstance(gate, Gate) and len(where) <= 2:
            if not free:
                yield Operation(sites, _matrix(gate))
                continue
            key = gate.name if len(gate.params) == 1 and instruction.is_standard_gate() else ""
            if not key or key not in generators:
                generators[key] = _generator(gate) if instruction.is_standard_gate() else None
            if generators[key] is not None:
                offset, weights = _linear(free[0], numbers)
                if offset or not key:
                    yield Operation(sites, _matrix(gate, offset))
                yield Operation(sites, generators[key], weights)
                continue
        if gate.name == "u":  # Qiskit gives it no definition
            from qiskit import QuantumCircuit

            inside = QuantumCircuit(1)
            inside.rz(gate.params[2], 0), inside.ry(gate.params[0], 0), inside.rz(gate.params[1], 0)
        elif (inside := gate.definition) is None:
            raise InputError(f"the ansatz has the instruction {gate.name!r}, which is not a gate")
        yield from _operations(inside, where, numbers, generators)


def load_template(circuit: Any) -> Template:
    """The template at zero, up to a phase. Its parameters are in the order of Qiskit's."""
    from qiskit import QuantumCircuit

    if not isinstance(circuit, QuantumCircuit) or not circuit.num_parameters:
        raise InputError("the ansatz must be a Qiskit QuantumCircuit with unbound parameters")
    check_size(circuit.num_qubits)
    numbers = {parameter: index for index, parameter in enumerate(circuit.parameters)}
    operations = _operations(circuit, range(circuit.num_qubits), numbers, {})
    return Template.of(circuit.num_qubits, operations, np.zeros(len(numbers)))
