"""The circuit that prepares a start state, and a fit placed after it."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tncompile.angles import error_of
from tncompile.circuits.blocks import BlockShape
from tncompile.circuits.circuit import Circuit, fuse, joined
from tncompile.circuits.disentangle import from_zeros, preparations
from tncompile.circuits.network import Network, System, as_network
from tncompile.circuits.weyl import native_depth
from tncompile.hamiltonians.chain import Chain
from tncompile.options import Options
from tncompile.risks.on_state import StateJudge
from tncompile.targets.start_target import StartTarget
from tncompile.tensors.machine import Budget
from tncompile.tensors.mpo import compress
from tncompile.tensors.mps import Mps
from tncompile.workflows.fitting.fit import Fit
from tncompile.workflows.job import Candidate, Job
from tncompile.workflows.rewrite import on_edges
from tncompile.workflows.start import Start, zeros

SHARE = 0.02  # of the error goal, which a fitted preparation may use up
DEFAULT_ERROR = 1e-6  # of a preparation, where there is no goal
SPARE_LAYERS = 8  # beyond the half of the chain that information has to cross
ITERATIONS, HOPEFUL_COST = 60, 0.3


def _allowed(start: Start, system: System, options: Options) -> Network:
    """The edges that a preparation may use. Unless the user chose them, they join all sites."""
    from scipy.cluster.hierarchy import DisjointSet

    network, components = as_network(system), DisjointSet(range(system.sites))
    for edge in network.edges:
        components.merge(*edge)
    spare = pairwise(range(system.sites)) if options.coupling in (None, "line") else start.edges
    bridges = [edge for edge in spare if components.merge(*edge)]
    return replace(network, edges=(*network.edges, *bridges))


def _fitted(
    state: Mps, error: float, layers: float, budget: Budget, seed: int
) -> tuple[Circuit, float]:
    """The shallowest brickwork found that makes the state to this error, or the best one."""
    idle = Chain(np.zeros((state.sites - 1, 3, 3)), np.zeros((state.sites, 3)))
    target, best = StartTarget(idle, budget, state, zeros(state.sites)), None
    shape, random = BlockShape(3, (), "su4", conserving=False), np.random.default_rng(seed)
    for depth, circuit in enumerate(preparations(state, math.sqrt(error) / 10, random), 2):
        fit = Fit(target, shape.lay(circuit, np.full(len(circuit.blocks), 3)), error)
        if fit.cost < HOPEFUL_COST:
            fit.run(error, error, ITERATIONS)
        if best is None or fit.cost < 0.9 * best.cost:
            best = fit
        if best.cost <= error or budget.stopped or depth + 1 > layers:
            break
    assert best
    return best.ansatz.circuit, error_of(best.cost)


def preparation(start: Start, system: System, options: Options, budget: Budget) -> Circuit:
    """The given circuit on the allowed edges or, if it is shallower, one that is fitted."""
    state = start.state
    goal = SHARE * options.error if options.error else DEFAULT_ERROR
    product = compress(state, math.inf)
    plain = fuse(state.sites, (((site,), it) for site, it in enumerate(from_zeros(product))))
    if product.deviation <= 1e-7:
        return plain
    network = _allowed(start, system, options)
    given = start.preparation and on_edges(network, start.preparation)
    depth = native_depth(given, options.gate) if given else math.inf
    per_layer = 1 if options.gate == "su4" else 3
    room = min(depth - 1, options.limit if depth > options.limit < math.inf else math.inf)
    layers = min(room // per_layer, state.sites // 2 + SPARE_LAYERS)
    usable = given if depth <= options.limit else None
    if layers < 2:
        return usable or plain
    circuit, error = _fitted(state, goal, layers, budget, options.seed)
    if usable and error > goal:
        return usable
    circuit = on_edges(network, circuit)
    return circuit if native_depth(circuit, options.gate) <= room else usable or plain


def with_preparation(job: Job, opening: Circuit, fitted: Candidate) -> tuple[Job, Candidate]:
    """The circuit as it is written, and the job that has judged it from all zeros."""
    assert isinstance(job.judge, StateJudge)
    whole = replace(job, judge=replace(job.judge, prepared=zeros(opening.sites)))
    found = whole.measure(joined([opening, fitted.circuit]), fitted.certificate.measured)
    return whole, replace(
        fitted, program=found.program, circuit=found.circuit, certificate=found.certificate
    )
