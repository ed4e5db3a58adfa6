"""Ensembles, and the risks over them: dense, by contraction, by sampling and against the bounds."""

import numpy as np
import pytest
from oracles import error_between, evolution, ising, load, random_chain
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector, partial_trace, random_hermitian
from scipy.linalg import expm

import tncompile

SCRAMBLED = {
    "product": {},
    "stabiliser": {},
    "blocks": {"block_size": 2},
    "haar": {},
    "design": {},
    "circuit": {"layers": 2},
}


def sampled_risk(mismatch, states):
    return np.mean(1 - abs((states.conj() * (states @ mismatch.T)).sum(axis=1)) ** 2)


def random_mismatch(qubits, seed, size):
    return expm(-1j * size * random_hermitian(2**qubits, seed=seed).data / 2 ** (qubits / 2))


@pytest.mark.parametrize("ensemble", SCRAMBLED)
def test_sampled_risks_obey_lemma_1_and_theorem_1(ensemble):
    states = tncompile.sample_states(ensemble, 3, 500, **SCRAMBLED[ensemble]).vectors()
    np.testing.assert_allclose(np.linalg.norm(states, axis=1), 1)
    one_qubit = np.kron(np.eye(4), random_mismatch(1, 0, 0.5))
    for mismatch in one_qubit, random_mismatch(3, 1, 0.4):
        exact, risk = tncompile.unitary_risks(np.eye(8), mismatch), sampled_risk(mismatch, states)
        assert exact.error / 2 <= risk <= 1.02 * exact.error
        assert exact.product_risk / 2 <= risk <= 2 * exact.product_risk
        if ensemble in ("product", "stabiliser"):
            assert risk == pytest.approx(exact.product_risk, rel=0.08)
        if ensemble in ("haar", "design"):
            assert risk == pytest.approx(exact.haar_risk, rel=0.05)


@pytest.mark.parametrize("seed", range(20))
def test_exact_risks_obey_the_bounds(seed):
    qubits = seed % 5 + 1
    target = random_mismatch(qubits, seed + 100, 3)
    circuit = target @ random_mismatch(qubits, seed, 2.0 ** -(seed // 5))
    risks, slack = tncompile.unitary_risks(target, circuit), 1 + 1e-9
    assert risks.error == pytest.approx(error_between(target, circuit))
    assert risks.product_risk <= risks.error <= 1.5 * risks.product_risk * slack
    assert risks.local_risk <= risks.product_risk * slack <= qubits * risks.local_risk * slack**2


def test_local_errors_match_sampling_qubit_by_qubit():
    mismatch, flips = np.kron(random_mismatch(2, 0, 0.5), random_mismatch(1, 1, 0.1)), []
    states = tncompile.sample_states("product", 3, 600)
    for vector, qubits in zip(states.vectors(), states.tensors(), strict=True):
        after = Statevector(mismatch @ vector)
        reduced = (partial_trace(after, list({0, 1, 2} - {k})).data for k in range(3))
        flips.append(
            [
                1 - (q.ravel().conj() @ rho @ q.ravel()).real
                for q, rho in zip(qubits, reduced, strict=True)
            ]
        )
    exact = tncompile.unitary_risks(np.eye(8), mismatch).local_errors
    assert exact == pytest.approx(np.mean(flips, axis=0), rel=0.1)


@pytest.mark.parametrize("qubits", [1, 4, 10])
def test_contraction_matches_dense_algebra(qubits):
    hamiltonian = random_chain(np.random.default_rng(qubits), qubits)
    result = tncompile.compile(hamiltonian, 0.3, depth=6, ansatz="formula")
    exact = tncompile.unitary_risks(evolution(hamiltonian, 0.3), Operator(load(result.to_qasm())))
    assert abs(result.product_risk - exact.product_risk) <= result.product_risk_uncertainty
    assert result.local_errors == pytest.approx(
        exact.local_errors, abs=0.03 * exact.local_risk + 1e-12
    )


def test_risks_on_fifty_qubits_against_a_closed_form():
    circuit = QuantumCircuit(50)
    circuit.rx(0.2, 7)
    circuit.rzz(0.1, 30, 31)
    found = tncompile.verify("ising:n=50", circuit, 0)
    one, two = np.sin(0.1) ** 2, np.sin(0.05) ** 2
    assert found.product_risk == pytest.approx(1 - (1 - 2 / 3 * one) * (1 - 8 / 9 * two), rel=1e-3)
    wanted = np.zeros(50)
    wanted[[7, 30, 31]] = np.array([one, two, two]) * 2 / 3
    assert found.local_errors == pytest.approx(wanted, abs=1e-5)


def test_sampling_and_contraction_agree_on_fifty_qubits():
    text = tncompile.compile("ising:n=50", 0.5, depth=6, gate="rzz", ansatz="formula").to_qasm()
    exact, sampled = (
        tncompile.verify("ising:n=50", text, 0.5, certify=it) for it in ("operator", "product")
    )
    assert abs(exact.error - sampled.error) <= sampled.error_uncertainty < 0.5 * sampled.error
    assert abs(exact.product_risk - sampled.product_risk) <= sampled.product_risk_uncertainty
    assert sampled.local_risk == pytest.approx(exact.local_risk, rel=0.15)
    assert sampled.error_kind == "estimate"


def test_states_of_fixed_number_and_the_basis():
    vectors = tncompile.sample_states("number", 5, 4, particles=2).vectors()
    assert {int(k).bit_count() for k in np.nonzero(abs(vectors) > 1e-12)[1]} == {2}
    basis = tncompile.sample_states("basis", 3, 40).vectors()
    assert sampled_risk(evolution(ising(3)[:2], 1.0), basis) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (("gaussian", 3, 1), {}, "must be one of"),
        (("blocks", 4, 1), {}, "needs block_size"),
        (("product", 4, 1), {"layers": 2}, "does not take layers"),
        (("number", 3, 1), {"particles": 4}, "do not fit"),
        (("haar", 50, 1), {}, "past their limit"),
        (("circuit", 100, 1), {"layers": 40}, "do not fit in memory"),
    ],
)
def test_bad_ensembles(arguments, settings, cause):
    with pytest.raises(tncompile.InputError, match=cause):
        tncompile.sample_states(*arguments, **settings)
