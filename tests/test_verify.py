"""Circuits that others made."""

import numpy as np
import pytest
from oracles import error_between, evolution, ising, operator
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator
from qiskit.synthesis import SuzukiTrotter

import tncompile

HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[3];\ncreg c[3];\n'


def trotter(hamiltonian, time, steps):
    return SuzukiTrotter(reps=steps).synthesize(PauliEvolutionGate(hamiltonian, time))


@pytest.mark.parametrize("write", [qasm2.dumps, qasm3.dumps, QuantumCircuit.copy])
@pytest.mark.parametrize(("qubits", "steps"), [(1, 1), (4, 3), (9, 20)])
def test_qiskits_trotter_circuits(qubits, steps, write):
    circuit = trotter(ising(qubits), 1, steps)
    exact, unitary = evolution(ising(qubits), 1), Operator(circuit).data
    circuit.measure_all()
    result = tncompile.verify(ising(qubits), write(circuit), 1)
    assert result.error == pytest.approx(error_between(exact, unitary), rel=0.01)
    assert result.error_kind == "exact"
    assert result.global_phase == pytest.approx(-np.angle(np.vdot(exact, unitary)), abs=1e-4)
    assert result.two_qubit_gates == circuit.count_ops().get("rzz", 0)


@pytest.mark.parametrize("steps", [2, 25])
def test_sixty_qubits_in_pieces_that_expm_can_check(steps):
    piece, circuit = trotter(ising(5), 1, steps), QuantumCircuit(60)
    terms = []
    for start in range(0, 60, 5):
        circuit.compose(piece, range(start, start + 5), inplace=True)
        terms += [(p, [start + k for k in ks], c) for p, ks, c in ising(5).to_sparse_list()]
    one = error_between(evolution(ising(5), 1), Operator(piece).data)
    result = tncompile.verify(operator(terms, 60), circuit, 1)
    assert (
        abs(result.error - (1 - (1 - one) ** 12)) <= result.error_uncertainty <= 0.01 * result.error
    )


def test_a_files_own_definitions_and_gate_directions_count():
    text = (
        HEADER + "gate rzz(t) a,b { cx b,a; rx(t) a; }\ngate wide a,b,c { cy c,b; rzz(0.3) a,b; }\n"
    )
    text += "sx q[2];\nwide q[0],q[1],q[2];\nbarrier q;\nmeasure q -> c;"
    circuit = QuantumCircuit(3)
    circuit.sx(2)
    circuit.cy(2, 1)
    circuit.cx(1, 0)
    circuit.rx(0.3, 0)
    true = error_between(evolution(ising(3), 0.4), Operator(circuit).data)
    result = tncompile.verify(ising(3), text, 0.4, error=0.1)
    assert result.error == pytest.approx(true, rel=1e-3)
    assert not result.met


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "measure q[1] -> c[1];\nx q[1];", "mid-circuit measurement"),
        (HEADER + "reset q[0];", "'reset'"),
        (HEADER + "if(c==1) x q[0];", "'if_else'"),
        (HEADER + "x q[0];\nfoo q[0];", "line 6"),
        (HEADER + "qreg r[2];", "has 5 qubits"),
        (HEADER + "qreg r[99999999999];", "past the limit"),
        (
            HEADER
            + "gate g0 a { x a; }\n"
            + "".join(f"gate g{k + 1} a {{ g{k} a; g{k} a; }}\n" for k in range(40))
            + "g40 q[0];",
            "past the limit",
        ),
        (
            'OPENQASM 3.0;\ninclude "stdgates.inc";\ninput float a;\nqubit[3] q;\nrx(a) q[0];',
            "unbound",
        ),
        ("OPENQASM 3.0;\nqubit[3] q q;", "the circuit"),
    ],
)
def test_what_cannot_be_verified_is_refused_by_name(text, message):
    with pytest.raises(tncompile.InputError, match=message):
        tncompile.verify(ising(3), text, 1)
