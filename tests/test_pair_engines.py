"""Every engine and cost on pairs of states, against dense algebra."""

import numpy as np
import pytest
from test_engines import random_ansatz

import tncompile
from tncompile.engines.choice import _rank_two, _sideways, _vectors, _wide
from tncompile.engines.costs import GlobalCost, LocalCost
from tncompile.engines.layerwise import LayerwiseEngine
from tncompile.workflows.fitting.fit import cost_and_gradient


def random_pairs(sites, ensemble, **settings):
    inputs = tncompile.sample_states(ensemble, sites, 3, **settings)
    # The outputs differ in their bonds, so that a batch needs padding.
    outputs = [tncompile.sample_states("circuit", sites, 1, layers=k, seed=k) for k in (1, 2, 4)]
    return tncompile.Pairs(inputs, tncompile.States(tuple(it.members[0] for it in outputs)))


def assert_slope(cost, ansatz, random, rel):
    direction = random.normal(size=len(ansatz.owners))
    ahead, behind = (cost.value(ansatz.moved(h * direction).circuit.blocks) for h in (1e-6, -1e-6))
    value, gradient = cost_and_gradient(cost, ansatz)
    assert value == pytest.approx((ahead + behind) / 2, abs=1e-6)
    assert gradient @ direction == pytest.approx((ahead - behind) / 2e-6, rel=rel)


@pytest.mark.parametrize(
    ("build", "count"),
    [(_sideways, 3), (_rank_two, 1), (_vectors, 3), (_wide, 3), (LayerwiseEngine, 3)],
)
@pytest.mark.parametrize(("sites", "layers"), [(2, 1), (3, 4), (6, 5), (7, 2)])
@pytest.mark.parametrize("ensemble", ["product", "haar"])
def test_overlaps_and_gradients(build, count, sites, layers, ensemble, budget):
    random = np.random.default_rng([sites, layers])
    ansatz, pairs = random_ansatz(random, sites, layers, count), random_pairs(sites, ensemble)
    engine, circuit = build(pairs, ansatz.circuit, 1e-12), ansatz.circuit
    wanted = (pairs.outputs.dense.conj() * (pairs.inputs.dense @ circuit.to_dense().T)).sum(axis=1)
    np.testing.assert_allclose(engine.overlaps(circuit.blocks), wanted, atol=1e-11)
    cost = GlobalCost(engine, sites)
    assert cost.value(circuit.blocks) == pytest.approx(-np.log(np.mean(abs(wanted) ** 2)))
    assert_slope(cost, ansatz, random, 1e-5)


@pytest.mark.parametrize("sites", [2, 5])
def test_the_local_cost_is_equation_10(sites, budget):
    random = np.random.default_rng(sites)
    ansatz, pairs = random_ansatz(random, sites, 3, 3), random_pairs(sites, "product")
    cost, kept = LocalCost(LayerwiseEngine(pairs, ansatz.circuit, 1e-12)), 0
    echoes = pairs.outputs.dense @ ansatz.circuit.to_dense().conj()
    for echo, qubits in zip(echoes, pairs.inputs.tensors(), strict=True):
        for site, qubit in enumerate(qubits):
            kept += np.linalg.norm(qubit.ravel().conj() @ echo.reshape(2**site, 2, -1)) ** 2
    assert cost.value(ansatz.circuit.blocks) / sites == pytest.approx(1 - kept / (3 * sites))
    assert_slope(cost, ansatz, random, 0.02)


def test_tied_blocks_stay_equal_and_share_their_gradient(budget):
    random = np.random.default_rng(0)
    ansatz = random_ansatz(random, 9, 3, 3).tied()
    cost = GlobalCost(_vectors(random_pairs(9, "product"), ansatz.circuit, 0), 9)
    value, gradient = cost_and_gradient(cost, ansatz)
    assert len(gradient) < len(ansatz.owners)
    moved = ansatz.moved(1e-7 * gradient).circuit.blocks
    np.testing.assert_allclose(moved, moved[ansatz.ties], atol=1e-14)
    assert cost.value(moved) - value == pytest.approx(1e-7 * gradient @ gradient, rel=1e-3)
