"""Hamiltonians that are not plain chains."""

import math
from itertools import combinations

import numpy as np
import pytest
from oracles import (
    check,
    error_between,
    evolution,
    operator,
    pairs_used,
    sampled_error,
    site_ordered,
)
from qiskit.quantum_info import Operator

import tncompile
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import SCHEMES
from tncompile.circuits.routing import routings
from tncompile.engines.vectors import VectorEngine
from tncompile.engines.wide import WideEngine
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.options import Options
from tncompile.targets.circuit_mpo import circuit_factors
from tncompile.targets.target import Target
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import evolve
from tncompile.tensors.mpo import from_dense
from tncompile.workflows.problem import read_problem


def on_graph(qubits, edges, couplings=("ZZ",), fields=("X",), strength=lambda edge: 1):
    terms = [(label, edge, strength(edge)) for label in couplings for edge in edges]
    return operator(terms + [(a, [k], 0.7) for a in fields for k in range(qubits)], qubits)


def ring(qubits, **settings):
    return on_graph(qubits, [(k, (k + 1) % qubits) for k in range(qubits)], **settings)


def ladder(rungs):
    legs = [(k, k + 1) for k in range(2 * rungs - 1) if k != rungs - 1]
    rung_terms = on_graph(2 * rungs, [(k, k + rungs) for k in range(rungs)], fields="Z")
    return on_graph(2 * rungs, legs, ("XX", "YY"), "", lambda _: 0.5) + rung_terms


def power_law(qubits):
    edges = list(combinations(range(qubits), 2))
    return on_graph(qubits, edges, strength=lambda edge: (edge[1] - edge[0]) ** -2.0)


def hubbard(sites):
    terms = load_hamiltonian(f"hubbard:sites={sites}").terms.items()
    listed = [("".join(a for _, a in it), [q for q, _ in it], value) for it, value in terms]
    return operator(listed, 2 * sites)


def heavy(seed, qubits, reach, count):
    random, terms = np.random.default_rng(seed), []
    for start in random.integers(0, qubits - reach + 1, count):
        label = "".join(random.choice(list("IXYZ"), reach))
        terms.append((label, range(start, start + reach), random.normal()))
    return operator(terms, qubits)


CASES = {
    "ring": ring(5),
    "ladder": ladder(3),
    "next-nearest": on_graph(6, [(k, k + d) for d in (1, 2) for k in range(6 - d)], ("XX", "ZZ")),
    "power law": power_law(6),
    "hubbard": hubbard(3),
    "molecule": heavy(0, 5, 5, 12),
    "windows": heavy(1, 7, 3, 14),
}


def network(hamiltonian, time, **options):
    problem = read_problem(hamiltonian, Options(time=time, **options))
    placed = hamiltonian.apply_layout(np.argsort(problem.layout).tolist())
    return problem.system, site_ordered(evolution(placed, time)) * np.exp(-1j * problem.phase)


@pytest.mark.parametrize("coupling", [None, "line"])
@pytest.mark.parametrize("name", CASES)
def test_every_routing_has_the_order_of_its_scheme(name, coupling):
    system, target = network(CASES[name], 0.4, coupling=coupling)
    for routing in (it for it in routings(system) if it.order < 2):
        for scheme in SCHEMES[:2] + SCHEMES[3:4]:
            rough, fine = (routing.circuit(system, scheme, steps) for steps in (2, 4))
            errors = [error_between(target, it.to_dense()) for it in (rough, fine)]
            assert math.log2(errors[0] / errors[1]) > 2 * scheme.order - 0.5


@pytest.mark.parametrize("name", CASES)
def test_the_mpo_is_within_its_deviation(name):
    system, target = network(CASES[name], 0.5)
    mpo = Target(system, Budget()).fine(1e-4)
    assert np.linalg.norm(mpo.to_dense() - target) / len(target) ** 0.5 <= mpo.deviation <= 1.3e-4


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_the_ways_of_large_products_keep_the_deviation(tolerance, monkeypatch):
    for name, value in ("LARGE_WORK", 0), ("THREADED_WORK", 0), ("PILOT_SITES", 3):
        monkeypatch.setattr(f"tncompile.tensors.product.{name}", value)
    system, target = network(ladder(3), 0.4)
    mpo = Target(system, Budget()).fine(tolerance)
    assert np.linalg.norm(mpo.to_dense() - target) / 8 <= mpo.deviation <= 1.5 * tolerance


def test_a_coarse_target_gives_a_bound(monkeypatch):
    monkeypatch.setattr("tncompile.workflows.methods.MAX_VECTOR_QUBITS", 0)
    monkeypatch.setattr("tncompile.workflows.methods.EXACT_SECONDS", 0)
    result = tncompile.compile(hamiltonian := ladder(4), 0.3, ansatz="formula")
    true = error_between(evolution(hamiltonian, 0.3), Operator(result.to_qiskit()).data)
    assert (result.error_kind, result.met) == ("bound", True)
    assert true <= result.error <= true + 0.16e-3


@pytest.mark.parametrize("name", CASES)
def test_the_mpo_of_a_routed_circuit(name):
    system, _ = network(CASES[name], 0.3)
    circuit = routings(system)[0].circuit(system, SCHEMES[1], 2)
    later, earlier = circuit_factors(circuit, 1e-5, Budget())
    gap = np.linalg.norm(later.to_dense() @ earlier.to_dense() - circuit.to_dense())
    assert gap / 2 ** (system.sites / 2) <= later.deviation + earlier.deviation + 1e-12 < 2e-5


@pytest.mark.parametrize("seed", range(8))
def test_the_wide_engine_agrees_with_vectors(seed):
    random = np.random.default_rng(seed)
    sites = int(random.integers(2, 7))
    pairs = np.sort([random.permutation(sites)[:2] for _ in range(random.integers(1, 7))])
    noise = random.normal(size=(len(pairs), 4, 8)).view(complex)
    circuit = Circuit(sites, pairs, evolve(noise + noise.conj().mT))
    target = evolution(heavy(seed, sites, sites, 5), 0.3)
    inputs, outputs = (it.reshape(1, -1) for it in (np.eye(2**sites) + 0j, target / 2**sites))
    found = WideEngine(from_dense(target, 0), circuit).environments(circuit.blocks)
    wanted = VectorEngine(inputs, outputs, circuit).environments(circuit.blocks)
    for one, other in zip(found, wanted, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "time", "error", "gate"),
    [
        ("ring", 1, 1e-3, "rzz"),
        ("ladder", 0.5, 1e-3, "su4"),
        ("power law", 0.5, 1e-2, "su4"),
        ("hubbard", 0.3, 1e-5, "su4"),
        ("molecule", 0.3, 1e-2, "su4"),
    ],
)
def test_fits_beat_the_formulas(name, time, error, gate):
    result = tncompile.compile(CASES[name], time, error=error, gate=gate)
    assert check(result, CASES[name], time) <= error
    assert result.two_qubit_depth < result.baseline.equal_error.two_qubit_depth


def test_free_angles_drop_terms_that_the_error_can_spare():
    hamiltonian = CASES["molecule"] + 1e-3 * heavy(5, 5, 5, 30)
    result = tncompile.compile(hamiltonian, 0.3, ansatz="trotter")
    assert check(result, hamiltonian, 0.3) <= 1e-3
    assert 2 * result.two_qubit_depth < result.baseline.equal_error.two_qubit_depth


def test_a_ladder_is_found_and_laid_narrow():
    found = tncompile.inspect(ladder(20), 0.1)
    assert (found.geometry, found.fits, len(found.coupling)) == ("a ladder", True, 58)
    site_of = np.argsort(found.layout)
    assert max(abs(site_of[a] - site_of[b]) for a, b in found.coupling) == 2


def test_a_short_ring_is_stretched_to_a_long_one():
    hamiltonian = ring(18)
    result = tncompile.compile(hamiltonian, 0.4, depth=3, error=3e-5, gate="su4")
    assert (result.error_kind, result.ansatz) == ("exact", "blocks")
    assert sampled_error(result, hamiltonian, 0.4) == pytest.approx(result.error, rel=0.03)
    assert result.error <= 3e-5 < result.baseline.equal_depth.error


@pytest.mark.parametrize("seed", range(3))
def test_the_estimate_from_random_vectors_holds(seed):
    hamiltonian = heavy(seed, 11, 4, 8)
    result = tncompile.compile(hamiltonian, 0.2, error=1e-2, ansatz="formula", seed=seed)
    assert (result.error_kind, result.met) == ("estimate", True)
    samples = [sampled_error(result, hamiltonian, 0.2, state) for state in range(8)]
    assert np.mean(samples) == pytest.approx(result.error, abs=3 * result.error_uncertainty)
    assert result.error / 2 <= result.product_risk <= 1.3 * result.error
    assert len(result.local_errors) == 11


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n1 2\n1 3\n3 4\n",
        "\ufeffsource,target\r\n0,1\r\n\r\n1,2\r\n1,3 # a spur\r\n4,3\r\n",
        "[[0, 1], [1, 0], [1, 2], [1, 3], [3, 4]]",
        "[(0, 1), (1, 2), (1, 3), (3, 4)]",
        "0.0 1.0\n1.000e+00 2.000e+00\n1 3\n3 4",
        "My 5-qubit device\n0-1\n1-2\n1-3\n3-4",
    ],
)
def test_gates_stay_on_the_edges_of_a_file(text, tmp_path):
    (path := tmp_path / "device.txt").write_text(text, encoding="utf-8")
    result = tncompile.compile(CASES["ring"], 0.2, coupling=path, ansatz="formula")
    assert check(result, CASES["ring"], 0.2) <= 1e-3
    assert pairs_used(result) == {(0, 1), (1, 2), (1, 3), (3, 4)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 1\n1 2 3\n", "line 2"),
        ("5\n0 1\n", "line 1"),
        ("0 1\n2 2\n", "not a pair"),
        ("0 1\n2 3.5\n", "not a pair"),
        ("n/a,1\n1,2\n", "line 1"),
        ("0 1\n1 9\n", "qubit 9"),
        ("0 1\n2 3\n3 4\n", "no path"),
        ("edges\n", "no edges"),
    ],
)
def test_bad_couplings(text, cause, tmp_path):
    (path := tmp_path / "device.txt").write_text(text)
    with pytest.raises(tncompile.InputError, match=cause):
        tncompile.compile(CASES["ring"], 0.2, coupling=path)


def test_a_line_is_a_path_through_the_layout():
    result = tncompile.compile(CASES["ladder"], 0.2, coupling="line", ansatz="formula")
    assert check(result, CASES["ladder"], 0.2) <= 1e-3
    assert {
        abs(result.layout.index(a) - result.layout.index(b)) for a, b in pairs_used(result)
    } == {1}


def test_number_is_conserved_through_fermionic_swaps():
    result = tncompile.compile(CASES["hubbard"], 0.3, error=3e-5, gate="su4", conserve="number")
    assert check(result, CASES["hubbard"], 0.3) < result.baseline.equal_depth.error
    number, unitary = on_graph(6, [], fields="Z").to_matrix(), Operator(result.to_qiskit()).data
    np.testing.assert_allclose(number @ unitary, unitary @ number, atol=1e-9)


def test_the_worst_case_can_be_lowered(monkeypatch):
    monkeypatch.setattr("tncompile.workflows.fitting.attempt.THOROUGH_RACE_SECONDS", 0)
    target = evolution(hamiltonian := ring(4), 1)
    plain, flat = (
        tncompile.compile(hamiltonian, 1, depth=3, gate="su4", worst_case=it)
        for it in (False, True)
    )
    before, after = (
        np.linalg.norm(Operator(it.to_qiskit()).data - target, 2) for it in (plain, flat)
    )
    assert flat.worst_case_error == pytest.approx(after, rel=1e-6)
    assert after < before
    assert check(flat, hamiltonian, 1) > plain.error


def test_a_refusal_names_a_time_that_fits(monkeypatch):
    monkeypatch.setattr("tncompile.tensors.machine.available_memory", lambda: 2e8)
    monkeypatch.setattr(
        "tncompile.workflows.slicing.long_times.LEAST_ANGLE", 100
    )  # no slice will do
    with pytest.raises(tncompile.TooLargeError, match="longest time that fits") as refusal:
        tncompile.compile(ring(40), 10)
    longest = float(str(refusal.value).split("about ")[-1].split(",")[0])
    assert tncompile.inspect(ring(40), longest).fits
    assert not tncompile.inspect(ring(40), 2 * longest).fits


def test_too_many_terms_are_refused():
    with pytest.raises(tncompile.TooLargeError, match="20,000 terms"):
        tncompile.compile(power_law(210), 1)
