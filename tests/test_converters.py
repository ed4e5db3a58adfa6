"""A result in another library has the target's unitary by that library's own account."""

import sys

import cirq
import numpy as np
import pytest
from oracles import error_between, evolution, operator, site_ordered
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.quantum_info import Operator

import tncompile

# A chain numbered 3-0-2, with fields that tell its qubits apart. Qubits 1 and 5 are idle.
TERMS = [("XY", [3, 0], 0.9), ("ZZ", [3, 0], -0.3), ("YX", [3, 0], 2e-5), ("ZZ", [0, 2], 0.7)]
FIELDS = [("Y", [3], 0.4), ("X", [2], -0.2), ("X", [4], np.pi / 0.6), ("", [], 2.0)]
HAMILTONIAN = operator(TERMS + FIELDS, 6)
DEVICES = ["portable cz", "portable rzz", "portable su4", "ibm cz", "ibm rzz", "quantinuum rzz"]


def in_qiskit(result):
    circuit = result.to_qiskit()
    return site_ordered(Operator(circuit).data), circuit.num_nonlocal_gates()


def in_cirq(result):
    circuit = result.to_cirq()
    return cirq.unitary(circuit), sum(len(it.qubits) == 2 for it in circuit.all_operations())


def in_pytket(result):
    circuit = result.to_pytket()
    return circuit.get_unitary(), circuit.n_2qb_gates()


def in_pennylane(result):
    qml = pytest.importorskip("pennylane")
    tape = qml.tape.make_qscript(result.to_pennylane())()
    return qml.matrix(tape, wire_order=tape.wires), sum(len(it.wires) == 2 for it in tape)


def in_quimb(result):
    circuit = result.to_quimb()
    unitary = circuit.get_uni().to_dense(optimize="greedy")
    return np.asarray(unitary), sum(len(it.qubits) == 2 for it in circuit.gates)


@pytest.fixture(scope="module", params=DEVICES)
def result(request):
    basis, gate = request.param.split()
    return tncompile.compile(HAMILTONIAN, 0.3, error=1e-3, basis=basis, gate=gate, ansatz="formula")


@pytest.mark.parametrize("convert", [in_qiskit, in_cirq, in_pytket, in_pennylane, in_quimb])
def test_unitary_phase_and_gate_count(result, convert):
    (unitary, gates), target = convert(result), site_ordered(evolution(HAMILTONIAN, 0.3))
    assert error_between(target, unitary) == pytest.approx(result.error, rel=0.01)
    assert np.vdot(target, unitary) / len(target) == pytest.approx(1, abs=1e-3)
    assert abs(unitary - in_qiskit(result)[0]).max() < 1e-12
    assert gates == result.two_qubit_gates


@pytest.fixture(scope="module")
def measured():
    """It reads 1 into out[0] and flag[0], and 0 into out[1]."""
    registers = ClassicalRegister(2, "out"), ClassicalRegister(1, "flag")
    circuit = QuantumCircuit(QuantumRegister(4), *registers)
    circuit.x(2)
    circuit.cx(2, 0)
    circuit.measure([2, 1, 0], [0, 1, 2])
    return tncompile.compile(circuit, error=1e-9)


def test_measurements_in_cirq(measured):
    read = cirq.Simulator(seed=0).run(measured.to_cirq()).measurements
    assert {key: it.item() for key, it in read.items()} == {"out_0": 1, "out_1": 0, "flag_0": 1}


def test_measurements_in_pytket(measured):
    read = measured.to_pytket().qubit_to_bit_map
    assert {it.index[0]: str(read[it]) for it in read} == {2: "out[0]", 1: "out[1]", 0: "flag[0]"}


def test_measurements_and_wires_in_pennylane(measured):
    qml = pytest.importorskip("pennylane")
    circuit, device = measured.to_pennylane(), qml.device("default.qubit", seed=0)
    assert np.ravel(qml.QNode(circuit, device, shots=1)()).tolist() == [1, 0, 1]

    @qml.qnode(device)
    def spins():
        circuit("abcd", measure=False)
        return [qml.expval(qml.Z(it)) for it in "abcd"]

    assert spins() == pytest.approx([-1, 1, -1, 1])
    with pytest.raises(tncompile.InputError, match="4 distinct"):
        circuit("abca")


def test_quimb_leaves_measurements_out(measured):
    assert in_quimb(measured)[0][0b1010, 0] == pytest.approx(1)


@pytest.mark.parametrize("module", ["cirq", "pytket", "pennylane", "quimb.tensor"])
def test_a_missing_library_names_its_install_command(measured, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    name = module.partition(".")[0]
    with pytest.raises(tncompile.InputError, match=rf'pip install "\.\[{name}\]"'):
        getattr(measured, f"to_{name}")()
