"""Answers that share no code with tncompile: SciPy's expm, and files as Qiskit loads them."""

from pathlib import Path

import numpy as np
import pytest
from qiskit import qasm2, qasm3
from qiskit.quantum_info import Operator, SparsePauliOp, random_statevector
from scipy.linalg import expm
from scipy.sparse.linalg import expm_multiply

PUBLIC_INPUTS = Path(__file__).parents[2] / "shared" / "inputs"  # tests skip them if absent


def operator(terms, qubits):
    """A Hamiltonian from (letters, qubits, coefficient) triples."""
    return SparsePauliOp.from_sparse_list(terms, qubits)


def model(qubits, couplings, fields):
    terms = [(p, [k, k + 1], c) for p, c in couplings.items() for k in range(qubits - 1)]
    return operator(terms + [(p, [k], c) for p, c in fields.items() for k in range(qubits)], qubits)


def ising(qubits):
    return model(qubits, {"ZZ": 1}, {"X": 0.75, "Z": 0.6})


def heisenberg(qubits):
    return model(qubits, {"XX": 1, "YY": 1, "ZZ": -0.5}, {"X": 0.75})


def random_chain(random, qubits):
    """A chain of a random kind, on shuffled qubits, with some bonds missing."""
    order = random.permutation(qubits).tolist()
    pairs = random.choice([a + b for a in "XYZ" for b in "XYZ"], random.integers(1, 4))
    if random.random() < 0.5:
        pairs = random.choice(["XX", "YY", "ZZ"], random.integers(1, 4))
    fields = random.choice(list("XYZ"), random.integers(0, 3))
    bonds = [k for k in range(qubits - 1) if random.random() < 0.9]
    terms = [(p, order[k : k + 2], random.normal()) for p in pairs for k in bonds]
    terms += [(p, [k], random.normal()) for p in fields for k in order]
    return operator([*terms, ("", [], random.normal())], qubits)


def evolution(hamiltonian, time):
    return expm(-1j * time * hamiltonian.to_matrix())


def load(text):
    return qasm3.loads(text) if text.startswith("OPENQASM 3") else qasm2.loads(text, strict=True)


def error_between(target, unitary):
    """1 − |Tr(U†V)|²/4ⁿ, in a form that keeps its digits when it is small."""
    mismatch = target.conj().T @ unitary
    centred = mismatch - mismatch.diagonal().mean() * np.eye(len(target))
    return np.linalg.norm(centred) ** 2 / len(target)


def true_error(result, target):
    return error_between(target, Operator(load(result.to_qasm())).data)


def pairs_used(result):
    circuit = load(result.to_qasm())
    wide = (item.qubits for item in circuit.data if len(item.qubits) > 1)
    return {tuple(sorted(circuit.find_bit(it).index for it in qubits)) for qubits in wide}


def check(result, hamiltonian, time):
    return check_against(result, evolution(hamiltonian, time))


def check_against(result, target):
    """Hold every figure of a result against its exported file. Returns the true error."""
    circuit = load(result.to_qasm())
    unitary = Operator(circuit).data
    error = error_between(target, unitary)
    assert result.qubits == circuit.num_qubits == len(target).bit_length() - 1
    assert result.error_kind == "exact"
    assert type(result.met) is bool and type(result.error) is float  # or JSON would refuse them
    assert result.error == pytest.approx(error, rel=0.01, abs=1e-12)
    assert abs(result.error - error) <= result.error_uncertainty
    two_qubit = [item.name for item in circuit.data if len(item.qubits) > 1]
    assert two_qubit == [result.gate] * result.two_qubit_gates
    assert circuit.depth(lambda item: len(item.qubits) > 1) == result.two_qubit_depth
    if error < 0.9:
        overlap = np.exp(1j * result.global_phase) * np.vdot(target, unitary)
        assert abs(np.angle(overlap)) < 1e-6 + 0.02 * np.sqrt(error)
    return error


def sampled_error(result, hamiltonian, time, seed=1):
    """The error on one random state, which on many qubits is within a few percent of the mean."""
    state = random_statevector(2**hamiltonian.num_qubits, seed=seed)
    exact = expm_multiply(-1j * time * hamiltonian.to_matrix(sparse=True), state.data)
    return 1 - abs(np.vdot(exact, state.evolve(load(result.to_qasm())).data)) ** 2


def site_ordered(matrix):
    """Qiskit's matrix with qubit 0 made the most significant, as it is inside tncompile."""
    return Operator(matrix).reverse_qargs().data
