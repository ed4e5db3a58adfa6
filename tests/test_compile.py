"""The main job, from Python."""

import json
import os
import signal

import numpy as np
import pytest
from oracles import check, heisenberg, ising, load, model, operator, random_chain, sampled_error
from qiskit.quantum_info import Operator

import tncompile


@pytest.mark.parametrize("seed", range(30))
def test_random_jobs_report_their_true_error(seed):
    random = np.random.default_rng(seed)
    hamiltonian = random_chain(random, int(random.integers(1, 7)))
    time = random.choice([-1, 1]) * random.choice([1e-4, 0.1, 0.3, 0.6])
    goals = [
        {"error": 10.0 ** -random.integers(2, 8)},
        {"depth": random.integers(7)},
        {"gate_error": 1e-3},
    ]
    options = goals[seed % 3] | {
        "gate": random.choice(["cz", "rzz", "su4"]),
        "ansatz": random.choice(["blocks", "blocks", "trotter", "formula"]),
    }
    result = tncompile.compile(hamiltonian, time, **options)
    assert result.met
    assert check(result, hamiltonian, time) <= options.get("error", 1)
    assert result.two_qubit_depth <= options.get("depth", np.inf)
    baseline = result.baseline
    if "error" in options:
        assert result.two_qubit_depth <= baseline.equal_error.two_qubit_depth
    elif "depth" in options:
        assert not baseline.equal_depth or result.error <= baseline.equal_depth.error + 1e-13
    else:
        assert result.total_error <= baseline.least_total.total_error + 1e-13


@pytest.mark.parametrize(
    ("qubits", "disorder", "gate"), [(14, 0, "rzz"), (15, 0, "cz"), (14, 0.3, "su4")]
)
def test_a_race_on_a_short_chain_carries_to_a_long_one(qubits, disorder, gate):
    hamiltonian = ising(qubits)
    hamiltonian.coeffs *= 1 + disorder * np.random.default_rng(0).uniform(-1, 1, hamiltonian.size)
    result = tncompile.compile(hamiltonian, 1.5, error=1e-4, gate=gate)
    assert result.error <= 1e-4
    assert sampled_error(result, hamiltonian, 1.5) == pytest.approx(result.error, rel=0.05)
    assert 2 * result.two_qubit_depth <= result.baseline.equal_error.two_qubit_depth


def test_fifty_qubits_beat_the_published_record():
    result = tncompile.compile("ising:n=50", 2, gate="su4", depth=9, error=1e-5)
    assert result.met
    assert (result.two_qubit_depth, result.error_kind, result.stop_reason) == (
        9,
        "exact",
        "goal met",
    )
    assert tncompile.verify("ising:n=50", result.to_qasm(), 2).error == pytest.approx(
        result.error, rel=0.01
    )


def test_a_thousand_commuting_qubits_are_certified_exact():
    result = tncompile.compile("ising:n=1100,g=0", 1, gate="rzz", error=1e-11)
    assert (result.met, result.two_qubit_depth, result.two_qubit_gates) == (True, 2, 1099)
    assert result.error <= result.error_uncertainty < 1e-12


def test_the_same_seed_gives_the_same_circuit():
    first, second = (tncompile.compile(ising(4), 1, depth=3, gate="su4", seed=5) for _ in range(2))
    assert first.to_qasm() == second.to_qasm()
    assert first.stop_reason == "converged"


def test_the_structure_follows_the_target():
    def runs(hamiltonian, time):
        """Gates in a row on the middle bond, before a neighbouring bond has one."""
        circuit = load(tncompile.compile(hamiltonian, time, error=1e-5, gate="rzz").to_qasm())
        pairs = ([circuit.find_bit(q).index for q in item.qubits] for item in circuit.data)
        marks = "".join(
            "x" if pair == [2, 3] else " " for pair in pairs if len(pair) == 2 and {2, 3} & {*pair}
        )
        return max(map(len, marks.split()))

    assert runs(ising(6), 1.5) == 1
    assert runs(model(6, {"XX": 1, "YY": 1, "ZZ": 1}, {}), 0.1) > 1


@pytest.mark.parametrize("gate", ["cz", "rzz"])
def test_gates_that_the_budget_can_spare_are_removed(gate):
    strengths = [1, 1, 1e-4, 1, 1, 0.02]
    terms = [("ZZ", [k, k + 1], value) for k, value in enumerate(strengths)]
    hamiltonian = operator(terms + [("X", [k], 0.8) for k in range(7)], 7)
    result = tncompile.compile(hamiltonian, 1, error=1e-5, gate=gate)
    assert check(result, hamiltonian, 1) <= 1e-5
    assert "q[2],q[3]" not in result.to_qasm()
    if gate == "rzz":
        assert 0 < result.to_qasm().count("q[5],q[6]") < result.to_qasm().count("q[3],q[4]")


@pytest.mark.parametrize("gate", ["cz", "rzz", "su4"])
@pytest.mark.parametrize("ansatz", ["blocks", "trotter", "formula"])
def test_conserving_circuits_commute_with_the_number(gate, ansatz):
    hamiltonian = model(5, {"XX": 1, "YY": 1, "ZZ": 0.5}, {"Z": 0.3}) + operator([("Z", [1], 1)], 5)
    result = tncompile.compile(hamiltonian, 0.4, gate=gate, ansatz=ansatz, conserve="number")
    assert check(result, hamiltonian, 0.4) <= 1e-3
    unitary, number = Operator(load(result.to_qasm())).data, model(5, {}, {"Z": 1}).to_matrix()
    np.testing.assert_allclose(unitary @ number, number @ unitary, atol=1e-10)


@pytest.mark.parametrize("target", ["ising:n=4", "heisenberg:n=4,Jy=0.9,hx=0", "1 [X0]"])
def test_a_hamiltonian_that_changes_the_number_is_refused(target):
    with pytest.raises(tncompile.InputError, match="does not conserve number"):
        tncompile.compile(target, 1, conserve="number")


def test_free_coefficients_beat_the_fixed_formula_and_keep_its_symmetry():
    hamiltonian = model(6, {"ZZ": 1}, {"X": 1})
    result = tncompile.compile(hamiltonian, 1, depth=6, gate="rzz", ansatz="trotter")
    assert result.ansatz == "trotter"
    assert check(result, hamiltonian, 1) < result.baseline.equal_depth.error / 100
    unitary = Operator(load(result.to_qasm())).data
    np.testing.assert_allclose(unitary, unitary[::-1, ::-1], atol=1e-10)


def test_noise_picks_the_depth_with_the_least_total():
    noisy, quiet = (
        tncompile.compile(ising(6), 1.5, gate="rzz", gate_error=p) for p in (3e-3, 1e-5)
    )
    assert noisy.two_qubit_depth < quiet.two_qubit_depth
    error = check(noisy, ising(6), 1.5)
    assert noisy.total_error == pytest.approx(
        1 - (1 - error) * 0.997**noisy.two_qubit_gates, rel=1e-3
    )
    assert noisy.total_error < 0.7 * noisy.baseline.least_total.total_error
    for depth in noisy.two_qubit_depth + np.array([-1, 1]):
        other = tncompile.compile(ising(6), 1.5, gate="rzz", depth=depth)
        assert noisy.total_error <= 1 - (1 - other.error) * 0.997**other.two_qubit_gates


@pytest.mark.parametrize("options", [{"depth": 8}, {"error": 1e-6}, {"gate_error": 1e-4}])
def test_a_time_limit_gives_a_true_result(options):
    result = tncompile.compile(heisenberg(6), 0.5, max_seconds=1e-3, **options)
    assert result.stop_reason == "time limit"
    assert check(result, heisenberg(6), 0.5) < 0.5


@pytest.mark.parametrize("stage", ["racing starts", "fitting"])
def test_ctrl_c_writes_the_best_circuit_so_far(stage, tmp_path):
    sent = []

    def interrupt(progress):
        if progress.stage == stage and not sent:
            sent.append(os.kill(os.getpid(), signal.SIGINT))

    result = tncompile.compile(
        ising(12), 1, depth=3, gate="su4", output=tmp_path / "a.qasm", progress=interrupt
    )
    assert result.stop_reason == "interrupted"
    assert (tmp_path / "a.qasm").read_text() == result.to_qasm()
    assert result.error <= result.baseline.equal_depth.error
    assert sampled_error(result, ising(12), 1) == pytest.approx(result.error, rel=0.1)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_the_report_repeats_the_run_and_the_library_is_silent(tmp_path, capfd):
    result = tncompile.compile("ising:n=4", 0.5, report=tmp_path / "r.json", seed=3)
    report = json.loads((tmp_path / "r.json").read_text())
    assert report.keys() >= {
        *("qubits", "error", "error_kind", "haar_risk", "product_risk", "gate", "layout", "met"),
        *("two_qubit_depth", "two_qubit_gates", "global_phase", "stop_reason", "seconds"),
        *("baseline", "version", "seed", "options", "report_format"),
    }
    assert (report["gate"], report["options"]["error"]) == ("cz", 1e-3)
    assert tncompile.compile(report["target"], **report["options"]).to_qasm() == result.to_qasm()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None}, "needs an evolution time"),
        ({"time": float("nan")}, "time must be a finite number"),
        ({"time": 1e9}, "check the units"),
        ({"error": 0}, "error must be"),
        ({"depth": 2.5}, "depth must be a whole number"),
        ({"gate": "cx"}, "gate must be one of"),
        ({"basis": "ibm", "gate": "su4"}, "has no su4"),
        ({"gate_error": 1}, "gate_error must be"),
        ({"qubits": 2}, "the Hamiltonian has 4"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(tncompile.InputError, match=message):
        tncompile.compile("ising:n=4", **{"time": 1} | options)
