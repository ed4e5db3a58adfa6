"""The synthesis plugin and the compression pass, through Qiskit's own transpiler."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from oracles import error_between, evolution, heisenberg, ising, model, operator
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    InverseModifier,
    Parameter,
    PowerModifier,
)
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.circuit.library import PauliEvolutionGate, RZZGate, UGate, UnitaryGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, SparseObservable, SparsePauliOp, random_unitary
from qiskit.transpiler import (
    CouplingMap,
    PassManager,
    Target,
    TranspilerError,
    generate_preset_pass_manager,
)
from qiskit.transpiler.passes import HighLevelSynthesis, HLSConfig

import tncompile
from tncompile.integrations import Compress, EvolutionSynthesis

LEVELS = 0, 1, 2, 3
FITS = []
SHARED = EvolutionSynthesis()  # so that tests of the later passes share one fit


@cache
def backend(gate="cz", qubits=4):
    gates = ["rz", "sx", "x", "cz", "rzz"] if gate == "rzz" else ["rz", "sx", "x", gate]
    line = CouplingMap.from_line(qubits, bidirectional=gate != "ecr")
    return GenericBackendV2(qubits, gates, coupling_map=line, seed=1, control_flow=True)


def holding(gate, qubits=None, size=None):
    circuit = QuantumCircuit(size or gate.num_qubits)
    circuit.append(gate, qubits or range(gate.num_qubits))
    return circuit


def config(plugin="tncompile", **options):
    return HLSConfig(PauliEvolution=[(plugin, options)])


def synthesised(circuit, **options):
    return transpile(
        circuit, basis_gates=["u", "cz"], optimization_level=0, hls_config=config(**options)
    )


def depth(circuit):
    return circuit.depth(lambda it: len(it.qubits) == 2 and it.name != "barrier")


def assert_close(circuit, unitary, error):
    """In the error and in the phase. Returns the error."""
    matrix = Operator.from_circuit(circuit).data
    found = error_between(unitary, matrix)
    assert found <= error
    assert abs(np.angle(np.vdot(unitary, matrix))) < 1e-6 + 0.02 * np.sqrt(error)
    return found


def assert_runs_on(circuit, device):
    for it in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in it.qubits)
        assert it.name == "barrier" or device.target.instruction_supported(it.name, qubits)


def test_the_plugin_is_found_by_name_and_reports_its_result():
    results, stages = [], []
    circuit = holding(PauliEvolutionGate(ising(4), 0.2))
    options = config(error=1e-5, callback=results.append, progress=stages.append)
    done = transpile(circuit, backend(), hls_config=options)
    (result,) = results
    assert assert_close(done, evolution(ising(4), 0.2), 1e-5) == pytest.approx(result.error, 0.01)
    assert depth(done) == result.two_qubit_depth and stages


def test_other_transpiles_do_not_load_the_compiler():
    code = (
        "import sys, qiskit; qiskit.transpile(qiskit.QuantumCircuit(2), basis_gates=['u', 'cz']);"
        "print('tncompile.integrations' in sys.modules, 'tncompile.workflows' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("gate", ["cz", "ecr", "rzz"])
def test_every_level_keeps_the_error_on_shuffled_qubits(gate, level):
    hamiltonian = ising(3) + operator([("X", [0], 0.3), ("", [], 2.0)], 3)
    circuit = holding(PauliEvolutionGate(hamiltonian, -0.4), [3, 0, 2], size=4)
    options, device = config(SHARED, error=1e-6), backend(gate)
    done = transpile(
        circuit, device, optimization_level=level, hls_config=options, seed_transpiler=1
    )
    exact = holding(UnitaryGate(evolution(hamiltonian, -0.4)), [3, 0, 2], size=4)
    assert_close(done, Operator(exact).data, 1e-6)
    assert_runs_on(done, device)
    assert gate in done.count_ops()


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize("gate", ["cz", "rzz"])
@pytest.mark.parametrize("coupling", [1e-5, -3e-5])
def test_angles_that_qiskit_would_drop_survive(coupling, gate, level):
    hamiltonian, device = model(3, {"ZZ": coupling}, {"Z": 0.3}), backend(gate, 3)
    settings = {"optimization_level": level, "seed_transpiler": 1}
    circuit = holding(PauliEvolutionGate(hamiltonian, 1.0))
    done = transpile(circuit, device, hls_config=config(SHARED, error=1e-11), **settings)
    assert_close(done, evolution(hamiltonian, 1.0), 1e-11)
    written = SHARED.run(circuit[0].operation, target=device.target, error=1e-11)
    assert all(0 < it.params[0] <= np.pi / 2 for it in written.get_instructions("rzz"))


def test_without_protection_they_are_dropped():
    hamiltonian = model(3, {"ZZ": 1e-5}, {"Z": 0.3})
    bare = tncompile.compile(hamiltonian, 1.0, error=1e-11).to_qiskit()
    done = Operator.from_circuit(transpile(bare, backend("cz", 3), optimization_level=2))
    assert error_between(evolution(hamiltonian, 1.0), done.data) > 1e-10


def test_cz_circuits_survive_approximation_by_error_rates():
    circuit, options = holding(PauliEvolutionGate(heisenberg(3), 0.1)), config(error=1e-4)
    done = transpile(circuit, backend("cz", 3), approximation_degree=None, hls_config=options)
    assert_close(done, evolution(heisenberg(3), 0.1), 1e-4)


PAIR = operator([("XY", [0, 1], 0.7), ("Z", [0], 0.4), ("", [], 1.5)], 2)
PROJECTORS = SparseObservable.from_list([("+1", 0.6), ("ZI", 0.3)])


@pytest.mark.parametrize(
    ("given", "hamiltonian", "time"),
    [
        ([SparsePauliOp("XY"), SparseObservable("IZ")], SparsePauliOp(["XY", "IZ"]), 0.5),
        (PROJECTORS, SparsePauliOp.from_sparse_observable(PROJECTORS), 0.5),
        (PAIR, PAIR, 0),
        (SparsePauliOp("III", 3), SparsePauliOp("III", 3), 0.5),
        (SparseObservable.zero(2), SparsePauliOp("II", 0), 0.5),
        (SparsePauliOp(["X", "Y"]), SparsePauliOp(["X", "Y"]), -0.3),
        (SparsePauliOp(["IXI", "IZI"]), SparsePauliOp(["IXI", "IZI"]), 0.3),
    ],
)
def test_kinds_of_operator_and_time(given, hamiltonian, time):
    done = synthesised(holding(PauliEvolutionGate(given, time)), error=1e-6)
    assert_close(done, evolution(hamiltonian, time), 1e-6)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda gate: gate.inverse(),
        lambda gate: gate.power(1.5),
        lambda gate: gate.control(ctrl_state=0),
        lambda gate: holding(gate).to_gate(),
        lambda gate: AnnotatedOperation(gate, ControlModifier(1)),
        lambda gate: AnnotatedOperation(gate, [InverseModifier(), PowerModifier(2)]),
    ],
)
def test_wrapped_gates(wrap):
    done = synthesised(holding(wrap(PauliEvolutionGate(PAIR, 0.3))), error=1e-4)
    exact = wrap(UnitaryGate(evolution(PAIR, 0.3)))
    assert_close(done, Operator(exact).data, 1e-4)


def test_equal_gates_are_compiled_once_and_a_bound_time_is_taken():
    time, circuit, results = Parameter("t"), QuantumCircuit(2), []
    for gate in PauliEvolutionGate(PAIR, 2 * time), PauliEvolutionGate(PAIR.copy(), 0.5):
        circuit.append(gate, [0, 1])
    circuit.append(PauliEvolutionGate(PAIR, 0.25), [0, 1])
    done = synthesised(circuit.assign_parameters([0.25]), error=1e-8, callback=results.append)
    assert [it.options["time"] for it in results] == [0.5, 0.25]
    assert_close(done, evolution(PAIR, 1.25), 9e-8)


def after_layout(circuit, device):
    synthesis = HighLevelSynthesis(
        config(),
        target=device.target,
        use_qubit_indices=True,
        equivalence_library=SessionEquivalenceLibrary,
    )
    return synthesis(circuit)


def pairs(circuit):
    found = ([circuit.find_bit(q).index for q in it.qubits] for it in circuit.data)
    return {tuple(sorted(it)) for it in found if len(it) == 2}


def test_after_layout_gates_sit_on_the_devices_edges():
    circuit = holding(PauliEvolutionGate(ising(3), 0.2), [2, 1, 3], size=4)
    done = after_layout(circuit, backend())
    assert pairs(done) == {(1, 2), (2, 3)}
    exact = holding(UnitaryGate(evolution(ising(3), 0.2)), [2, 1, 3], size=4)
    assert_close(done, Operator(exact).data, 1e-3)


@pytest.mark.parametrize("qubits", [[0, 2], [0, 1, 3]])
def test_after_layout_qubits_that_no_edge_joins_are_refused(qubits):
    circuit = holding(PauliEvolutionGate(ising(len(qubits)), 0.2), qubits, size=4)
    with pytest.raises(TranspilerError, match=r"tncompile: .*joins"):
        after_layout(circuit, backend())


def test_a_ring_is_routed_on_a_line():
    ring = ising(3) + operator([("ZZ", [0, 2], 1.0)], 3)
    circuit, device = holding(PauliEvolutionGate(ring, 0.1)), backend("cz", 3)
    done = transpile(circuit, device, hls_config=config(), seed_transpiler=1)
    assert_close(done, evolution(ring, 0.1), 1e-3)
    assert_runs_on(done, device)


def test_an_rzz_of_one_fixed_angle_is_not_taken_for_a_free_one():
    target = Target(num_qubits=2)
    target.add_instruction(RZZGate(np.pi / 2))
    target.add_instruction(UGate(*map(Parameter, "abc")))
    assert "rzz" not in SHARED.run(PauliEvolutionGate(PAIR, 0.3), target=target).count_ops()


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        (Parameter("t"), {}, "time t is unbound.*assign_parameters"),
        (0.5, {"eror": 1e-3}, "no option 'eror'; there are error, depth"),
        (0.5, {"state": "neel"}, "no option 'state'"),
        (0.5, {"error": 2}, "error must be"),
        (0.5, {"gate": "su4"}, "use the gate cz or rzz"),
        (0.5, {"error": 1e-9, "depth": 1}, "error 1e-09 was not met"),
    ],
)
def test_what_cannot_be_done_is_refused(time, options, message):
    with pytest.raises(TranspilerError, match=message):
        transpile(
            holding(PauliEvolutionGate(ising(3), time)), backend(), hls_config=config(**options)
        )


def test_ctrl_c_stops_the_transpiler(monkeypatch):
    stopped = replace(tncompile.compile(PAIR, 0.3), stop_reason="interrupted")
    monkeypatch.setattr(tncompile, "compile", lambda *_, **__: stopped)
    with pytest.raises(KeyboardInterrupt):
        synthesised(holding(PauliEvolutionGate(PAIR, 0.3)))


def trotter(qubits=3, steps=12):
    circuit = QuantumCircuit(qubits, global_phase=0.3)
    for _ in range(steps):
        for first in *range(0, qubits - 1, 2), *range(1, qubits - 1, 2):
            circuit.rzz(0.08, first, first + 1)
        circuit.rx(0.06, range(qubits))
    return circuit


@pytest.fixture(autouse=True)
def fits_of_circuits_are_shared(monkeypatch):
    """Most tests of the pass differ in what surrounds a stretch, and not in the stretch."""
    compile = tncompile.compile

    def once(target, *args, **options):
        if not isinstance(target, QuantumCircuit):
            return compile(target, *args, **options)
        for job, fit in FITS:
            if job == (target, options):
                return fit
        FITS.append(((target, options), compile(target, **options)))
        return FITS[-1][1]

    monkeypatch.setattr(tncompile, "compile", once)


def compressed(circuit, *args, **options):
    manager = PassManager([Compress(*args, **options)])
    return manager.run(circuit), manager.property_set


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("gate", "stage"), [("cz", "pre_layout"), ("rzz", "post_routing")])
def test_compression_inside_a_preset(gate, stage, level):
    circuit, device = QuantumCircuit(4).compose(trotter(), [3, 0, 2]), backend(gate)
    manager = generate_preset_pass_manager(level, device, seed_transpiler=1)
    plain = manager.run(circuit)
    setattr(manager, stage, PassManager([Compress(1e-4, target=device.target)]))
    done = manager.run(circuit)
    bound = manager.property_set["tncompile_error"]
    assert bound <= 1e-4
    assert_close(done, Operator(circuit).data, bound)
    assert_runs_on(done, device)
    assert depth(done) < depth(plain) / 2


def test_registers_measurements_and_idle_qubits_stay():
    left, right, bits = QuantumRegister(2, "a"), QuantumRegister(3, "b"), ClassicalRegister(2, "m")
    circuit = QuantumCircuit(left, right, bits, name="job", metadata={"run": 1})
    circuit.append(trotter().to_instruction(), [right[2], left[0], right[0]])
    exact = Operator(circuit).data
    circuit.measure([right[2], left[1]], [1, 0])
    done, found = compressed(circuit, 1e-4)
    for name in "qregs", "cregs", "name", "metadata":
        assert getattr(done, name) == getattr(circuit, name)
    read = {(it.qubits, it.clbits) for it in done.data if it.name == "measure"}
    assert read == {((right[2],), (bits[1],)), ((left[1],), (bits[0],))}
    assert pairs(done) == {(0, 4), (0, 2)}
    error = assert_close(done.remove_final_measurements(False), exact, found["tncompile_error"])
    assert [it.error for it in found["tncompile_results"]] == [pytest.approx(error, 0.01)]


def test_stretches_share_the_error_and_parameters_stay():
    angle, circuit = Parameter("a"), trotter()
    circuit.cry(angle, 0, 1)
    circuit.barrier()
    circuit.compose(trotter(), inplace=True)
    done, found = compressed(circuit, 1e-2)
    assert len(found["tncompile_results"]) == 2 and found["tncompile_error"] <= 1e-2
    assert sum(it.name == "barrier" and len(it.qubits) == 3 for it in done.data) == 1
    for value in 0.0, 1.1:
        exact = Operator(circuit.assign_parameters([value])).data
        assert_close(done.assign_parameters([value]), exact, found["tncompile_error"])


def test_nothing_moves_across_a_measurement_a_branch_or_a_reset():
    circuit = QuantumCircuit(3, 1).compose(trotter())
    circuit.measure([0, 1, 2], [0, 0, 0])
    with circuit.if_test((0, 1)):
        circuit.compose(trotter(), inplace=True)
    circuit.reset(range(3))
    between = circuit.data[-7:]
    circuit.compose(trotter(), inplace=True)
    done, found = compressed(circuit, 1e-2)
    names = [it.name for it in done.data]
    assert [it for it in done.data if it.name in ("measure", "if_else", "reset")] == between
    branch = names.index("if_else")
    for part in done.data[:branch], done.data[branch + 1 :]:
        gates = QuantumCircuit(done.qubits)
        for it in (it for it in part if it.name not in ("measure", "reset")):
            gates.append(it)
        assert depth(gates) < 12
        error = error_between(Operator(trotter()).data, Operator(gates).data)
        assert error <= found["tncompile_error"] <= 1e-2


def test_a_transpiled_circuit_keeps_its_layout_and_its_edges():
    circuit = QuantumCircuit(4).compose(trotter(), [0, 1, 2])
    placed = transpile(circuit, backend("rzz"), initial_layout=[3, 2, 1, 0], optimization_level=1)
    compress = Compress(1e-4)
    compress(placed)
    done = compress(placed)
    assert len(compress.property_set["tncompile_results"]) == 1
    assert pairs(done) == pairs(placed) and depth(done) < depth(placed)
    assert_close(done, Operator(circuit).data, 1e-4)


def incompressible():
    circuit = QuantumCircuit(3)
    for first in 0, 1:
        circuit.unitary(random_unitary(4, seed=first), [first, first + 1])
    return circuit


@pytest.mark.parametrize(
    "circuit",
    [
        QuantumCircuit(),
        QuantumCircuit(2),
        incompressible(),
        holding(PauliEvolutionGate(ising(3), 0.5)).repeat(2),
    ],
    ids=["no qubits", "no gates", "random gates", "evolutions"],
)
def test_what_cannot_be_compressed_is_left_as_it_is(circuit):
    done, found = compressed(circuit, 1e-6)
    assert done == circuit
    assert found["tncompile_error"] == 0 and found["tncompile_results"] == []


def test_a_shallower_stretch_that_would_delay_the_rest_is_not_taken(monkeypatch):
    """Qubit 0 leaves the staircase after one gate, and has the longest way still to go."""
    stairs, brick = QuantumCircuit(4), QuantumCircuit(4)
    for circuit, firsts in (stairs, (0, 1, 2)), (brick, (1, 0, 2)):
        for first in firsts:
            circuit.cz(first, first + 1)
    fit = tncompile.compile(brick)
    assert fit.two_qubit_depth == 2
    monkeypatch.setattr(tncompile, "compile", lambda *_, **__: fit)
    assert depth(compressed(stairs)[0]) == 2
    circuit = QuantumCircuit(5).compose(stairs, range(4))
    for _ in range(4):
        circuit.cp(Parameter(f"a{len(circuit)}"), 0, 4)
    assert compressed(circuit)[0] == circuit


@pytest.mark.parametrize("options", [{"error": 0}, {"error": None}, {"gate": "su4"}, {"seed": -1}])
def test_the_pass_refuses_bad_options(options):
    with pytest.raises(TranspilerError, match=f"tncompile: .*{next(iter(options))}"):
        Compress(**options)
