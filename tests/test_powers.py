"""Inverses and powers, held against expm as Qiskit loads them."""

import math
from dataclasses import replace

import numpy as np
import pytest
from oracles import check, error_between, evolution, ising, load, operator, random_chain
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator

import tncompile

HAMILTONIAN = ising(4) + operator([("Y", [1], 0.3), ("", [], 1.7)], 4)


@pytest.fixture(scope="module", params=["portable su4", "ibm cz", "quantinuum rzz"])
def result(request):
    basis, gate = request.param.split()
    return tncompile.compile(HAMILTONIAN, 0.4, error=1e-4, basis=basis, gate=gate, ansatz="formula")


def test_an_inverse_is_as_good(result):
    inverse = result.inverse()
    check(inverse, HAMILTONIAN, -0.4)
    assert (inverse.error, inverse.two_qubit_depth) == (result.error, result.two_qubit_depth)
    assert (inverse.time, inverse.exponent, inverse.met) == (-0.4, -1, True)
    assert Operator(inverse.inverse().to_qiskit()) == Operator(result.to_qiskit())
    true = tncompile.unitary_risks(evolution(HAMILTONIAN, -0.4), Operator(inverse.to_qiskit()))
    assert abs(inverse.product_risk - true.product_risk) <= inverse.product_risk_uncertainty


@pytest.mark.parametrize("k", [2, -3, np.int64(12)])
def test_a_power_has_a_bound(result, k):
    power = result.power(k)
    circuit, target = load(power.to_qasm()), evolution(HAMILTONIAN, 0.4 * k)
    assert error_between(target, Operator(circuit).data) <= power.error
    assert power.error == pytest.approx(math.sin(k * math.asin(result.error**0.5)) ** 2, rel=0.011)
    assert (power.error_kind, power.met) == ("bound", power.error <= 1e-4)
    assert Operator(power.to_qiskit()) == Operator(result.to_qiskit()).power(int(k))
    assert set(circuit.count_ops()) <= set(load(result.to_qasm()).count_ops()) | {"x", "rz"}
    assert power.two_qubit_depth == circuit.depth(lambda it: len(it.qubits) == 2)
    assert power.two_qubit_gates == circuit.num_nonlocal_gates() <= abs(k) * result.two_qubit_gates
    assert power.time == pytest.approx(0.4 * k)
    assert power.baseline is power.local_errors is power.training is None
    assert power.haar_risk == pytest.approx(power.error * 16 / 17)


def test_zero_and_one(result):
    assert result.power(1) is result
    nothing = result.power(0)
    check(nothing, HAMILTONIAN, 0)
    assert (load(nothing.to_qasm()).size(), nothing.time, nothing.met) == (0, 0, True)


@pytest.mark.parametrize("seed", range(5))
def test_random_chains(seed):
    random = np.random.default_rng(seed)
    hamiltonian, gate = random_chain(random, 1 + seed % 5), ["cz", "rzz", "su4"][seed % 3]
    result = tncompile.compile(hamiltonian, 0.3, error=1e-5, gate=gate, ansatz="formula")
    check(result.inverse(), hamiltonian, -0.3)
    assert Operator(result.power(-3).to_qiskit()) == Operator(result.to_qiskit()).power(-3)


def test_commuting_terms_merge_and_stay_exact():
    hamiltonian = operator([("ZZ", [0, 1], 1), ("Z", [0], 0.3)], 2)
    power = tncompile.compile(hamiltonian, 0.1, gate="rzz", gate_error=1e-4).power(5)
    check(power, hamiltonian, 0.5)
    assert (power.two_qubit_depth, power.total_error) == (1, pytest.approx(1e-4))


def test_an_estimate_stays_one(result):
    estimated = replace(
        result, error_kind="estimate", error=1e-4, error_uncertainty=2e-5, error_checks={"a": 1e-4}
    )
    inverse, power = estimated.inverse(), estimated.power(3)
    assert (inverse.error, inverse.error_checks, power.error_checks) == (1e-4, {"a": 1e-4}, None)
    assert inverse.error_kind == power.error_kind == "estimate"
    assert power.error == power.error_uncertainty == pytest.approx(9 * 1.2e-4 / 2, rel=1e-3)


def test_a_circuit_keeps_its_measurements_and_has_no_time():
    circuit = QuantumCircuit(2)
    circuit.ry(0.3, 0)
    circuit.cx(0, 1)
    power = tncompile.compile(circuit.measure_all(inplace=False), error=1e-9).power(-2)
    found = power.to_qiskit()
    assert (found.count_ops()["measure"], power.time, power.input_depth) == (2, None, None)
    phase = np.exp(1j * found.global_phase)
    bare = load(power.to_qasm()).remove_final_measurements(inplace=False)
    assert phase * Operator(bare) == Operator(circuit).power(-2)


def test_fast_forwarding_counts_its_multiple():
    hamiltonian = operator([("XX", [0, 1], 1), ("Z", [0], 0.5)], 2)
    inverse = tncompile.fast_forward(hamiltonian, 0.2, multiple=3, layers=1).inverse()
    assert inverse.time == pytest.approx(-0.6)
    check(inverse, hamiltonian, -0.6)


def test_refusals(result):
    for k in 0.5, True, "2", None:
        with pytest.raises(tncompile.InputError, match="whole number"):
            result.power(k)
    with pytest.raises(tncompile.TooLargeError, match="1,000,000 blocks"):
        result.power(-(10**30))
    with pytest.raises(tncompile.InputError, match="one start state"):
        tncompile.compile("ising:n=2", 0.1, state="01", ansatz="formula").inverse()
