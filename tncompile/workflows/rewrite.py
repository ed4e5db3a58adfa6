"""A target circuit as it is, in the chosen gate and on the allowed edges."""

import cmath
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from tncompile.circuits.circuit import IDENTITY, Circuit, fuse
from tncompile.circuits.network import Network
from tncompile.circuits.sweeps import Gate
from tncompile.circuits.weyl import ZERO_ANGLE, decompose, dissolved, simplify
from tncompile.errors import InputError
from tncompile.export.native import to_program
from tncompile.options import Options
from tncompile.risks.certificate import within
from tncompile.tensors.matrices import SWAP, Array, dagger, kron, product_factors
from tncompile.workflows.job import Candidate, Job

UNCHANGED, TOO_ENTANGLED = "nothing shallower found", "too entangled to fit"


def _entangling(circuit: Circuit) -> list[Gate]:
    return dissolved(circuit, decompose(circuit.blocks).gate_counts("su4") == 0)


def _routed(network: Network, circuit: Circuit) -> Iterator[Gate]:
    """The gates, with swaps there and back along a shortest path for each that is on no edge."""
    import rustworkx

    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(network.sites))
    graph.add_edges_from_no_data(list(network.edges))
    paths = cache(lambda first, last: rustworkx.dijkstra_shortest_paths(graph, first, last))
    for where, matrix in _entangling(circuit):
        if len(where) == 1:
            yield where, matrix
            continue
        if where[1] not in paths(*where):
            raise InputError("a gate acts on qubits that no path in the coupling graph joins")
        *way, last = paths(*where)[where[1]]
        swaps = [(pair, SWAP) for pair in itertools.pairwise(way)]
        yield from (*swaps, ((way[-1], last), matrix), *reversed(swaps))


def on_edges(network: Network, circuit: Circuit) -> Circuit:
    """The same unitary, with gates on the network's edges alone."""
    return simplify(fuse(network.sites, _routed(network, circuit)))[0]


def _bare(circuit: Circuit) -> tuple[Circuit, Array]:
    """The entangling blocks alone, and the one-qubit gates that follow them."""
    waiting, pairs, blocks, befores = [IDENTITY] * circuit.sites, [], [], []
    for where, matrix in _entangling(circuit):
        if len(where) == 1:
            waiting[where[0]] = matrix @ waiting[where[0]]
        else:
            pairs.append(where)
            blocks.append(matrix)
            befores.append([waiting[site] for site in where])
            waiting[where[0]] = waiting[where[1]] = IDENTITY
    before = kron(*np.reshape(befores, (-1, 2, 2, 2)).swapaxes(0, 1))
    bare = np.array(pairs, int).reshape(-1, 2), np.reshape(blocks, (-1, 4, 4)) @ before
    return Circuit(circuit.sites, *bare), np.array(waiting)


def _gap(first: Circuit, second: Circuit) -> tuple[float, float]:
    """φ and a bound on ‖A − e^{iφ}·B‖, where the blocks match up to one-qubit gates between them.

    A·B† is built from the middle outward, and each pair of blocks leaves it a product.
    """
    (one, after), (other, undone) = _bare(first), _bare(second)
    assert np.array_equal(one.pairs, other.pairs)
    pending, distance = np.tile(IDENTITY, (first.sites, 1, 1)), 0.0
    for layer in one.layer_indices:
        pairs = one.pairs[layer]
        between = one.blocks[layer] @ kron(*pending[pairs.T]) @ dagger(other.blocks[layer])
        pending[pairs] = halves = product_factors(between)
        strays = between - kron(halves[:, 0], halves[:, 1])
        distance += float(np.linalg.norm(strays, axis=(1, 2)).sum()) / 2
    pending = after @ pending @ dagger(undone)
    phases = np.angle(pending.trace(axis1=1, axis2=2))
    stray = pending - np.exp(1j * phases)[:, None, None] * IDENTITY
    return float(phases.sum()), distance + float(np.linalg.norm(stray, axis=(1, 2)).sum())


def exported(circuit: Circuit, options: Options, angle: float, phase: float = 0.0) -> Candidate:
    """A simplified circuit that is within `angle` of the target, with the phase between them.

    What the export adds is bounded block by block, so no tensor network of the whole is needed.
    """
    program = to_program(circuit, options.gate, options.basis)
    written = program.to_circuit()
    turn, distance = _gap(circuit, written)
    bound = math.sin(min(angle + distance, math.pi / 2))
    certificate = within(cmath.rect(1, -phase - turn), bound, written)
    return Candidate(program, written, certificate)


def given_circuit(job: Job) -> Candidate | None:
    """The target as it is, if it is a circuit."""
    if not (isinstance(network := job.system, Network) and isinstance(network.unitary, Circuit)):
        return None
    dropped = 3 * ZERO_ANGLE * len(network.unitary.blocks)
    candidate = exported(on_edges(network, network.unitary), job.options, dropped)
    return replace(candidate, stop_reason=UNCHANGED, ansatz="input")
