"""The target MPO is as close to exp(−iHt) as it claims, and risks are what sampling says."""

import numpy as np
import pytest
from oracles import evolution, heisenberg, ising, load, site_ordered
from qiskit.quantum_info import Operator

import tncompile
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.targets.evolution import doublings
from tncompile.targets.forecast import forecast
from tncompile.targets.target import Target


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
@pytest.mark.parametrize(("hamiltonian", "time"), [(ising(9), 1.5), (heisenberg(8), -0.4)])
def test_the_deviation_covers_the_true_distance(hamiltonian, time, tolerance, budget):
    *_, (mpo, _) = doublings(arrange(load_hamiltonian(hamiltonian), time).chain, tolerance, budget)
    difference = mpo.to_dense() - site_ordered(evolution(hamiltonian, time))
    assert np.linalg.norm(difference) / np.sqrt(len(difference)) <= mpo.deviation <= 1.2 * tolerance


def test_the_forecast_is_near_the_real_bond(budget):
    chain = arrange(load_hamiltonian("ising:n=30"), 2).chain
    real = Target(chain, budget).fine(1e-4).bond_dimension
    assert 0.6 < forecast(chain, 1e-4, budget).bond_dimension / real < 2


@pytest.mark.parametrize("qubits", [1, 3, 10])
def test_risks_match_sampling(qubits):
    result = tncompile.compile(ising(qubits), 0.6, depth=4, ansatz="formula", gate="rzz")
    mismatch = evolution(ising(qubits), 0.6).conj().T @ Operator(load(result.to_qasm())).data
    random, samples = np.random.default_rng(0), 4000

    def states(size):
        drawn = random.normal(size=(samples, size, 2)) @ [1, 1j]
        return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)

    def risk(batch):
        return np.mean(1 - abs((batch.conj() * (batch @ mismatch.T)).sum(axis=1)) ** 2)

    products = states(2)
    for _ in range(qubits - 1):
        products = (products[:, :, None] * states(2)[:, None]).reshape(samples, -1)
    assert result.product_risk == pytest.approx(risk(products), rel=0.03, abs=1e-12)
    assert result.haar_risk == pytest.approx(risk(states(2**qubits)), rel=0.03, abs=1e-12)
