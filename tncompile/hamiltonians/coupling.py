"""The graph on which two-qubit gates may sit."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, count
from typing import Any

from tncompile.errors import InputError
from tncompile.files import read_text
from tncompile.hamiltonians.ordering import Edge, Supports, path_order
from tncompile.hamiltonians.pauli_sum import check_size

SPARSE_DEGREE = 4  # the mean number of a qubit's neighbours
NUMBER = r"(\d{1,9}(?:\.\d{0,30})?(?:[eE]\+?0?\d)?)"
EDGE = re.compile(rf"\W*?{NUMBER}[^\w.]+{NUMBER}(?![\w.])\W*")
# A line above the first edge is a title, unless it starts with a number or has one as a field.
EDGE_LIKE = re.compile(r"^\W*\d|[,;\t]\W*\d+\W*$|\d\W+[qQ]\W?\d")


def _edges_in(path: str) -> list[Any]:
    text = read_text(path)
    try:
        if isinstance(listed := json.loads(text), list) and not isinstance(listed[0], int):
            return listed
    except ValueError, IndexError, RecursionError:
        pass
    edges = []
    for number, typed in enumerate(text.splitlines(), 1):
        line = re.sub(r"#.*|//.*", "", typed)
        for part in re.split(r"(?<=[)\]])", line):
            if match := EDGE.fullmatch(part):
                edges.append((float(match[1]), float(match[2])))
            elif re.search(r"\w" if edges else EDGE_LIKE, part):
                raise InputError(
                    f"{path}, line {number}: cannot read {typed.strip()[:60]!r}; an edge is two "
                    "qubit numbers, as in 0 1"
                )
    return edges


def read_coupling(coupling: Any, qubits: int | None = None) -> set[Edge]:
    """The edges in a file, or in a list of pairs."""
    in_file = isinstance(coupling, str | os.PathLike)
    name = os.fspath(coupling) if in_file else "the coupling"
    edges = set()
    for edge in _edges_in(name) if in_file else coupling:
        fine = isinstance(edge, list | tuple) and len(edge) == 2 and edge[0] != edge[1]
        if not fine or not all(type(it) in (int, float) and it >= 0 and it % 1 == 0 for it in edge):
            raise InputError(f"{name}: {str(edge)[:60]} is not a pair of two qubit numbers")
        low, high = sorted(map(int, edge))
        check_size(high + 1, f"{name}: ")
        if qubits is not None and high >= qubits:
            raise InputError(
                f"{name} names qubit {high}, but the target has {qubits} qubits; if the rest "
                "are idle, give --qubits"
            )
        edges.add((low, high))
    if not edges:
        raise InputError(f"{name} holds no edges")
    return edges


def device_edges(coupling: Any) -> set[Edge] | None:
    """The edges, if the option `coupling` lists any."""
    return None if coupling in (None, "line", "graph") else read_coupling(coupling)


def interaction_graph(joined: Supports) -> set[Edge]:
    return {edge for support in joined for edge in combinations(support, 2)}


def is_sparse(qubits: int, joined: Supports) -> bool:
    """Whether the terms are two-body, and few enough for gates to sit on their own graph."""
    return all(len(it) == 2 for it in joined) and 2 * len(joined) <= SPARSE_DEGREE * qubits


def colouring(edges: Sequence[Edge]) -> list[list[Edge]]:
    """The edges in few layers. Greedy orders come first, as they repeat along a regular graph."""

    def greedy(ordered: Iterable[Edge]) -> list[int]:
        taken: defaultdict[int, set[int]] = defaultdict(set)
        colours = {}
        for first, second in ordered:
            barred = taken[first] | taken[second]
            colours[first, second] = colour = next(it for it in count() if it not in barred)
            taken[first].add(colour)
            taken[second].add(colour)
        return [colours[edge] for edge in edges]

    if not edges:
        return []
    by_length = sorted(edges, key=lambda edge: (edge[1] - edge[0], edge))
    found = [greedy(by_length), greedy(sorted(edges))]
    if min(map(max, found)) >= max(Counter(site for edge in edges for site in edge).values()):
        import rustworkx

        graph = rustworkx.PyGraph()
        graph.extend_from_edge_list(list(edges))
        bipartite = rustworkx.is_bipartite(graph)
        colour = (
            rustworkx.graph_bipartite_edge_color
            if bipartite
            else rustworkx.graph_misra_gries_edge_color
        )
        found.append([it for _, it in sorted(colour(graph).items())])
    layers = defaultdict(list)
    for edge, number in zip(edges, min(found, key=max), strict=True):
        layers[number].append(edge)
    return [sorted(layers[number]) for number in sorted(layers)]


def geometry_name(qubits: int, joined: Supports, layout: Sequence[int]) -> str:
    """What the terms' graph is, in a few words."""
    if path_order(qubits, joined):
        return "an open chain"
    site_of = {qubit: site for site, qubit in enumerate(layout)}
    span = 1 + max(
        max(map(site_of.__getitem__, it)) - min(map(site_of.__getitem__, it)) for it in joined
    )
    if (weight := max(map(len, joined))) > 2:
        return f"terms on up to {weight} qubits, within {span} neighbours in the layout"
    degrees = Counter(Counter(qubit for edge in joined for qubit in edge).values())
    if max(degrees) == 2:
        return "a ring"
    if span == 3 and max(degrees) == 3 and degrees[2] in (0, 4) and 1 not in degrees:
        return "a ladder"
    return (
        f"a graph of {len(joined)} edges and degree up to {max(degrees)}, within {span} "
        "neighbours in the layout"
    )
