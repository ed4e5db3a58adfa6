"""The lattice engine's parts, against dense matrices."""

import numpy as np
import pytest
from scipy.stats import unitary_group

from tncompile.circuits.blocks import freed
from tncompile.circuits.circuit import Circuit, joined
from tncompile.circuits.grid import Grid
from tncompile.engines.costs import GlobalCost
from tncompile.engines.lattice import LatticeEngine
from tncompile.engines.pepo_overlap import log_overlap, shortest_loops
from tncompile.errors import TooLargeError
from tncompile.geometry.tangents import Tangents
from tncompile.optimize.graph_metric import graph_solver
from tncompile.risks.averages import mismatch_risks
from tncompile.risks.echo import echoes
from tncompile.tensors.matrices import evolve, kron
from tncompile.tensors.pepo import from_blocks, neighbours_of
from tncompile.workflows.fitting.fit import cost_and_gradient

TREE = [(0, 1), (2, 3), (1, 2), (3, 5), (1, 4)]
RING = [(0, 1), (2, 3), (1, 2), (0, 3), (3, 4)]


def hermitian(random, count):
    noise = random.normal(size=(count, 4, 8)).view(complex)
    return noise + noise.conj().mT


def circuit_on(edges, seed, rank=4, angle=0.1):
    random, pairs = np.random.default_rng(seed), np.array(edges * 2)
    turns = unitary_group.rvs(2, 2 * len(pairs), random_state=random)
    terms = hermitian(random, len(pairs)) * (np.eye(4) if rank == 2 else 1)
    return Circuit(pairs.max() + 1, pairs, evolve(terms, angle) @ kron(turns[::2], turns[1::2]))


def shaken(circuit, size):
    noise = hermitian(np.random.default_rng(9), len(circuit.blocks))
    return circuit.with_blocks(evolve(noise, size) @ circuit.blocks)


def pepo(circuit, tolerance=0.0, most=1e6):
    return from_blocks(circuit.sites, circuit.pairs, circuit.blocks, tolerance, most)


def overlap(target, circuit):
    return np.vdot(target.to_dense(), circuit.to_dense()) / 2**circuit.sites


@pytest.mark.parametrize("rank", [2, 4])
def test_a_tree_is_exact_and_so_is_its_gradient(rank):
    circuit = circuit_on(TREE, 1, rank)
    target, point = shaken(circuit, 0.02), freed(circuit, "rzz")
    engine = LatticeEngine(pepo(target), circuit, circuit.ranks, 1e-12)
    assert engine.overlaps(circuit.blocks)[0] == pytest.approx(overlap(target, circuit), abs=1e-9)
    step = np.random.default_rng(2).normal(0, 1e-5, len(point.owners))
    down, up = (-np.log(abs(overlap(target, point.moved(it).circuit)) ** 2) for it in (-step, step))
    gradient = cost_and_gradient(GlobalCost(engine, 1), point)[1]
    assert gradient @ step == pytest.approx((up - down) / 2, rel=1e-5)


def test_one_loop_is_exact_once_it_is_put_back():
    circuit = circuit_on(RING, 3, angle=0.2)
    target = shaken(circuit, 0.05)
    found = log_overlap(pepo(target), pepo(circuit), shortest_loops(neighbours_of(5, RING)))
    assert np.exp(found.value) == pytest.approx(overlap(target, circuit), abs=1e-7)
    assert abs(found.loops) > 1e-5


def test_truncation_keeps_near_its_tolerance_and_a_limit_refuses():
    circuit = joined([circuit_on(TREE, seed, angle=0.02) for seed in (1, 2)])
    whole, cut = pepo(circuit), pepo(circuit, 0.01)
    logs = [log_overlap(*it).value.real for it in ((whole, whole), (cut, cut), (whole, cut))]
    assert cut.bond_dimension < whole.bond_dimension
    assert 0 < logs[0] + logs[1] - 2 * logs[2] < 4 * 0.01**2
    with pytest.raises(TooLargeError):
        pepo(circuit, most=100)


def test_each_plaquette_is_one_loop():
    loops = shortest_loops(neighbours_of(12, Grid.in_rows((3, 4)).edges))
    assert sorted(map(sorted, loops)) == [[k, k + 1, k + 4, k + 5] for k in (0, 1, 2, 4, 5, 6)]


@pytest.mark.parametrize("midway", [False, True])
def test_echoes_add_up_to_the_error(midway):
    circuit = circuit_on(RING, 4)
    target = shaken(circuit, 0.002)
    wanted = mismatch_risks(target.to_dense().conj().T @ circuit.to_dense())
    found = echoes(target, circuit, 1e-7, midway)
    assert found.costs.sum() == pytest.approx(wanted.error, rel=0.01)
    if not midway:
        assert found.product_costs.sum() == pytest.approx(wanted.product_risk, rel=0.01)
        assert 2 / 3 * found.weights == pytest.approx(wanted.local_errors[::-1], rel=1e-4)


def test_the_metric_on_a_graph_is_near_the_dense_one():
    point = freed(circuit_on(RING, 5, rank=2, angle=0.2), "rzz")
    dense = Tangents.of(point).metric(np.eye(32, dtype=complex)[None] / 32**0.5) / 2
    solve = graph_solver(point.circuit, point.generators, point.owners, None, 0.5)
    vector = np.random.default_rng(0).normal(size=len(dense))
    assert np.linalg.norm(solve(dense @ vector + 0.5 * vector) - vector) < 0.1 * len(dense) ** 0.5


@pytest.mark.parametrize("shape", [(3, 3), (2, 5), (9, 4)])
def test_a_grid_is_found_under_any_numbering(shape):
    grid = Grid(np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape))
    found = Grid.found(grid.sites.size, grid.edges)
    assert sorted(found.sites.shape) == sorted(shape) and found.edges == grid.edges
    assert all(len(set(np.ravel(it))) == 2 * len(it) for it in found.colours)
    assert Grid.found(grid.sites.size, grid.edges[1:]) is None
