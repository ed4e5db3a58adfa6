"""--state: circuits for one start state, held against the exported file and SciPy."""

import numpy as np
import pytest
from oracles import heisenberg, ising, load, operator, random_chain
from qiskit import QuantumCircuit, qasm2
from qiskit.quantum_info import Statevector
from scipy.sparse.linalg import expm_multiply

import tncompile
from tncompile.cli import main
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.targets import start_target
from tncompile.tensors.mps import product_state


def bits(text):
    return Statevector.from_label(text[::-1]).data


def check(result, hamiltonian, time, start):
    wanted = expm_multiply(-1j * time * hamiltonian.to_matrix(sparse=True), start)
    circuit = load(result.to_qasm())
    overlap = np.exp(1j * result.global_phase) * np.vdot(wanted, Statevector(circuit).data)
    assert result.error_kind == "exact"
    assert result.error == pytest.approx(1 - abs(overlap) ** 2, rel=0.01, abs=1e-12)
    assert abs(np.angle(overlap)) < 1e-6 + 0.02 * np.sqrt(result.error)
    assert circuit.depth(lambda item: len(item.qubits) > 1) == result.two_qubit_depth


def test_one_state_is_shallower_than_the_unitary():
    options = {"error": 1e-3, "gate": "su4"}
    result = tncompile.compile(heisenberg(8), 0.5, state="neel", **options)
    check(result, heisenberg(8), 0.5, bits("01010101"))
    assert result.met and result.two_qubit_depth < result.baseline.equal_error.two_qubit_depth
    report = result.to_dict()
    assert (report["state"], report["holds_for"]) == ("neel", "the start state only")
    assert report["haar_risk"] is report["product_risk"] is None
    as_unitary = tncompile.verify(heisenberg(8), result.to_qasm(), 0.5)
    assert as_unitary.error > 0.5
    again = tncompile.verify(heisenberg(8), result.to_qasm(), 0.5, state="0101 0101")
    assert again.error == pytest.approx(result.error, rel=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_bits_follow_the_users_qubits(seed):
    random = np.random.default_rng(seed)
    qubits, time = int(random.integers(2, 7)), random.uniform(-0.6, 0.6)
    hamiltonian, text = random_chain(random, qubits), "".join(random.choice(["0", "1"], qubits))
    gate = ("cz", "rzz", "su4")[seed % 3]
    result = tncompile.compile(hamiltonian, time, state=text, gate=gate, error=1e-2)
    check(result, hamiltonian, time, bits(text))
    assert result.met


def test_a_long_chain_is_evolved_as_an_mps():
    result = tncompile.compile(ising(16), 0.6, state="neel", depth=3, gate="su4")
    check(result, ising(16), 0.6, bits("01" * 8))


def test_a_ring_and_a_single_qubit():
    ring = ising(5) + operator([("ZZ", [0, 4], 1)], 5)
    check(tncompile.compile(ring, 0.4, state="10010", error=1e-2), ring, 0.4, bits("10010"))
    field = operator([("X", [0], 1)], 1)
    check(tncompile.compile(field, 0.4, state="1"), field, 0.4, bits("1"))


def test_an_eigenstate_needs_no_gate():
    result = tncompile.compile("heisenberg:n=6,hx=0", 1.0, state="000000", error=1e-8)
    assert result.met and result.two_qubit_depth == 0


def test_a_preparation_is_included_and_counted(tmp_path):
    preparation = QuantumCircuit(5)
    preparation.h(0)
    preparation.cx(0, 2)
    preparation.ry(0.4, 3)
    preparation.cx(3, 4)
    (path := tmp_path / "start.qasm").write_text(qasm2.dumps(preparation))
    result = tncompile.compile(ising(5), 0.5, state=path, depth=12)
    check(result, ising(5), 0.5, Statevector(preparation).data)
    assert result.two_qubit_depth <= 12 and result.error < 1e-3


@pytest.mark.parametrize("kind", ["random", "ghz"])
def test_an_mps_gets_a_fitted_preparation(kind):
    import quimb.tensor as qtn

    state = qtn.MPS_ghz_state(6) if kind == "ghz" else qtn.MPS_rand_state(6, 2, seed=1)
    order = [2, 0, 1, 5, 3, 4]
    terms = [("ZZ", order[k : k + 2], 1) for k in range(5)] + [("X", [k], 0.7) for k in range(6)]
    result = tncompile.compile(operator(terms, 6), 0.3, state=state, error=1e-2, gate="su4")
    vector = Statevector(np.ravel(state.to_dense())).reverse_qargs().data
    check(result, operator(terms, 6), 0.3, vector)
    assert result.met


def test_a_deep_circuit_on_one_state():
    circuit = QuantumCircuit(6)
    for _ in range(8):
        for qubit in (0, 2, 4, 1, 3):
            circuit.rxx(0.08, qubit, qubit + 1)
        circuit.rz(0.2, range(6))
    result = tncompile.compile(circuit, state="000000", gate="rzz")
    overlap = Statevector(circuit).inner(Statevector(load(result.to_qasm())))
    assert result.error == pytest.approx(1 - abs(overlap) ** 2, rel=0.01)
    assert result.met and result.two_qubit_depth < result.input_depth / 2


@pytest.mark.parametrize("model", ["heisenberg:n=12,Jz=1,hx=0", "ising:n=12,disorder=0.5"])
def test_an_evolved_state_is_within_its_deviation(model, budget, monkeypatch):
    chain = arrange(load_hamiltonian(model), 0.8).chain
    start = product_state(np.eye(2)[[0, 1] * 6])
    exact = start_target.evolved(chain, start, 1e-9, budget).to_dense()
    monkeypatch.setattr(start_target, "MAX_VECTOR_QUBITS", 0)
    found = start_target.evolved(chain, start, 1e-4, budget)
    assert np.linalg.norm(found.to_dense() - exact) <= found.deviation <= 1.2e-4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--state 010", "has 3 qubits, but the target has 4"),
        ("--state 01x1", "no string of bits"),
        ("--state neel --train product", "--state takes no"),
    ],
)
def test_bad_states_are_named(arguments, cause, capsys):
    assert main(["compile", "ising:n=4", "--time", "1", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


def test_the_summary_says_that_it_holds_for_one_state(capsys):
    assert main(["compile", "ising:n=4", "--time", "0.3", "--state", "NEEL"]) == 0
    assert "holds for the start state NEEL only" in capsys.readouterr().err
