"""Learning from pairs and from shots, and the file of pairs."""

import json

import numpy as np
import pytest
from oracles import error_between, evolution, heisenberg, ising, load, operator, true_error
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Operator
from test_cli import run  # noqa: F401

import tncompile


def pairs_of(unitary, count, ensemble="product"):
    inputs = tncompile.sample_states(ensemble, len(unitary).bit_length() - 1, count).vectors()
    phases = np.exp(1j * np.arange(count))[:, None]
    return inputs, phases * inputs @ unitary.T


def coefficients_of(hamiltonian):
    return {
        " ".join(f"{a}{k}" for k, a in sorted(zip(qubits, letters, strict=True))): value.real
        for letters, qubits, value in hamiltonian.to_sparse_list()
    }


@pytest.mark.parametrize(("qubits", "gate"), [(1, "cz"), (2, "rzz"), (5, "su4"), (4, "cz")])
def test_pairs_alone_give_a_circuit_that_holds_on_all_states(qubits, gate):
    unitary = evolution(ising(qubits) + operator([("Y", [0], 0.5)], qubits), 0.7)
    result = tncompile.learn(*pairs_of(unitary, 32), ensemble="product", gate=gate)
    assert (result.met, result.determined, result.held_out_pairs) == (True, True, 8)
    assert true_error(result, unitary) <= 1e-3
    assert abs(true_error(result, unitary) - result.error) <= result.error_uncertainty


def test_a_long_chain_is_learned_from_mps():
    pairs = tncompile.make_pairs("ising:n=24", 0.4, tncompile.sample_states("product", 24, 24))
    result = tncompile.learn(pairs, error=2e-3, gate="su4")
    exact = tncompile.verify("ising:n=24", result.to_qasm(), 0.4).error
    assert abs(exact - result.error) <= result.error_uncertainty
    assert exact < 2e-3
    assert (result.determined, result.least_states) == (True, 4)


def test_an_undeclared_ensemble_gives_a_test_cost_but_no_error():
    result = tncompile.learn(*pairs_of(evolution(ising(2), 1), 12))
    assert result.error is None
    assert result.test_cost < 1e-3


@pytest.mark.parametrize("qubits", [1, 3])
@pytest.mark.parametrize("ensemble", [None, "basis", "product"])
def test_basis_states_cannot_determine_a_phase(qubits, ensemble):
    unitary = evolution(operator([("Z", [0], 0.6)], qubits), 1)
    result = tncompile.learn(*pairs_of(unitary, 24, "basis"), ensemble=ensemble)
    assert result.training_cost < 1e-3
    assert (result.determined, result.met, result.error) == (False, False, None)


def test_too_few_states_are_reported():
    result = tncompile.learn(*pairs_of(evolution(heisenberg(3), 0.5), 2), depth=4, gate="su4")
    assert (result.determined, result.met, result.error) == (False, False, None)
    assert result.least_states > 2


@pytest.mark.parametrize(("qubits", "time"), [(1, 0.5), (5, 0.9), (16, -0.3)])
def test_coefficients_are_recovered(qubits, time):
    random = np.random.default_rng(qubits)
    hamiltonian = ising(qubits)
    hamiltonian.coeffs = hamiltonian.coeffs * random.uniform(-1.2, 1.2, len(hamiltonian))
    pairs = tncompile.make_pairs(hamiltonian, time, tncompile.sample_states("product", qubits, 3))
    wanted = coefficients_of(hamiltonian) | {"Y0": 0}
    result = tncompile.learn(pairs, terms=list(wanted), time=time)
    assert result.coefficients == pytest.approx(wanted, abs=1e-4)
    assert (result.determined, result.stop_reason) == (True, "converged")
    assert result.aliasing_time == pytest.approx(
        np.pi / 2 / abs(hamiltonian.coeffs).max(), rel=1e-3
    )


def test_terms_off_a_chain_and_known_terms():
    known, rest = ising(4), operator([("XY", [0, 3], 0.4), ("ZX", [2, 0], -0.7)], 4)
    data = pairs_of(evolution(known + rest, 0.5), 2)
    result = tncompile.learn(*data, terms=rest * 5, known=known, time=0.5)
    assert result.coefficients == pytest.approx(coefficients_of(rest), abs=1e-4)
    assert true_error(result, evolution(known + rest, 0.5)) < 1e-8


def test_terms_that_do_not_explain_the_pairs_are_not_passed_off():
    result = tncompile.learn(*pairs_of(evolution(heisenberg(3), 0.3), 4), terms=ising(3), time=0.3)
    assert not result.met


def test_a_coefficient_past_the_stated_limit_aliases():
    data = pairs_of(evolution(operator([("ZZ", [0, 1], 2.5)], 2), 1), 3)
    result = tncompile.learn(*data, terms=["Z0 Z1"], time=1)
    assert result.coefficient_limit == np.pi / 2
    assert result.parameters == pytest.approx([2.5 - np.pi], abs=1e-5)


def test_a_users_circuit_is_fitted():
    a, circuit = ParameterVector("a", 6), QuantumCircuit(3)
    circuit.u(a[0], a[1], 0.3, 0)
    circuit.cx(0, 2)
    circuit.cry(2 * a[2] + 0.4, 2, 1)
    circuit.ccx(0, 1, 2)
    circuit.rzx(a[3] - a[4], 1, 0)
    circuit.p(a[4], 2)
    circuit.r(a[5], 0.7, 1)
    unitary = Operator(circuit.assign_parameters([0.5, -0.3, 0.4, 0.9, 0.2, -0.6])).data
    result = tncompile.learn(*pairs_of(unitary, 4), ansatz=circuit)
    assert true_error(result, unitary) < 1e-10
    assert (
        error_between(unitary, Operator(circuit.assign_parameters(result.parameters)).data) < 1e-10
    )


@pytest.mark.parametrize("tell_inputs", [True, False])
def test_learning_from_shots(tell_inputs):
    random, spent = np.random.default_rng(0), []
    inputs, outputs = pairs_of(evolution(ising(3), 0.2), 4)

    def estimate(circuit, shots):
        spent.append(shots)
        kept = abs((outputs.conj() * (inputs @ Operator(circuit).data.T)).sum(axis=1)) ** 2
        return random.binomial(shots, 1 - 0.95 * kept.mean()) / shots

    settings = {"terms": ising(3), "time": 0.2, "steps": 2, "shots": 10**6}
    result = tncompile.learn(estimate, inputs=inputs if tell_inputs else None, **settings)
    assert result.coefficients == pytest.approx(coefficients_of(ising(3)), abs=0.1)
    assert sum(spent) == result.history[-1][0] <= 10**6
    assert result.error is None


@pytest.mark.parametrize("ensemble", ["product", "circuit"])
def test_mps_evolution_matches_expm(ensemble):
    from scipy.sparse.linalg import expm_multiply

    states = tncompile.sample_states(ensemble, 15, 2, layers=2 if ensemble == "circuit" else None)
    hamiltonian = ising(15) + operator([("Y", [3], 0.5), ("", [], 2)], 15)
    pairs = tncompile.make_pairs(hamiltonian, 1.5, states, tolerance=1e-4)
    exact = expm_multiply(-1.5j * hamiltonian.to_matrix(sparse=True), states.vectors().T).T
    assert (
        np.linalg.norm(pairs.outputs.vectors() - exact, axis=1).max() <= pairs.deviation <= 1.2e-4
    )


def test_a_file_keeps_pairs_and_every_form_of_state_is_the_same(tmp_path):
    import quimb.tensor

    pairs = tncompile.make_pairs("heisenberg:n=4", 0.5, tncompile.sample_states("stabiliser", 4, 3))
    pairs.save(tmp_path / "ours.npz")
    np.savez(tmp_path / "own.npz", Inputs=pairs.inputs.vectors(), outputs=pairs.outputs.vectors())
    trimmed = [[it[0][0], *it[1:-1], it[-1][..., 0]] for it in pairs.outputs.tensors()]
    in_quimb = [quimb.tensor.MatrixProductState(it, shape="lpr") for it in trimmed]
    for source in (
        [tmp_path / "ours.npz"],
        [tmp_path / "own.npz"],
        [pairs.inputs.tensors(), trimmed],
        [pairs.inputs.vectors().tolist(), in_quimb],
    ):
        loaded = tncompile.load_pairs(*source)
        np.testing.assert_allclose(loaded.inputs.vectors(), pairs.inputs.vectors(), atol=1e-12)
        np.testing.assert_allclose(loaded.outputs.vectors(), pairs.outputs.vectors(), atol=1e-12)
    assert tncompile.load_pairs(tmp_path / "ours.npz").inputs.ensemble == "stabiliser"


def spoiled(change):
    inputs, outputs = map(list, pairs_of(evolution(ising(2), 1), 5))
    change(inputs, outputs)
    return inputs, outputs


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda i, o: o.__setitem__(3, np.eye(8)[0]), "output of pair 3 has 3 qubits"),
        (lambda i, o: i.__setitem__(2, 2 * i[2]), "input of pair 2 is not normalised"),
        (lambda i, o: i.__setitem__(1, np.nan * i[1]), "input of pair 1 .* not finite"),
        (lambda i, o: o.__setitem__(4, np.ones(3) / 3**0.5), "pair 4 has 3 amplitudes"),
        (lambda i, o: o.__setitem__(0, "01"), "output of pair 0 is neither"),
        (lambda i, o: o.__setitem__(1, o[0]), "maps both pair 0 and pair 1"),
        (lambda i, o: o.__setitem__(slice(None), np.conj(o)), r"maps pair \d together"),
        (lambda i, o: o.pop(), "pair 4 is incomplete"),
        (
            lambda i, o: i.__setitem__(2, [np.ones((1, 2, 2)), np.ones((3, 2, 1))]),
            "pair 2 .* qubit 1",
        ),
    ],
)
def test_a_bad_pair_is_named(change, cause):
    with pytest.raises(tncompile.InputError, match=cause):
        tncompile.learn(*spoiled(change))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"format": 2}, "has format 2"),
        ({"inputs": np.eye(2)}, "either the array outputs"),
        ({"inputs": np.array([{}], object), "outputs": np.eye(2)}, "file of numbers"),
        ({"input_0_1": np.ones((1, 2, 1)), "outputs": np.eye(2)}, "lacks the tensor input_0_0"),
    ],
)
def test_bad_files(arrays, cause, tmp_path):
    np.savez(tmp_path / "pairs.npz", **arrays)
    with pytest.raises(tncompile.InputError, match=cause):
        tncompile.learn(tmp_path / "pairs.npz")


def test_the_command_line(run, tmp_path):  # noqa: F811
    for ensemble in "product", "basis":
        states = tncompile.sample_states(ensemble, 3, 16)
        tncompile.make_pairs("ising:n=3", 0.4, states).save(f"{ensemble}.npz")
    status, out, err = run("learn product.npz --terms ising:n=3 --time 0.4 --report r.json")
    assert (status, load(out).num_qubits) == (0, 3)
    assert "[Z0 Z1]" in err
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["coefficients"] == pytest.approx(coefficients_of(ising(3)), abs=1e-4)
    status, _, err = run("learn basis.npz -o learned.qasm")
    assert status == 1
    assert "cannot determine the unitary" in err
    assert run("learn r.json")[0] == run("learn product.npz --time 1")[0] == 2
    assert "4 or more" in run("inspect ising:n=50 --depth 7 --gate su4")[1]
    assert run("fast-forward ising:n=2 --time 0.1 --multiple 50 --error 1e-6")[0] == 0
