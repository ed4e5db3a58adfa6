"""Other libraries' operators, fermions, HDF5 and FCIDUMP, each against that library's matrix."""

import sys

import h5py
import numpy as np
import pytest
from oracles import PUBLIC_INPUTS, operator, site_ordered
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp

from tncompile import InputError
from tncompile.hamiltonians.load import load_hamiltonian

ANDERSON = PUBLIC_INPUTS / "anderson_impurity_32orb.fcidump"
TWO_ORBITALS = """ &FCI NORB=2,NELEC=2,MS2=0,
  ORBSYM=1,1,
 &END
 0.6 1 1 1 1
 0.2 2 1 2 1
 0.1 2 2 2 1
 -1.25 1 1 0 0
 0.3 2 1 0 0
 0.7 0 0 0 0
"""


@pytest.fixture(scope="module")
def openfermion():
    return pytest.importorskip("openfermion")  # here, because importing it takes seconds


def assert_matrix(target, wanted, **options):
    """`wanted` has qubit 0 as its most significant."""
    found = load_hamiltonian(target, **options)
    terms = [("".join(p for _, p in s), [k for k, _ in s], c) for s, c in found.terms.items()]
    wanted = wanted.toarray() if hasattr(wanted, "toarray") else wanted
    np.testing.assert_allclose(site_ordered(operator(terms, found.qubits)), wanted, atol=1e-12)
    assert min(map(abs, found.terms.values())) > 1e-10  # rounding leaves no terms behind


def test_qiskit():
    paulis = SparsePauliOp(["IXZ", "IYI"], [0.5, -2])
    assert_matrix(paulis, site_ordered(paulis))
    assert_matrix(Pauli("-IXY"), site_ordered(Pauli("-IXY")))
    assert_matrix(SparseObservable("1Z"), np.kron(np.diag([1, -1]), np.diag([0, 1])))


def test_cirq():
    import cirq

    a, _, c = line = cirq.LineQubit.range(3)
    for target in (0.5 * cirq.X(a) * cirq.Y(c) - cirq.Z(c) + 2, cirq.Y(c)):
        assert_matrix(target, target.matrix(line))
    a, b = cirq.GridQubit(1, 0), cirq.GridQubit(0, 5)
    assert_matrix(target := cirq.X(a) * cirq.Z(b) + cirq.Y(a), target.matrix())
    with pytest.raises(InputError, match="number the qubits from 0"):
        load_hamiltonian(cirq.X(cirq.LineQubit(-1)))


def test_pennylane():
    qml = pytest.importorskip("pennylane")
    target = 0.5 * qml.X(2) @ (qml.Z(0) + 2 * qml.Y(1)) - qml.I(3)
    wanted = qml.matrix(target, wire_order=range(4))
    assert_matrix(target, wanted)
    assert_matrix(target.pauli_rep, wanted, qubits=4)
    assert_matrix(qml.Hamiltonian(*target.terms()), wanted, qubits=4)
    assert_matrix(qml.pauli.PauliWord({0: "Z"}), np.diag([1, -1]))
    assert load_hamiltonian(str(target.simplify())).terms == load_hamiltonian(target).terms
    with pytest.raises(InputError, match="number the qubits from 0"):
        load_hamiltonian(qml.X("a"))


def test_quimb():
    import quimb.tensor as qtn
    from quimb.operator import SparseOperatorBuilder

    chain = qtn.SpinHam1D(cyclic=True)
    chain += 0.7, "X", "Y"
    chain += 0.3, "Z"
    terms = [("XY", [k, (k + 1) % 3], 0.7 / 4) for k in range(3)]  # quimb's spins are halves
    wanted = site_ordered(operator(terms + [("Z", [k], 0.3 / 2) for k in range(3)], 3))
    assert_matrix(chain, wanted, qubits=3)
    assert_matrix(chain.build_local_ham(3), wanted)
    builder = SparseOperatorBuilder(jordan_wigner=True)
    builder += 0.5, ("+", 0), ("-", 2)
    builder += 0.5, ("+", 2), ("-", 0)
    builder += 2.0, ("n", 1)
    builder += 0.4, ("sy", 1), ("z", 2)
    terms = [("XZX", [0, 1, 2], 0.25), ("YZY", [0, 1, 2], 0.25), ("YZ", [1, 2], 0.2)]
    assert_matrix(builder, site_ordered(operator([*terms, ("", [], 1), ("Z", [1], -1)], 3)))
    with pytest.raises(InputError, match="not an operator on two qubits"):
        load_hamiltonian(qtn.LocalHam1D(3, np.eye(9)))


@pytest.mark.parametrize("seed", range(5))
def test_openfermion(seed, openfermion):
    random = np.random.default_rng(seed)
    fermions = openfermion.FermionOperator("4^ 4")
    for length in random.integers(0, 6, 12):
        ladders = [(int(random.integers(5)), int(random.integers(2))) for _ in range(length)]
        fermions += openfermion.FermionOperator(ladders, complex(*random.normal(size=2)))
    with pytest.raises(InputError, match="not Hermitian"):
        load_hamiltonian(fermions)
    fermions += openfermion.hermitian_conjugated(fermions)
    qubits = openfermion.jordan_wigner(fermions)
    for target in (fermions, qubits, str(qubits)):
        assert_matrix(target, openfermion.get_sparse_operator(fermions))
    tensors = openfermion.random_interaction_operator(4, real=False, seed=seed)
    assert_matrix(tensors, openfermion.get_sparse_operator(tensors))


@pytest.mark.parametrize(("sites", "periodic"), [(1, False), (2, True), (3, True), (4, False)])
def test_the_hubbard_model(sites, periodic, openfermion):
    def mode(site, spin):
        return 2 * site + {"up": (0, 1), "down": (1, 0)}[spin][site % 2]

    term, wanted = openfermion.FermionOperator, openfermion.FermionOperator()
    for site in range(sites):
        up, down = mode(site, "up"), mode(site, "down")
        wanted += term(f"{up}^ {up} {down}^ {down}", 3)
        for spin in ("up", "down") if site + 1 < sites or (periodic and sites > 2) else ():
            p, q = mode(site, spin), mode((site + 1) % sites, spin)
            wanted += term(f"{p}^ {q}", -0.7) + term(f"{q}^ {p}", -0.7)
    model = f"hubbard:sites={sites},t=0.7,U=3,periodic={periodic}"
    assert_matrix(model, openfermion.get_sparse_operator(wanted))


def test_hubbard_defaults_and_disorder():
    clean = load_hamiltonian("hubbard:sites=20")
    assert clean == load_hamiltonian("hubbard:sites=20,t=1,U=4")
    noisy = load_hamiltonian("hubbard:sites=20,disorder=0.3").terms
    ratios = {noisy[string] / value for string, value in clean.terms.items() if string}
    assert len(ratios) == 19 + 20 and 0.7 <= min(ratios) < max(ratios) <= 1.3


def test_hdf5(tmp_path):
    path, wanted = tmp_path / "hamlib.data", load_hamiltonian("0.5 [X0 Z1]")
    with h5py.File(path, "w") as file:
        file["chain/ham_JW"] = "(0.5+0j) [X0 Z1]"
    assert load_hamiltonian(path) == wanted
    with h5py.File(path, "a") as file:
        file["graph"], file["ham_molec"] = np.eye(2), "1.0 [0^ 0]"
    assert load_hamiltonian(path, key="/chain/ham_JW") == wanted
    for key, message in [
        (None, "3 data sets. Choose with --key from: chain/ham_JW, graph, ham_molec"),
        ("chain", "no key 'chain'.* chain/ham_JW"),
        ("graph", "not the text of a Hamiltonian"),
        ("ham_molec", "key ham_molec, line 1: .* ladder operators"),
    ]:
        with pytest.raises(InputError, match=message):
            load_hamiltonian(path, key=key)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="as HDF5"):
        load_hamiltonian(path)


def test_fcidump_of_random_integrals(tmp_path, openfermion):
    from openfermion.chem.molecular_data import spinorb_from_spatial
    from pyscf.tools import fcidump

    random = np.random.default_rng(0)
    one, two = random.normal(size=(4, 4)), random.normal(size=(4, 4, 4, 4))
    for axes in [(1, 0, 2, 3), (0, 1, 3, 2), (2, 3, 0, 1)]:
        two = two + two.transpose(axes)
    fcidump.from_integrals(tmp_path / "integrals", one + one.T, two, 4, 4, nuc=0.7)
    one, two = spinorb_from_spatial(one + one.T, two.transpose(0, 2, 3, 1))
    wanted = openfermion.jordan_wigner(openfermion.InteractionOperator(0.7, one, two / 2))
    wanted.compress(1e-9)
    assert load_hamiltonian(tmp_path / "integrals").terms == pytest.approx(wanted.terms)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffA title\r\n" + TWO_ORBITALS.lower().replace("\n", "\r\n\r\n"),
        TWO_ORBITALS.replace("&END", "/").replace("0.6", "6.0D-01").replace(",\n", "\n"),
        TWO_ORBITALS.replace("0.3 2 1", "0.3 1 2") + "0.1 1 2 2 2\n-0.5 1 0 0 0 ! an energy\n",
    ],
)
def test_fcidump_as_programs_write_it(text):
    assert load_hamiltonian(text) == load_hamiltonian(TWO_ORBITALS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MS2=0", "IUHF=1", "restricted"),
        ("&END", "", "&END"),
        ("NORB=2", "NORB=5000", "past the limit"),
        ("2 2 2 1", "3 2 2 1", "line 6: cannot read"),
        ("2 2 2 1", "2 0 2 1", "line 6: cannot read"),
        ("0 0 0 0", "0 0", "line 9: cannot read"),
        ("0.1 2 2 2 1", "0.1 1 2 2 1", "line 5: a later line"),
    ],
)
def test_bad_fcidump_names_the_cause(old, new, message):
    with pytest.raises(InputError, match=message):
        load_hamiltonian(TWO_ORBITALS.replace(old, new))


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyscf.tools", None)
    with pytest.raises(InputError, match=r'pip install "\.\[fcidump\]"'):
        load_hamiltonian(TWO_ORBITALS)


@pytest.mark.skipif(not ANDERSON.exists(), reason="the public input files are absent")
def test_the_public_fcidump_gives_the_energies_of_determinants():
    from pyscf import ao2mo
    from pyscf.tools import fcidump

    found, tables = load_hamiltonian(ANDERSON), fcidump.read(ANDERSON, verbose=False)
    two = ao2mo.restore(1, tables["H2"], 32)
    occupied = np.random.default_rng(0).integers(0, 2, (32, 2))
    total = occupied.sum(1)
    wanted = total @ tables["H1"].diagonal() + total @ np.einsum("ppqq->pq", two) @ total / 2
    wanted -= np.einsum("ps,pqqp,qs->", occupied, two, occupied) / 2
    energy = sum(
        value * (-1) ** sum(occupied.flat[qubit] for qubit, _ in string)
        for string, value in found.terms.items()
        if all(letter == "Z" for _, letter in string)
    )
    assert (found.qubits, energy) == (64, pytest.approx(wanted, abs=1e-10))
