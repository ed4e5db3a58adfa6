"""Every engine against the dense one, and the derivatives against finite differences."""

import numpy as np
import pytest
from scipy.stats import unitary_group

from tncompile.circuits.blocks import BlockShape, block_shapes
from tncompile.circuits.circuit import chain_circuit
from tncompile.circuits.starts import formula_recipes
from tncompile.circuits.trotter import trotter_shapes
from tncompile.circuits.weyl import decompose
from tncompile.engines.choice import exact_engine
from tncompile.engines.costs import GlobalCost
from tncompile.engines.deep import DeepEngine
from tncompile.engines.dense import DenseEngine
from tncompile.engines.rank_two import RankTwoEngine
from tncompile.engines.sideways import SidewaysEngine
from tncompile.engines.wide import WideEngine
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.optimize.metric import FisherMetric
from tncompile.tensors.machine import Budget
from tncompile.tensors.mpo import from_dense
from tncompile.workflows.fitting.fit import cost_and_gradient


def random_ansatz(random, sites, layers, count):
    """Random blocks of `count` RZZ gates, on a brickwork of either parity with holes in it."""
    first = random.integers(2) if sites > 2 else 0
    bonds = np.array([k for m in range(layers) for k in range((first + m) % 2, sites - 1, 2)])
    bonds = bonds[(random.random(len(bonds)) < 0.9) | (np.arange(len(bonds)) == 0)]
    blocks = np.array([unitary_group.rvs(4, random_state=random) for _ in bonds])
    shape = BlockShape(count, (count,) * layers, "rzz", conserving=False)
    return shape.lay(chain_circuit(sites, bonds, blocks), np.full(len(bonds), count))


def deep_engine(target, wiring):
    return DeepEngine(target, wiring, 1e-13, Budget(), exact_engine)


# Each with the native gates that a block may have.
ENGINES = [(SidewaysEngine, 3), (RankTwoEngine, 1), (WideEngine, 3), (deep_engine, 3)]


@pytest.mark.parametrize(("engine", "count"), ENGINES)
@pytest.mark.parametrize("sites", [2, 3, 4, 7])
@pytest.mark.parametrize("layers", [1, 2, 3, 6, 9])
def test_engines_agree_with_the_dense_one(engine, count, sites, layers, budget):
    random = np.random.default_rng([sites, layers])
    ansatz = random_ansatz(random, sites, layers, count)
    unitary = unitary_group.rvs(2**sites, random_state=random)
    target, circuit = from_dense(unitary, 0), ansatz.circuit
    overlap = np.vdot(unitary, circuit.to_dense()) / 2**sites
    for each in (engine, DenseEngine):
        assert each(target, circuit).overlaps(circuit.blocks) == pytest.approx([overlap], abs=1e-13)
    found, wanted = (
        cost_and_gradient(GlobalCost(it(target, circuit), sites), ansatz)
        for it in (engine, DenseEngine)
    )
    assert found[0] == pytest.approx(wanted[0])
    np.testing.assert_allclose(found[1], wanted[1], atol=1e-9)


def shapes_and_chains():
    for model, conserving in ("ising:n=5", False), ("heisenberg:n=4,hx=0,hz=1", True):
        chain = arrange(load_hamiltonian(model + ",disorder=0.3"), 0.5).chain
        for gate in "rzz", "cz":
            for shape in block_shapes(7, gate, conserving) + trotter_shapes(
                chain, 7, gate, conserving
            ):
                yield shape, chain, gate


@pytest.mark.parametrize(("shape", "chain", "gate"), list(shapes_and_chains()))
def test_gradient_leaves_a_second_order_remainder_and_steps_keep_the_depth(shape, chain, gate):
    random = np.random.default_rng(0)
    ansatz = formula_recipes(chain, shape)[0].ansatz(chain)
    ansatz = ansatz.moved(random.normal(0, 0.2, len(ansatz.owners)))
    target = from_dense(unitary_group.rvs(2**chain.sites, random_state=random), 0)
    engine = GlobalCost(DenseEngine(target, ansatz.circuit), chain.sites)
    direction = random.normal(size=len(ansatz.owners))
    cost, gradient = cost_and_gradient(engine, ansatz)
    large, small = (
        cost_and_gradient(engine, ansatz.moved(h * direction))[0] - cost - h * gradient @ direction
        for h in (1e-5, 1e-6)
    )
    assert large / small == pytest.approx(100, rel=0.1)
    counts, layers = decompose(ansatz.circuit.blocks).gate_counts(gate), ansatz.circuit.brick_layers
    assert sum(counts[layers == layer].max() for layer in set(layers)) <= 7


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_metric_is_the_gram_matrix_of_the_derivatives(count):
    ansatz = random_ansatz(np.random.default_rng(count), 5, 4, count)
    steps = 1e-5 * np.eye(len(ansatz.owners))
    dense = [
        [ansatz.moved(sign * step).circuit.to_dense().ravel() for step in steps] for sign in (1, -1)
    ]
    derivatives = np.subtract(*dense) / 2e-5
    metric = 2 * (derivatives.conj() @ derivatives.T).real / 2**5
    solve = FisherMetric(ansatz.circuit, ansatz.generators, ansatz.owners).solver(0.1)
    identity = np.eye(len(metric))
    np.testing.assert_allclose(solve(metric + 0.1 * identity), identity, atol=1e-6)
