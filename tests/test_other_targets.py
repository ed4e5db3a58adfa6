"""Circuits, operators and time-dependent Hamiltonians as targets."""

import itertools

import numpy as np
import pytest
from oracles import PUBLIC_INPUTS, check_against, evolution, ising, load, model, operator
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import Parameter
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, random_statevector, random_unitary
from scipy.integrate import solve_ivp

import tncompile
from tncompile.cli import main
from tncompile.options import Options
from tncompile.targets.target import Target
from tncompile.tensors.machine import Budget
from tncompile.workflows.problem import read_problem

HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[3];\ncreg c[3];\n'


def trotter(qubits, steps, time=0.8):
    circuit = QuantumCircuit(qubits)
    for _ in range(steps):
        for qubit in (*range(0, qubits - 1, 2), *range(1, qubits - 1, 2)):
            circuit.rzz(2 * time / steps, qubit, qubit + 1)
        circuit.rx(1.5 * time / steps, range(qubits))
    return circuit


def driven(constant, varying, function, knots):
    constant, varying = constant.to_matrix(), varying.to_matrix()
    unitary = np.eye(len(constant), dtype=complex)

    def slope(time, flat):
        return (-1j * (constant + function(time) * varying) @ flat.reshape(unitary.shape)).ravel()

    for span in itertools.pairwise(knots):
        flat = solve_ivp(slope, span, unitary.ravel(), "DOP853", rtol=1e-12, atol=1e-13).y[:, -1]
        unitary = flat.reshape(unitary.shape)
    return unitary


@pytest.mark.parametrize(("gate", "dumps"), [("rzz", qasm2.dumps), ("cz", qasm3.dumps)])
def test_a_deep_circuit_is_compressed(gate, dumps):
    circuit = trotter(6, 20)
    result = tncompile.compile(dumps(circuit), error=1e-4, gate=gate)
    assert check_against(result, Operator(circuit).data) <= 1e-4
    assert 4 * result.two_qubit_depth <= result.input_depth


def test_a_long_circuit_is_compressed_on_its_mpo():
    result = tncompile.compile(circuit := trotter(24, 12, 0.5), gate="su4")
    assert (result.met, result.error_kind) == (True, "exact")
    assert result.two_qubit_depth <= 3
    assert tncompile.verify(circuit, result.to_qasm()).error == pytest.approx(
        result.error, rel=0.02
    )


@pytest.mark.parametrize("coupling", [None, "line"])
@pytest.mark.parametrize("seed", range(6))
def test_any_circuit_comes_out_no_deeper(seed, coupling):
    circuit = random_circuit(seed + 1, 3, max_operands=min(seed + 1, 3), seed=seed)
    result = tncompile.compile(circuit, coupling=coupling, max_seconds=0.2)
    assert check_against(result, Operator(circuit).data) <= 1e-3
    assert result.two_qubit_depth <= result.input_depth


def test_a_circuit_too_entangled_to_fit_is_rewritten(monkeypatch):
    monkeypatch.setattr("tncompile.tensors.machine.available_memory", lambda: 2e7)
    result = tncompile.compile(trotter(40, 10, 7), gate="rzz")
    assert (result.ansatz, result.stop_reason) == ("input", "too entangled to fit")
    assert (result.two_qubit_depth, result.met) == (20, True)
    assert result.to_dict()["product_risk"] < 1e-11


def test_the_input_is_returned_if_nothing_is_shallower(tmp_path, capsys):
    (path := tmp_path / "ghz").write_text(HEADER + "h q[0];\ncx q[0],q[1];\ncx q[1],q[2];")
    assert main(["compile", str(path)]) == 0
    written, said = capsys.readouterr()
    assert "the input is written as it is, in cz gates: nothing shallower found" in said
    assert Operator(load(written)).equiv(Operator(qasm2.load(path)))


@pytest.mark.parametrize("format", ["qasm2", "qasm3"])
def test_final_measurements_and_idle_qubits_are_kept(format):
    text = (
        'OPENQASM 2.0;\ninclude "qelib1.inc";\ngate pair(t) a,b { sx a; rzz(t) a,b; }\n'
        "qreg a[2];\nqreg b[3];\ncreg q[2];\ncreg flags[3];\npair(0.3) a[0],b[2];\nbarrier a;\n"
        "measure a[0] -> flags[2];\nx b[0];\nmeasure b[2] -> q[1];"
    )
    circuit = load(tncompile.compile(text, format=format).to_qasm())
    assert [(it.name, it.size) for it in circuit.cregs] == [("q_", 2), ("flags", 3)]
    measured = [it for it in circuit.data if it.name == "measure"]
    places = [[circuit.find_bit(bit).index for bit in (*it.qubits, *it.clbits)] for it in measured]
    assert places == [[0, 4], [4, 1]]
    given = qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    bare = (Operator(it.remove_final_measurements(inplace=False)) for it in (circuit, given))
    assert Operator.equiv(*bare)


@pytest.mark.parametrize(
    "body",
    [
        "qubit[2] q; bit[2] c; U(0.3, π/8, 3*pi/4) q[1]; cp(-1e-2) q[1], q[0]; c = measure q;",
        "u3(1, 2, 3) $2; u2(1, 2) $0; u1(2) $0; cu(1, 2, 3, 4) $2, $0; ch $0, $2; sx $2;",
        "qubit[2] q; rx(1/2) q[0]; ry((1+2)/2) q[1]; rz(1./2) q[0];",
        "qubit[2] q; gphase(0.2); ctrl @ rx(0.4) q[0], q[1]; inv @ s q[0]; phase(1) q[1];",
        "gate g(a) x0, x1 { cx x0, x1; crx(a/2) x1, x0; }\nqubit[3] q; g(1) q[2], q[0]; h q;",
    ],
)
def test_openqasm_3_is_read_as_qiskit_reads_it(body):
    text = f'OPENQASM 3;\ninclude "stdgates.inc";\n{body}'
    wanted, found = (
        qasm3.loads(text),
        tncompile.compile(text, error=1e-11, max_seconds=0.1).to_qiskit(),
    )
    assert found.count_ops().get("measure") == wanted.count_ops().get("measure")
    bare = [Operator(it.remove_final_measurements(inplace=False)).data for it in (found, wanted)]
    np.testing.assert_allclose(*bare, atol=1e-5)


def unbound():
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter("theta"), 0)
    return circuit


NESTED = "gate g0 a { x a; }\n" + "".join(f"gate g{k + 1} a {{ g{k} a; }}\n" for k in range(200))


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        (HEADER + "reset q[0];", {}, "'reset'"),
        (HEADER + "measure q[1] -> c[0];\nx q[1];", {}, "qubit 1 has a mid-circuit measurement"),
        (HEADER + "if(c==1) x q[0];", {}, "'if_else'"),
        (HEADER + NESTED + "g200 q[0];", {}, "nested past the limit"),
        (unbound(), {}, "'theta' is unbound"),
        (HEADER, {"time": 1}, "--time is for a Hamiltonian"),
        (HEADER, {"qubits": 2}, "has 3"),
        (np.ones((4, 4)), {}, "not unitary"),
        (np.eye(3), {}, "matrix"),
        ([(ising(2), 1.0)], {"time": 1}, "takes no time"),
        ([(ising(2), 1.0), (ising(2), np.cos)], {"time": 1}, "a list of"),
        ([(ising(2), np.cos)], {}, "needs an evolution time"),
        ([(ising(2), np.nan)], {}, "duration of part 0"),
        ([ising(2), (ising(2), lambda t: 1j * t)], {"time": 1}, "part 1 is"),
    ],
)
def test_refusals(target, options, cause):
    with pytest.raises(tncompile.InputError, match=cause):
        tncompile.compile(target, **options)


@pytest.mark.parametrize("qubits", [1, 2, 3])
def test_a_dense_unitary(qubits):
    unitary = random_unitary(2**qubits, qubits)
    result = tncompile.compile(unitary if qubits % 2 else unitary.data, error=1e-6, gate="su4")
    assert check_against(result, unitary.data) <= 1e-6
    assert result.two_qubit_depth <= (0, 1, 8)[qubits - 1]


def test_a_quimb_mpo_and_matrix():
    quimb, tensor = pytest.importorskip("quimb"), pytest.importorskip("quimb.tensor")
    hamiltonian = operator([("XY", [0, 1], 0.5), ("ZZ", [1, 2], 1), ("X", [2], 0.3)], 3)
    unitary = evolution(hamiltonian, 0.4)
    theirs = quimb.qarray(Operator(unitary).reverse_qargs().data)
    for target in theirs, tensor.MatrixProductOperator.from_dense(theirs):
        assert check_against(tncompile.compile(target, error=1e-5, gate="su4"), unitary) <= 1e-5
    with pytest.raises(tncompile.InputError, match="not unitary"):
        tncompile.compile(tensor.MPO_ham_heis(4))


def test_pieces_run_in_their_order():
    pieces = [(ising(4), 0.4), (model(4, {"XY": 1}, {"Z": 1}), -0.3), (ising(3), 0.2)]
    wanted = np.eye(16)
    for hamiltonian, duration in pieces:
        wanted = evolution(hamiltonian.apply_layout(None, 4), duration) @ wanted
    result = tncompile.compile(pieces, error=1e-5, gate="su4")
    assert check_against(result, wanted) <= 1e-5
    assert result.two_qubit_depth < result.baseline.equal_error.two_qubit_depth


@pytest.mark.parametrize(
    ("function", "knots"),
    [(lambda t: np.cos(5 * t), [0, 1]), (lambda t: 3.0 * (0.3 < t < 0.35), [0, 0.3, 0.35, 1])],
)
def test_coefficient_functions(function, knots):
    constant, varying = model(4, {"ZZ": 1}, {"X": 0.5}), model(4, {}, {"Y": 1, "I": 0.3})
    wanted = driven(constant, varying, function, knots)
    result = tncompile.compile([constant, (varying, function)], 1, error=1e-4, gate="rzz")
    assert check_against(result, wanted) <= 1e-4
    assert result.two_qubit_depth < result.baseline.equal_error.two_qubit_depth
    problem = read_problem([constant, (varying, function)], Options(time=1))
    mpo = Target(problem.system, Budget()).fine(1e-3)
    built = Operator(np.exp(1j * problem.phase) * mpo.to_dense()).reverse_qargs().data
    assert np.linalg.norm(built - wanted) / 4 <= mpo.deviation <= 2e-3


def public(name):
    if not (path := PUBLIC_INPUTS / name).exists():
        pytest.skip("the public input files are absent")
    return path


def test_a_public_circuit_comes_out_at_under_half_its_depth():
    result = tncompile.compile(path := public("bqskit_heisenberg_16.qasm"), error=1e-3)
    state = random_statevector(2**16, seed=0)
    given, written = (state.evolve(it) for it in (qasm2.load(path), result.to_qiskit()))
    assert 1 - abs(given.inner(written)) ** 2 == pytest.approx(result.error, rel=0.05)
    assert (result.met, 2 * result.two_qubit_depth <= result.input_depth) == (True, True)


def test_the_public_hubbard_file_is_a_ladder():
    found = tncompile.inspect(public("hamlib_fermi_hubbard_chain_90_jw.json"))
    assert (found.qubits, found.geometry, found.conserves_number) == (180, "a ladder", True)
