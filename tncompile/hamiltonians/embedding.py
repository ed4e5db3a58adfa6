"""Put a model's sites on a device's qubits, so that each of its bonds is an edge of the device."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import pairwise

from tncompile.errors import InputError
from tncompile.hamiltonians.coupling import device_edges
from tncompile.hamiltonians.lattices import Graph
from tncompile.hamiltonians.load import is_model
from tncompile.hamiltonians.models import build_model, has_size
from tncompile.hamiltonians.ordering import Edge
from tncompile.hamiltonians.pauli_sum import PauliSum
from tncompile.hamiltonians.schedule import parts_of
from tncompile.options import Options

CALL_LIMIT = 2_000_000  # the states that one search may visit


def _bonds(models: Iterable[PauliSum], sites: int) -> set[Edge]:
    """The pairs that should be neighbours. Jordan–Wigner strings ask for a line."""
    strings = [string for model in models for string in model.terms if len(string) > 1]
    if any(len(it) > 2 for it in strings):
        return set(pairwise(range(sites)))
    return {(first, second) for (first, _), (second, _) in strings}


def embed(model: Graph, device: Graph) -> list[int] | None:
    """A qubit for each site, or None if the search finds no way to keep every bond."""
    import rustworkx

    def as_graph(given: Graph) -> rustworkx.PyGraph[int, None]:
        graph: rustworkx.PyGraph[int, None] = rustworkx.PyGraph()
        node = dict(zip(given.sites, graph.add_nodes_from(given.sites), strict=True))
        graph.add_edges_from_no_data([(node[first], node[second]) for first, second in given.bonds])
        return graph

    whole, part = as_graph(device), as_graph(model)
    for id_order in (False, True):
        for found in rustworkx.vf2_mapping(
            whole, part, subgraph=True, induced=False, id_order=id_order, call_limit=CALL_LIMIT
        ):
            return [whole[node] for node in sorted(found, key=found.__getitem__)]
    return None


def _placement(models: Collection[str], edges: set[Edge], qubits: int) -> list[int] | None:
    built = [build_model(it) for it in models]
    if (sites := max(it.qubits for it in built)) > qubits:
        raise InputError(f"the model has {sites} qubits, but the coupling has only {qubits}")
    bonds, numbered = _bonds(built, sites), list(range(sites))
    found = None if bonds <= edges else embed(Graph(numbered, sorted(bonds)), Graph.of(edges))
    return found or numbered


def placed(target: object, options: Options) -> Options:
    """The options with the `qubits` and the `placement` of a built-in model on a coupling."""
    if not (edges := device_edges(options.coupling)):
        return options
    if isinstance(options.coupling, str) and not os.path.isfile(options.coupling):
        options = replace(options, coupling=sorted(map(list, edges)))  # a pipe is read only once
    if not all(map(is_model, models := [it for it, _ in parts_of(target)])):
        return options
    qubits = options.qubits or 1 + max(map(max, edges))
    if options.placement is None and all(map(has_size, models)):
        options = replace(options, placement=_placement(models, edges, qubits))
    return replace(options, qubits=qubits)
