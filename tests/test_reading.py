"""Targets: models, what is a circuit, and the public files."""

import json
import subprocess
import sys

import pytest
from oracles import PUBLIC_INPUTS, heisenberg, ising
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp

import tncompile
from tncompile.hamiltonians.load import is_circuit, load_hamiltonian

public = pytest.mark.skipif(not PUBLIC_INPUTS.exists(), reason="the public input files are absent")


def test_models_are_the_documented_sums():
    assert load_hamiltonian("ising:n=5") == load_hamiltonian(ising(5))
    assert load_hamiltonian(" Heisenberg: N=4, jx=1 ") == load_hamiltonian(heisenberg(4))


def test_disorder_is_seeded_and_within_its_width():
    clean, noisy = (load_hamiltonian(f"ising:n=40,disorder={w}").terms for w in (0, 0.3))
    ratios = [noisy[string] / value for string, value in clean.items()]
    assert 0.7 <= min(ratios) < 0.75 < 1.25 < max(ratios) <= 1.3
    assert noisy == load_hamiltonian("ising:n=40,disorder=0.3,seed=0").terms
    assert noisy != load_hamiltonian("ising:n=40,disorder=0.3,seed=1").terms
    fields = load_hamiltonian("ising:n=40,J=0,g=0,h=0,random_field=2").terms
    assert {string[0][1] for string in fields} == {"Z"}
    assert -2 <= min(fields.values()) < -1 < 1 < max(fields.values()) <= 2


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("ising:n=5,gamma=1", "unknown key 'gamma'"),
        ("ising", "give the number of qubits"),
        ("ising:n=0", "at least 1"),
        ("ising:n=4,g=nan", "finite"),
        ("ising:n=4,n=5", "twice"),
        ("potts:n=4", "is unknown"),
        ("ising:n=1000000000", "past the limit"),
        ("hubbard:n=4", "the keys are sites, t, U"),
        ("hubbard:sites=5001", "past the limit"),
        ("x1", "No such file"),
        ("missing.txt", "No such file"),
        (3, "from a int"),
        (SparsePauliOp(["ZZ"], [Parameter("J")]), "unbound"),
    ],
)
def test_bad_targets_name_the_cause(target, message):
    with pytest.raises(tncompile.InputError, match=message):
        load_hamiltonian(target)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"qubit_order": "big"}, "left or right"),
        ({"key": "ham"}, "HDF5"),
        ({"key": 3}, "name of a data set"),
        ({"qubits": 2}, "the Hamiltonian has 3"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(tncompile.InputError, match=message):
        load_hamiltonian("ising:n=3", **options)


def test_circuits_are_told_from_hamiltonians(tmp_path):
    circuit, path = QuantumCircuit(2), tmp_path / "target.txt"
    assert is_circuit(circuit)
    for text in (
        qasm2.dumps(circuit),
        "\ufeff// A title\r\n" + qasm3.dumps(circuit),
        "/* no version */ qubit[2] q;",
    ):
        path.write_bytes(text.encode())
        assert is_circuit(text) and is_circuit(path) and is_circuit(str(path))
    with pytest.raises(tncompile.InputError, match="is a circuit"):
        load_hamiltonian(path)
    path.write_text("# for OPENQASM 2.0\n1 [Z0]")
    assert not any(map(is_circuit, [path, tmp_path, "ising:n=3", "missing.qasm", ising(2), None]))


def test_reading_imports_no_other_library():
    script = """
import sys
from tncompile.hamiltonians.load import is_circuit, load_hamiltonian
is_circuit(object()), load_hamiltonian("0.5 XX"), load_hamiltonian({"X0": 1})
assert not {"qiskit", "openfermion", "pennylane", "cirq", "quimb", "h5py", "pyscf"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@public
@pytest.mark.parametrize(
    ("name", "qubits", "terms", "weight"),
    [
        ("hamlib_tfim_ring_26.json", 26, 52, 2),
        ("hamlib_tfim_grid_5x15.json", 75, 205, 2),
        ("hamlib_fermi_hubbard_chain_90_jw.json", 180, 626, 2),
        ("qedc_bose_hubbard_chain_7_sparse.json", 14, 214, 4),
        ("qulacs_h2_openfermion.txt", 4, 15, 4),
        ("stabilizer_gs_chain_4.txt", 4, 9, 3),
        ("benchq_16q_zapata.json", 16, 57, 15),
    ],
)
def test_public_files_that_need_no_order(name, qubits, terms, weight):
    found = load_hamiltonian(PUBLIC_INPUTS / name)
    assert (found.qubits, len(found.terms)) == (qubits, terms)
    assert max(map(len, found.terms)) == weight


@public
@pytest.mark.parametrize(
    "name",
    ["hamlib_bose_hubbard_chain_12_unary.json", "qopt_ising_125.csv.txt", "genesis_lih_jw_12.txt"],
)
def test_public_files_that_need_an_order(name):
    text = (PUBLIC_INPUTS / name).read_text()
    if name.endswith(".json"):
        rows = zip(*(json.loads(text)[key] for key in ("paulis", "coeffs")), strict=True)
    else:
        rows = [line.replace(",", "").split() for line in text.splitlines() if "Jordan" not in line]
    wanted = SparsePauliOp.from_list([(label, complex(value)) for label, value in rows])
    assert load_hamiltonian(PUBLIC_INPUTS / name, qubit_order="right") == load_hamiltonian(wanted)
    with pytest.raises(tncompile.InputError, match=r"qubit-order left .* --qubit-order right"):
        load_hamiltonian(PUBLIC_INPUTS / name)
