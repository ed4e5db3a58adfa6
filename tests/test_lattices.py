"""Jobs on lattices, against SciPy and the files as Qiskit loads them."""

import lattice_patches
import numpy as np
import pytest
from oracles import PUBLIC_INPUTS, error_between, evolution, load, operator
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator

import tncompile
from tncompile.circuits.grid import Grid
from tncompile.risks import on_lattice
from tncompile.workflows import lattices

EDGES = Grid.in_rows((2, 3)).edges
ISING, XY = ({"ZZ": 1}, {"X": 0.9, "Z": 0.3}), ({"XX": 1, "YY": 1}, {"Z": 0.5})


def on_edges(couplings, fields, edges=EDGES, qubits=6):
    terms = [(p, edge, c) for p, c in couplings.items() for edge in edges]
    return operator(terms + [(p, [k], c) for p, c in fields.items() for k in range(qubits)], qubits)


def holds(result, target, edges=EDGES):
    circuit = load(result.to_qasm())
    unitary = Operator(circuit).data
    error = error_between(target, unitary)
    if result.error_kind == "bound":
        assert error <= result.error
    else:
        assert abs(result.error - error) <= min(result.error_uncertainty, 0.1 * error + 1e-12)
    pairs = {tuple(sorted(circuit.find_bit(q).index for q in it.qubits)) for it in circuit.data}
    assert {it for it in pairs if len(it) == 2} <= set(edges)
    assert circuit.depth(lambda it: len(it.qubits) > 1) == result.two_qubit_depth
    assert abs(np.angle(np.exp(1j * result.global_phase) * np.vdot(target, unitary))) < 0.01
    return unitary


@pytest.mark.parametrize(
    ("model", "time", "options"),
    [
        (ISING, 0.5, {"gate": "rzz", "error": 1e-3}),
        (ISING, -0.4, {"gate": "cz", "depth": 10}),
        (ISING, 0.5, {"gate": "su4", "error": 1e-3}),
        (ISING, 0.5, {"gate": "rzz", "depth": 8, "ansatz": "trotter"}),
        (ISING, 0.4, {"gate": "rzz", "gate_error": 1e-3}),
        (XY, 0.15, {"gate": "rzz", "depth": 8, "conserve": "number"}),
        (XY, 0.15, {"gate": "cz", "depth": 8, "conserve": "number", "ansatz": "trotter"}),
    ],
)
def test_fits_beat_formulas_and_their_figures_hold(model, time, options):
    hamiltonian = on_edges(*model)
    result = tncompile.compile(hamiltonian, time, engine="lattice", **options)
    unitary = holds(result, evolution(hamiltonian, time))
    assert result.met and result.ansatz == options.get("ansatz", "blocks")
    assert result.error < result.baseline.equal_depth.error
    assert result.error_checks["Pauli propagation"] == pytest.approx(result.error, rel=0.1)
    if "conserve" in options:
        number = on_edges({}, {"Z": 1}).to_matrix()
        assert abs(unitary @ number - number @ unitary).max() < 1e-9


@pytest.mark.parametrize(
    ("hamiltonian", "time"),
    [
        (on_edges(*ISING), 0),
        (on_edges(*ISING), 1e-8),
        (on_edges({"ZZ": 0.7}, {"Z": 0.2}), 3),
        (on_edges({}, {"X": 1}), 1),
        (operator([("X", [0], 1)], 1), 1),
    ],
)
def test_jobs_without_an_error(hamiltonian, time):
    result = tncompile.compile(hamiltonian, time, error=1e-11, gate="rzz", engine="lattice")
    holds(result, evolution(hamiltonian, time))
    assert result.met and result.error < 1e-12 and result.two_qubit_depth <= 4


def test_idle_qubits_and_risks():
    hamiltonian = on_edges(*ISING, qubits=8)
    result = tncompile.compile(hamiltonian, 0.4, depth=8, gate="rzz", engine="lattice")
    wanted = tncompile.unitary_risks(target := evolution(hamiltonian, 0.4), holds(result, target))
    assert abs(result.product_risk - wanted.product_risk) <= result.product_risk_uncertainty
    assert result.local_errors == pytest.approx(wanted.local_errors, rel=0.1, abs=1e-9)


def test_a_schedule_and_a_circuit_as_targets():
    first, second = on_edges(*ISING), on_edges({"ZZ": 0.5}, {"Y": 1})
    result = tncompile.compile([(first, 0.2), (second, 0.3)], gate="rzz", engine="lattice")
    holds(result, evolution(second, 0.3) @ evolution(first, 0.2))
    circuit = QuantumCircuit(6)
    for _ in range(6):
        for edge in EDGES:
            circuit.rzz(0.12, *edge)
        circuit.rx(0.15, range(6))
    result = tncompile.compile(circuit, gate="rzz", engine="lattice")
    holds(result, Operator(circuit).data)
    assert result.two_qubit_depth <= result.input_depth / 2


def test_verify_measures_good_and_bad_circuits():
    hamiltonian = on_edges(*ISING)
    circuit = tncompile.compile(hamiltonian, 0.4, depth=6, gate="rzz", ansatz="formula").to_qiskit()
    for spoil in (lambda: None), (lambda: circuit.rxx(0.6, 0, 5)), (lambda: circuit.y(2)):
        spoil()
        found = tncompile.verify(hamiltonian, circuit, 0.4, engine="lattice")
        error = error_between(evolution(hamiltonian, 0.4), Operator(circuit).data)
        assert abs(found.error - error) <= found.error_uncertainty <= 0.1 * error


def test_a_long_time_is_sliced_and_bounded(monkeypatch):
    monkeypatch.setattr(lattices, "WHOLE_SECONDS", 0)
    hamiltonian = on_edges(*ISING)
    result = tncompile.compile(hamiltonian, 0.8, error=1e-2, gate="rzz", engine="lattice")
    holds(result, evolution(hamiltonian, 0.8))
    assert (result.slices, result.error_kind, result.met) == (2, "bound", True)


def test_a_figure_that_has_not_converged_is_never_given():
    hamiltonian = on_edges(*ISING)
    circuit = tncompile.compile(hamiltonian, 0.4, depth=6, ansatz="formula").to_qasm()
    with pytest.raises(tncompile.TooLargeError, match="shorten the time"):
        tncompile.verify("heisenberg:lattice=square-5x5", QuantumCircuit(25), 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(on_lattice, "ECHO_RATIO", 50)  # a second method that disagrees
        with pytest.raises(tncompile.TooLargeError, match="does not converge"):
            tncompile.verify(hamiltonian, circuit, 0.4, engine="lattice")


@pytest.mark.parametrize("options", [{"state": "neel"}, {"coupling": "line"}])
def test_the_engine_names_what_it_cannot_take(options):
    with pytest.raises(tncompile.InputError, match="the lattice engine"):
        tncompile.compile(on_edges(*ISING), 0.1, engine="lattice", **options)


def test_a_folded_grid_gets_the_figures_of_the_whole(monkeypatch):
    model, options = "ising:lattice=square-3x24,h=0", {"gate": "rzz", "engine": "lattice"}
    result = tncompile.compile(model, 0.3, depth=6, **options)
    monkeypatch.setattr("tncompile.circuits.lattice.Lattice.folded", lambda *_: None)
    whole = tncompile.verify(model, result.to_qasm(), 0.3, engine="lattice")
    assert result.ansatz == "blocks" and result.error < result.baseline.equal_depth.error
    assert result.error == pytest.approx(whole.error, rel=0.02)
    assert result.global_phase == pytest.approx(whole.global_phase, abs=1e-3)


def test_a_heavy_hexagon_against_state_vectors():
    row = lattice_patches.job(11)
    gap = abs(float(row["error"]) - float(row["state_vector"]))
    assert row["graph"] == "heavy-hex" and gap <= float(row["uncertainty"])


def test_inspect_forecasts_a_lattice():
    found = tncompile.inspect("ising:lattice=square-8x8", 0.2, error=1e-2)
    assert (found.fits, found.train, found.slices) == (True, "lattice", 1)


@pytest.mark.skipif(not PUBLIC_INPUTS.exists(), reason="the public inputs are absent")
def test_commuting_terms_on_a_chip_take_three_layers():
    file = PUBLIC_INPUTS / "qopt_ising_125.csv.txt"
    result = tncompile.compile(file, 1, error=1e-11, gate="rzz", qubit_order="right")
    assert (result.two_qubit_depth, result.met, result.error_kind) == (3, True, "exact")
