"""Where to draw the qubits of a coupling graph, with neighbours about one unit apart."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, shortest_path

from tncompile.hamiltonians.ordering import Edge
from tncompile.tensors.matrices import Array

PIVOTS = 50
MOST_RELAXED, ROUNDS = 600, 200  # qubits, as each round is quadratic in them


def _in_rows(qubits: int, edges: Sequence[Edge]) -> Array | None:
    """For a lattice that is numbered row by row, as grids and IBM's heavy-hex devices are.

    An edge goes one step right if it joins consecutive numbers, and otherwise one step down.
    """
    moves: list[list[tuple[int, complex]]] = [[] for _ in range(qubits)]
    for low, high in map(sorted, edges):
        step = 1 if high == low + 1 else -1j
        moves[low].append((high, step))
        moves[high].append((low, -step))
    places, waiting = {0: 0j}, [0]
    while waiting:
        here = places[qubit := waiting.pop()]
        for other, step in moves[qubit]:
            if other not in places:
                waiting.append(other)
            if places.setdefault(other, here + step) != here + step:
                return None
    if len(set(places.values())) < qubits:
        return None
    return np.array([places[qubit] for qubit in range(qubits)])


def _on_torus(qubits: int, edges: Sequence[Edge]) -> Array | None:
    """The same for a periodic grid, whose other edges must each span a whole row or column."""
    gaps = np.ptp(edges, axis=1)
    width = np.bincount(gaps * (gaps > 1), gaps > 1).argmax()
    inner = (gaps == 1) | (gaps == width)
    places = _in_rows(qubits, [it for it, kept in zip(edges, inner, strict=True) if kept])
    return places if places is not None and wrapping(places, edges)[~inner].all() else None


def wrapping(places: Array, edges: Sequence[Edge]) -> Array:
    """Which edges join the two ends of a row or a column of a grid."""
    step = np.diff(places[np.array(edges)])[:, 0]
    spans = np.isin(
        abs(step.real) + 1j * abs(step.imag), [np.ptp(places.real), 1j * np.ptp(places.imag)]
    )
    return np.asarray(spans & (abs(step) > 1))


def _scaled(distances: Array) -> Array:
    """Classical scaling from the distances to a few pivots (Brandes and Pich)."""
    squares = distances**2 - (distances**2).mean(axis=0)
    vectors, values, _ = np.linalg.svd(squares - squares.mean(axis=1)[:, None], False)
    return np.asarray(vectors[:, :2] * np.sqrt(values[:2]) @ [1, 1j])


def _relaxed(places: Array, distances: Array) -> Array:
    """Stress majorisation: each qubit moves to where the others would have it."""
    weights = 1 / np.where(distances > 0, distances, np.inf) ** 2
    places = places + np.random.default_rng(0).normal(0, 0.02, (len(places), 2)) @ [1, 1j]
    for _ in range(ROUNDS):
        apart = places[:, None] - places
        wanted = places + distances * apart / np.maximum(abs(apart), 1e-9)
        places = (places + 3 * (weights * wanted).sum(axis=1) / weights.sum(axis=1)) / 4
    return places


def _by_distances(qubits: int, edges: Sequence[Edge]) -> Array:
    first, second = np.transpose(edges)
    graph = coo_array((np.ones(len(edges)), (first, second)), (qubits, qubits)).tocsr()
    # Parts that nothing joins hang in a line, by long edges that are not drawn.
    roots = np.unique(connected_components(graph, False)[1], return_index=True)[1]
    graph += coo_array((np.full(len(roots) - 1, 1.5), (roots[:-1], roots[1:])), graph.shape)
    few = qubits <= MOST_RELAXED
    pivots = np.linspace(0, qubits - 1, qubits if few else PIVOTS).round().astype(int)
    distances = shortest_path(graph, directed=False, indices=pivots).T
    places = _scaled(distances)
    places /= abs(places[first] - places[second]).mean() or 1
    places = _relaxed(places, distances) if few else places
    # Turn a square grid upright, which four times each edge's angle shows.
    turn = np.exp(4j * np.angle(places[first] - places[second])).mean()
    return places * np.exp(-0.25j * np.angle(turn)) if abs(turn) > 0.3 else places


def positions(qubits: int, edges: Sequence[Edge]) -> Array:
    """x + iy for each qubit."""
    places = _in_rows(qubits, edges)
    places = _on_torus(qubits, edges) if places is None else places
    places = _by_distances(qubits, edges) if places is None else places
    return -1j * places.conj() if np.ptp(places.imag) > 1.5 * np.ptp(places.real) else places
