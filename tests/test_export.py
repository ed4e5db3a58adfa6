"""Exports load in other libraries, as the same unitary with the same two-qubit count."""

import cirq
import numpy as np
import pytest
import quimb.tensor
from cirq.contrib.qasm_import import circuit_from_qasm
from oracles import check, error_between, evolution, heisenberg, load, site_ordered
from pytket.qasm import circuit_from_qasm_str
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from scipy.stats import unitary_group

import tncompile
from tncompile.circuits.circuit import chain_circuit
from tncompile.export.native import to_program
from tncompile.export.qasm_writer import to_qasm

DEVICES = {
    ("portable", "cz"): {"u3", "rz", "cz"},
    ("portable", "rzz"): {"u3", "rz", "rzz"},
    ("portable", "su4"): {"u3", "rz", "su4"},
    ("ibm", "cz"): {"rz", "sx", "x", "cz"},
    ("ibm", "rzz"): {"rz", "sx", "x", "rzz"},
    ("quantinuum", "rzz"): {"rz", "rx", "rzz"},
}


@pytest.fixture(scope="module", params=DEVICES, ids="-".join)
def result(request):
    basis, gate = request.param
    return tncompile.compile(heisenberg(4), -0.4, error=1e-4, basis=basis, gate=gate)


@pytest.mark.parametrize("format", ["qasm2", "qasm3"])
def test_qiskit(result, format):
    circuit = load(result.to_qasm(format))
    assert set(circuit.count_ops()) <= DEVICES[result.options["basis"], result.gate]
    assert all(0 < item.params[0] <= np.pi / 2 for item in circuit.data if item.name == "rzz")
    assert Operator(circuit) == Operator(load(result.to_qasm()))
    check(result, heisenberg(4), -0.4)


def test_qiskits_own_gates_give_the_same_phase_as_our_definitions(result):
    strict = Operator(load(result.to_qasm()))
    assert Operator(QuantumCircuit.from_qasm_str(result.to_qasm())) == strict
    assert Operator(result.to_qiskit()) == np.exp(1j * result.global_phase) * strict


def in_cirq(text):
    circuit = circuit_from_qasm(text)
    return cirq.unitary(circuit), sum(len(it.qubits) == 2 for it in circuit.all_operations())


def in_pytket(text):
    circuit = circuit_from_qasm_str(text)
    return circuit.get_unitary(), sum(len(command.qubits) == 2 for command in circuit)


def in_quimb(text):
    circuit = quimb.tensor.Circuit.from_openqasm2_str(text)
    unitary = circuit.get_uni().to_dense(optimize="greedy")
    # quimb replaces a gate by its definition.
    per_gate = 3 if "gate su4" in text else 2 if "gate rzz" in text else 1
    return unitary, sum(len(gate.qubits) == 2 for gate in circuit.gates) / per_gate


@pytest.mark.parametrize("loader", [in_cirq, in_pytket, in_quimb])
def test_other_libraries(result, loader):
    unitary, two_qubit_gates = loader(result.to_qasm())
    exact = site_ordered(evolution(heisenberg(4), -0.4))
    assert error_between(exact, unitary) == pytest.approx(result.error, rel=0.01)
    assert two_qubit_gates == result.two_qubit_gates


@pytest.mark.parametrize(("basis", "gate"), DEVICES)
@pytest.mark.parametrize(
    ("angles", "cz", "rzz"),
    [
        ((0, 0, 0), 0, 0),
        ((np.pi, np.pi, 0), 0, 0),
        ((0, -np.pi / 2, 0), 1, 1),
        ((0, 0, -1e-9), 2, 1),
        ((2.5, 0, 0), 2, 1),
        ((0.3, 0, -0.3), 2, 2),
        ((np.pi / 2, np.pi / 2, 0), 2, 2),
        ((0.9, 0.5, -1e-7), 3, 3),
        ((np.pi / 2, np.pi / 2, np.pi / 2), 3, 3),
    ],
)
def test_blocks_take_their_fewest_gates(angles, cz, rzz, basis, gate):
    random, core = np.random.default_rng(0), QuantumCircuit(2)
    for rotate, angle in zip((core.rxx, core.ryy, core.rzz), angles, strict=True):
        rotate(angle, 0, 1)
    dressings = [np.kron(*unitary_group.rvs(2, 2, random)) for _ in range(2)]
    for block in Operator(core).data, dressings[0] @ Operator(core).data @ dressings[1]:
        program = to_program(chain_circuit(2, np.array([0]), block[None]), gate, basis)
        assert program.depth == {"cz": cz, "rzz": rzz, "su4": min(cz, 1)}[gate]
        written = load(to_qasm(program, [0, 1], "qasm2"))
        assert all(0 < it.params[0] <= np.pi / 2 for it in written.data if it.name == "rzz")
        assert error_between(block, site_ordered(written)) < 1e-22
