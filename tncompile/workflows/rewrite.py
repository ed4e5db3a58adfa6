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
from tncompile.tensors.matrices import SWAP, dagger, kron, product_factors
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


def _gap(first: Circuit, second: Circuit) -> tuple[float, float]:
    """φ and a bound on ‖A − e^{iφ}·B‖, where the blocks match up to one-qubit gates between them.

    A·B† is built from the middle outward, and each pair of blocks leaves it a product.
    """
    pending, distance = np.tile(IDENTITY, (first.sites, 1, 1)), 0.0

    def blocks(circuit: Circuit, is_first: bool) -> Iterator[Gate]:
        for where, matrix in _entangling(circuit):
            if len(where) == 2:
                yield where, matrix
            else:
                pending[where] = (
                    matrix @ pending[where] if is_first else pending[where] @ dagger(matrix)
                )

    for (pair, one), (same, other) in zip(blocks(first, True), blocks(second, False), strict=True):
        assert pair == same
        between = one @ kron(*pending[list(pair)]) @ dagger(other)
        pending[list(pair)] = halves = product_factors(between)[0]
        distance += float(np.linalg.norm(between - kron(*halves))) / 2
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
