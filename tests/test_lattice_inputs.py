"""Models on lattices, and on the qubits of a device."""

import hashlib
import json

import numpy as np
import openfermion
import pytest
import rustworkx
from oracles import check, evolution, ising, load, operator, pairs_used
from qiskit import QuantumCircuit
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector, random_statevector
from qiskit.transpiler import CouplingMap

import tncompile
from tncompile.cli import main
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.workflows.sweep.grid import grid_points
from tncompile.workflows.sweep.spec import read_spec

# SHA-256 of the sorted edges as JSON, from the fake backends of qiskit-ibm-runtime.
CHIPS = {
    "heavy-hex-7": "fb97e593358a",  # ibm_lagos
    "heavy-hex-16": "58b967563009",  # ibmq_guadalupe
    "heavy-hex-27": "7846f7f75068",  # ibm_hanoi
    "heavy-hex-65": "9362bd52caeb",  # ibmq_brooklyn
    "heavy-hex-127": "fdb97f2e14e0",  # ibm_sherbrooke
    "heavy-hex-133": "834cdcd6a5a8",  # ibm_torino
    "heavy-hex-156": "34a70a44bd3e",  # ibm_fez
    "square-10x12": "a7b8b353ef99",  # ibm_miami
}
DEVICE = [(0, 2), (1, 2), (2, 4), (3, 4), (4, 5)]
QUICK = {"ansatz": "formula", "gate": "rzz"}


def bonds(model):
    return sorted((it[0][0], it[1][0]) for it in load_hamiltonian(model).terms if len(it) == 2)


def ising_on(edges, qubits):
    terms = [("ZZ", list(edge), 1) for edge in edges]
    for site in {site for edge in edges for site in edge}:
        terms += [("X", [site], 0.75), ("Z", [site], 0.6)]
    return operator(terms, qubits)


@pytest.mark.parametrize("name", CHIPS)
def test_chips_have_ibms_numbers(name):
    edges = json.dumps(bonds(f"ising:lattice={name}"))
    assert hashlib.sha256(edges.encode()).hexdigest()[:12] == CHIPS[name]


def test_square_lattices_go_row_by_row():
    grid = rustworkx.generators.grid_graph(3, 4).edge_list()
    assert load_hamiltonian("ising:lattice=square-4x3") == load_hamiltonian(ising_on(grid, 12))
    wraps = [(0, 3), (4, 7), (8, 11), (0, 8), (1, 9), (2, 10), (3, 11)]
    assert bonds("ising:lattice=Square-4x3,periodic=true") == sorted([*grid, *wraps])
    thin = load_hamiltonian("ising:lattice=square-2x2,periodic=true")
    assert thin == load_hamiltonian("ising:lattice=square-2x2")


def test_every_patch_is_a_connected_piece_of_heavy_hex():
    whole = rustworkx.generators.heavy_hex_graph(13)
    first_with = {}
    for size in range(2, 70):
        (graph := rustworkx.PyGraph()).extend_from_edge_list(
            bonds(f"ising:lattice=heavy-hex-{size}")
        )
        assert len(graph) == size and rustworkx.is_connected(graph)
        assert rustworkx.is_subgraph_isomorphic(whole, graph, id_order=False)
        first_with.setdefault(graph.num_edges() - size + 1, size)
    assert [first_with[loops] for loops in range(1, 5)] == [12, 21, 28, 35]


def test_disorder_on_a_lattice():
    model = "heisenberg:lattice=heavy-hex-14"
    clean, noisy = (load_hamiltonian(f"{model},disorder={it}").terms for it in (0, 0.3))
    ratios = {noisy[string] / value for string, value in clean.items()}
    assert len(ratios) == len(noisy) and 0.7 <= min(ratios) < 1 < max(ratios) <= 1.3
    assert len(load_hamiltonian(f"{model},random_field=1").terms) == len(clean) + 14


def test_hubbard_on_a_lattice():
    fermions = openfermion.fermi_hubbard(3, 2, 1, 4, periodic=False)
    order = openfermion.reorder(fermions, lambda mode, _: mode ^ (mode // 2 % 2))
    found = load_hamiltonian("hubbard:lattice=square-3x2").terms
    assert found == pytest.approx(openfermion.jordan_wigner(order).terms)


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("ising:lattice=kagome-12", {}, "square-WxH"),
        ("ising:lattice=square-0x3", {}, "at least 1"),
        ("ising:lattice=square-4x4,n=16", {}, "either n or lattice"),
        ("ising:lattice=heavy-hex-12,periodic=true", {}, "cannot be periodic"),
        ("ising:lattice=square-999999999x999999999", {}, "past the limit"),
        ("ising:lattice=heavy-hex-999999999999", {}, "past the limit"),
        ("hubbard:lattice=square-100x100", {}, "past the limit"),
        ("ising", {"coupling": "graph"}, "give the number"),
        ("hubbard", {"coupling": DEVICE}, "give the number"),
        ("ising", {"coupling": [(0, 10**9)]}, "past the limit"),
        ("ising:n=7", {"coupling": DEVICE}, "has only 6"),
        ("ising:n=3", {"coupling": 5}, "CouplingMap"),
        ("ising:n=3", {"placement": "0,1"}, "has 2 qubits"),
        ("ising:n=3", {"placement": "0,1,1"}, "different qubit"),
        ("ising:n=3", {"placement": "0,1,x"}, "whole number"),
        ("ising:n=3", {"placement": [0, 1, 6], "coupling": DEVICE}, "names qubit 6"),
        (QuantumCircuit(2), {"placement": [1, 0]}, "for a Hamiltonian"),
    ],
)
def test_bad_lattices_and_placements(target, options, cause):
    with pytest.raises(tncompile.InputError, match=cause):
        tncompile.inspect(target, **options)


@pytest.mark.parametrize("kind", ["pairs", "map", "backend", "target"])
def test_a_model_with_no_size_takes_the_device(kind):
    backend = GenericBackendV2(6, coupling_map=[list(it) for it in DEVICE], seed=0)
    kinds = {"pairs": DEVICE, "map": CouplingMap(DEVICE), "backend": backend}
    result = tncompile.compile("ising", 0.2, coupling=kinds.get(kind, backend.target), **QUICK)
    assert check(result, ising_on(DEVICE, 6), 0.2) <= 1e-3
    assert pairs_used(result) == set(DEVICE)
    assert json.loads(result.to_json())["options"]["coupling"] == [list(it) for it in DEVICE]


def test_a_simulator_couples_every_pair():
    assert check(tncompile.compile("ising:n=3", 0.2, coupling=BasicSimulator()), ising(3), 0.2) < 1


def test_a_model_is_embedded_and_verified_from_the_command_line(tmp_path):
    (device := tmp_path / "device").write_text(json.dumps(DEVICE))
    result = tncompile.compile("ising:n=4", 0.2, coupling=device, output=tmp_path / "c", **QUICK)
    sites = result.options["placement"]
    assert check(result, ising(4).apply_layout(sites, 6), 0.2) <= 1e-3
    assert len(pairs_used(result)) == 3 and pairs_used(result) < set(DEVICE)
    assert tncompile.inspect("ising:n=4", coupling=device).placement == sites
    command = ["verify", "ising:n=4", str(tmp_path / "c"), "--time=0.2", "--error=1e-3"]
    assert main([*command, f"--coupling={device}"]) == 0
    assert main([*command, "--qubits=6", "--placement", ",".join(map(str, sites))]) == 0
    assert main([*command, "--qubits=6"]) == 1


@pytest.mark.parametrize("ring", [True, False])
def test_what_cannot_or_may_not_move_is_routed(ring):
    hamiltonian = ising_on([(0, 1), (1, 2), (0, 2)][: 2 + ring], 3)
    target = "ising:n=3,periodic=true" if ring else hamiltonian
    result = tncompile.compile(target, 0.2, coupling=CouplingMap(DEVICE), **QUICK)
    assert check(result, hamiltonian.apply_layout([0, 1, 2], 6), 0.2) <= 1e-3
    assert pairs_used(result) <= set(DEVICE)


def test_a_long_chain_winds_through_a_chip():
    chip = bonds("ising:lattice=heavy-hex-127")
    found = tncompile.inspect("ising:n=100", coupling=CouplingMap(chip))
    assert found.qubits == 127 and found.geometry == "an open chain"
    path = zip(found.placement, found.placement[1:], strict=False)
    assert len(set(found.placement)) == 100 and {tuple(sorted(it)) for it in path} < set(chip)


def test_the_parts_of_a_schedule_move_together():
    result = tncompile.compile(
        [("ising:n=3,g=0,h=0", 0.2), ("ising:n=3,J=0", 0.3)], coupling=DEVICE, **QUICK
    )
    sites = result.options["placement"]
    assert pairs_used(result) == {tuple(sorted(it)) for it in (sites[:2], sites[1:])} < set(DEVICE)


@pytest.mark.parametrize("kind", ["neel", "bits", "vector", "circuit"])
def test_a_start_state_moves_with_the_model(kind):
    (circuit := QuantumCircuit(3)).x(1 if kind == "neel" else 0)
    vector = random_statevector(8, seed=0) if kind == "vector" else Statevector(circuit)
    state = {"neel": "neel", "bits": "100", "vector": vector.data, "circuit": circuit}[kind]
    result = tncompile.compile("ising:n=3", 0.2, state=state, placement=[3, 0, 2], **QUICK)
    evolved = evolution(ising(3), 0.2) @ vector.data
    wanted = Statevector.from_int(0, 16).evolve(np.outer(evolved, np.eye(8)[0]), [3, 0, 2])
    error = 1 - abs(wanted.inner(Statevector(load(result.to_qasm())))) ** 2
    assert result.met and result.error == pytest.approx(error, rel=0.01)


def test_a_preparation_may_use_edges_that_the_hamiltonian_does_not():
    hamiltonian, state = ising_on([(0, 2)], 3), random_statevector(8, seed=0).data
    result = tncompile.compile(hamiltonian, 0.2, state=state, coupling=DEVICE[:2], **QUICK)
    overlap = np.vdot(evolution(hamiltonian, 0.2) @ state, Statevector(load(result.to_qasm())).data)
    assert 1 - abs(overlap) ** 2 <= 1e-3 and pairs_used(result) == set(DEVICE[:2])


def test_sweeps_take_lattices_and_devices():
    def sizes(**spec):
        return [it.size for it in grid_points(read_spec({"time": 1} | spec))]

    assert sizes(model="ising", lattices=["square-2x3", "heavy-hex-12"]) == [6, 12]
    assert sizes(models=["ising", "ising:lattice=square-2x2"], sizes=[3, 5]) == [3, 5, 4]
    assert sizes(model="ising", coupling=DEVICE) == [None]
    assert sizes(model="ising:n=3", placement=[2, 0, 1]) == [3]
