"""Hamiltonians as users give them."""

import pytest
from oracles import heisenberg, ising
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp

import tncompile
from tncompile.hamiltonians.load import load_hamiltonian

CLEAN = "0.5 [X0 Z1] +\n-1.25 [Y2] +\n2 []\n"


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
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "QubitOperator:\n" + CLEAN.lower(),
        "My chain, 3 qubits\n\n# terms\n" + CLEAN.replace("\n", "  # a term\n\n"),
        "(0.5+0j) [X0 Z1] + (-1.25+0j) [Y2] + (2-0j) []",
        "+0.5\t[Z1, X0]\n- 1.25 [ Y2 ]\n2e0 []",
        '"0.5 [X0 Z1] +";;\n;;\n"\N{MINUS SIGN}1.25 [Y2] +";;\n"2 []";;',
    ],
)
def test_files_as_users_save_them(text, tmp_path):
    (tmp_path / "h.txt").write_bytes(text.encode())
    assert load_hamiltonian(tmp_path / "h.txt") == load_hamiltonian(CLEAN)
    assert load_hamiltonian(CLEAN).terms == {((0, "X"), (1, "Z")): 0.5, ((2, "Y"),): -1.25, (): 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no terms found"),
        ("0.5 [X0 Z1\n1 [Z0]", "line 1: cannot read"),
        ("1 [Z0] +\n0.5 X0 Z1", "line 2: cannot read"),
        ("1 [Z0] +\n0.5 [Q1]", r"line 2: cannot read \[Q1\]"),
        ("0,5 [Z0]", "decimals with a point"),
        ("1 [X0 Z0]", "names a qubit twice"),
        ("1 [X999999999]", "past the limit"),
        ("__import__('os') [X0]", "cannot read the coefficient"),
        ('OPENQASM 2.0;\ninclude "qelib1.inc";', "is a circuit"),
    ],
)
def test_malformed_files_name_the_cause(text, message, tmp_path):
    (tmp_path / "h.txt").write_text(text)
    with pytest.raises(tncompile.InputError, match=message):
        load_hamiltonian(tmp_path / "h.txt")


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
        ("missing.txt", "No such file"),
        (3, "from a int"),
        (SparsePauliOp(["ZZ"], [Parameter("J")]), "unbound"),
    ],
)
def test_bad_targets_name_the_cause(target, message):
    with pytest.raises(tncompile.InputError, match=message):
        load_hamiltonian(target)
