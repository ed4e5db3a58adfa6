"""Slices of a long time, the deep engine, and the bulk of a long pattern."""

import numpy as np
import pytest
from oracles import check, error_between, evolution, ising, load, operator, sampled_error
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from scipy.linalg import expm

import tncompile
from tncompile.circuits.formulas import EVEN_FIRST, STRANG, Formula
from tncompile.circuits.framed import Framed
from tncompile.circuits.network import as_network
from tncompile.engines.choice import exact_engine
from tncompile.engines.deep import DeepEngine
from tncompile.engines.dense import DenseEngine
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.options import Options
from tncompile.risks.on_slices import SliceJudge
from tncompile.targets import evolution as evolving
from tncompile.targets.circuit_mpo import circuit_factors
from tncompile.targets.target import Target
from tncompile.tensors import bulk
from tncompile.tensors.mpo import distance
from tncompile.workflows import strategy
from tncompile.workflows.fitting.fit import cost_and_gradient, cost_for
from tncompile.workflows.job import Job
from tncompile.workflows.problem import read_problem
from tncompile.workflows.slicing import deep_fit


def chain_of(model, time):
    return arrange(load_hamiltonian(model), time).chain


@pytest.fixture
def sliced(monkeypatch):
    """Cut a small job into slices, as if its target were too large to hold."""

    def cut(count, bound=True):
        def choose(job):
            job.judge = SliceJudge() if bound else job.judge
            return count

        monkeypatch.setattr(strategy, "choose_slices", choose)

    return cut


def check_bound(result, target):
    circuit = load(result.to_qasm())
    unitary = Operator(circuit).data
    assert result.error_kind == "bound"
    assert result.error / result.slices**2 / 3 < error_between(target, unitary) <= result.error
    assert abs(np.angle(np.exp(1j * result.global_phase) * np.vdot(target, unitary))) < 0.02
    assert circuit.depth(lambda item: len(item.qubits) > 1) == result.two_qubit_depth


@pytest.mark.parametrize("gate", ["rzz", "su4"])
def test_the_bound_from_slices_holds(gate, sliced):
    sliced(8)
    hamiltonian = ising(5) + operator([("", [], 0.3)], 5)
    result = tncompile.compile(hamiltonian, 8.0, error=0.02, gate=gate)
    check_bound(result, evolution(hamiltonian, 8.0))
    formula = result.baseline.equal_error
    assert result.met and result.slices == 8 and result.product_risk == result.error
    assert formula.error_kind == "bound" and formula.error <= 0.02
    assert formula.two_qubit_depth > 1.5 * result.two_qubit_depth


def test_slices_keep_to_a_depth(sliced):
    sliced(3)
    result = tncompile.compile(ising(5), 2.0, depth=10, gate="su4")
    check_bound(result, evolution(ising(5), 2.0))
    assert result.two_qubit_depth == 10 >= result.baseline.equal_depth.two_qubit_depth


def test_a_large_goal_and_no_depth(sliced):
    sliced(3)
    assert tncompile.compile(ising(4), 1.2, error=0.1, gate="su4").met
    sliced(3, bound=False)
    assert tncompile.compile("ising:n=4,g=0,h=0", 0.5, depth=1).two_qubit_depth == 0


def test_slices_are_judged_whole_where_that_is_affordable(sliced):
    sliced(2, bound=False)
    result = tncompile.compile(ising(5), 2.0, error=1e-3, gate="rzz")
    check(result, ising(5), 2.0)
    assert result.met and result.slices == 2


def test_slices_are_trained_and_judged_on_states(monkeypatch):
    monkeypatch.setattr("tncompile.workflows.slicing.long_times.planned_slices", lambda *_: 2)
    result = tncompile.compile(
        ising(5), 1.5, error=0.01, gate="rzz", train="product", certify="product"
    )
    error = error_between(evolution(ising(5), 1.5), Operator(load(result.to_qasm())).data)
    assert (result.error_kind, result.slices, result.met) == ("estimate", 2, True)
    assert abs(result.error - error) <= result.error_uncertainty


def test_slices_of_a_schedule_and_of_a_circuit(sliced):
    sliced(2)
    bonds, field = operator([("ZZ", [0, 1], 1), ("ZZ", [1, 2], 1)], 3), operator([("X", [1], 1)], 3)
    result = tncompile.compile([bonds, (field, np.cos)], 1.0, error=0.01, gate="rzz")
    target = np.eye(8)
    for moment in (np.arange(400) + 0.5) / 400:
        target = expm(-1j * (bonds + np.cos(moment) * field).to_matrix() / 400) @ target
    assert error_between(target, Operator(load(result.to_qasm())).data) <= result.error <= 0.01
    circuit = QuantumCircuit(4)
    for _ in range(14):
        for qubit in (0, 2, 1):
            circuit.rzz(0.1, qubit, qubit + 1)
        circuit.rx(0.1, range(4))
    result = tncompile.compile(circuit, error=0.01, gate="rzz")
    check_bound(result, Operator(circuit).data)
    assert result.two_qubit_depth < result.input_depth / 2


def test_a_long_time_gets_an_answer_by_default():
    result = tncompile.compile(ising(13), 9.0, error=0.1, gate="rzz", ansatz="formula")
    assert result.met and result.error_kind == "bound" and result.slices > 2
    assert sampled_error(result, ising(13), 9.0) <= result.error


def test_commuting_terms_are_never_sliced():
    result = tncompile.compile("ising:n=30,g=0", 500.3, gate="rzz")
    assert (result.slices, result.two_qubit_depth) == (1, 2)


def test_a_frame_has_the_gradient_of_its_cost(budget):
    chain = chain_of("ising:n=5,disorder=0.3", 1.0)
    circuit = Formula(EVEN_FIRST, STRANG, 2).circuit(chain)
    point = Framed.around(circuit, 2, "su4", conserving=False)
    assert error_between(circuit.to_dense(), point.circuit.to_dense()) < 1e-20
    cost = cost_for(Target(chain, budget), point, 1e-3)
    _, gradient = cost_and_gradient(cost, point)
    step = 1e-6 * np.random.default_rng(0).normal(size=len(gradient))
    up, down = (cost.value(point.moved(it).circuit.blocks) for it in (step, -step))
    assert (up - down) / 2 == pytest.approx(gradient @ step, rel=1e-5)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-7])
def test_the_deep_engine_is_within_its_deviation(tolerance, budget):
    chain = chain_of("heisenberg:n=7,disorder=0.3", 0.6)
    target, circuit = (
        Target(chain, budget).fine(1e-9),
        Formula(EVEN_FIRST, STRANG, 8).circuit(chain),
    )
    wanted, slopes = DenseEngine(target, circuit).environments(circuit.blocks)
    engine = DeepEngine(target, circuit, tolerance, budget, exact_engine)
    assert (
        abs(engine.overlaps(circuit.blocks) - wanted) <= engine.deviation + 1e-13 <= 2 * tolerance
    )
    found, environments = engine.environments(circuit.blocks)
    assert max(abs(found - wanted), abs(environments - slopes).max()) <= engine.deviation + 1e-13
    assert engine.deviation <= 2 * tolerance


def test_the_deep_engine_polishes_in_windows(budget, monkeypatch):
    monkeypatch.setattr(DeepEngine, "cost", staticmethod(lambda *_: (3e10, 0)))
    monkeypatch.setattr(deep_fit, "circuit_plan", lambda *_: type("Plan", (), {"work": np.inf}))
    chain = chain_of("ising:n=6,disorder=0.3", 3.0)
    job = Job.on_operator(Target(chain, budget), Options(gate="su4"), None)
    circuit, target = Formula(EVEN_FIRST, STRANG, 7).circuit(chain), expm(-1j * chain.to_dense())
    before = error_between(target, circuit.to_dense())
    polished = deep_fit.deep_polish(job, circuit, before, 0)
    assert error_between(target, polished.to_dense()) < before / 100


@pytest.mark.parametrize(
    ("model", "time"),
    [("ising:n=81", 1.0), ("heisenberg:n=70", 0.15), ("ising:n=72,periodic=true", 0.1)],
)
def test_a_stretched_target_is_within_its_deviation(model, time, budget):
    system = read_problem(model, Options(time=time)).system
    found = evolving.evolution_mpo(system, 1e-3, budget)
    assert len(set(map(id, found.tensors))) < 45
    reference = evolving._whole_mpo(system, 5e-5, budget)
    assert distance(found, reference) <= found.deviation <= 1e-3


def test_a_light_cone_past_the_short_chain_is_noticed(budget, monkeypatch):
    monkeypatch.setattr(bulk, "FIRST_SITES", 10)
    chain = chain_of("ising:n=30", 1.5)
    found = evolving.evolution_mpo(chain, 1e-4, budget)
    assert distance(found, evolving._whole_mpo(chain, 1e-5, budget)) <= found.deviation + 1e-5


def test_a_stretched_circuit_is_within_its_deviation(budget):
    circuit = Formula(EVEN_FIRST, STRANG, 6).circuit(chain_of("ising:n=70", 1.0))
    later, earlier = circuit_factors(circuit, 1e-3, budget)
    assert len(set(map(id, later.tensors))) < 45
    half = circuit.part(2 * circuit.brick_layers < circuit.layers)
    reference = evolving._whole_mpo(as_network(half), 1e-6, budget)
    assert distance(earlier, reference) <= earlier.deviation + 1e-6


def test_a_pattern_of_three_sites_is_found(budget):
    terms = [("ZZ", [k, k + 1], (1, 0.5, 0.2)[k % 3]) for k in range(82)]
    hamiltonian = operator(terms + [("X", [k], 0.7) for k in range(83)], 83)
    system = read_problem(hamiltonian, Options(time=0.5)).system
    found = evolving.evolution_mpo(system, 1e-3, budget)
    assert system.period == 6 and len(set(map(id, found.tensors))) < 50
    assert distance(found, evolving._whole_mpo(system, 5e-5, budget)) <= found.deviation
    result = tncompile.compile(hamiltonian, 0.5, gate="rzz")
    assert result.met and 2 * result.two_qubit_depth <= result.baseline.equal_error.two_qubit_depth


def test_a_long_pattern_is_as_good_as_a_short_one():
    long = tncompile.compile("ising:n=101", 0.5, gate="su4", error=2e-3)
    again = tncompile.verify("ising:n=101,disorder=1e-12", long.to_qasm(), 0.5)
    assert long.error_kind == "exact" and long.error == pytest.approx(again.error, rel=0.02)
    assert long.product_risk == pytest.approx(again.product_risk, rel=0.03)
    assert np.cos(long.global_phase - again.global_phase) > 1 - 1e-6
    assert long.error < long.baseline.equal_depth.error / 3
