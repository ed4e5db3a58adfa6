"""Lay qubits along a line, so that few terms cross each cut."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import scipy.sparse

from tncompile.hamiltonians.drive import Drive
from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.tensors.matrices import Array

Edge = tuple[int, int]
Supports = Mapping[tuple[int, ...], float]  # sorted qubits: how strongly they are joined

SPECTRAL_QUBITS = 2000
WORTH_MOVING = 0.9  # the user's own order stays unless another is this much narrower


def supports(drive: Drive) -> Supports:
    """The sets of two or more qubits that terms act on."""
    found: defaultdict[tuple[int, ...], float] = defaultdict(float)
    for string, size in zip(drive.strings, drive.sizes.tolist(), strict=True):
        if len(string) > 1:
            found[tuple(qubit for qubit, _ in string)] += size
    return found


def is_fermionic(string: PauliString) -> bool:
    """Whether this is a density, a product of two, or a hop with its Jordan–Wigner string."""
    letters = "".join(letter for _, letter in string)
    unbroken = string[-1][0] - string[0][0] == len(string) - 1
    return letters in ("Z", "ZZ") or (unbroken and bool(re.fullmatch("[XY]Z*[XY]", letters)))


def path_order(qubits: int, edges: Iterable[tuple[int, ...]]) -> tuple[int, ...] | None:
    """The qubits in an order in which every edge joins neighbours, if there is one."""
    neighbours: list[set[int]] = [set() for _ in range(qubits)]
    for first, second, *more in edges:
        neighbours[first].add(second)
        neighbours[second].add(first)
        if more or max(len(neighbours[first]), len(neighbours[second])) > 2:
            return None
    order: dict[int, None] = {}
    for end in range(qubits):
        ahead = {end} if len(neighbours[end]) < 2 and end not in order else set()
        while ahead:
            order[qubit := ahead.pop()] = None
            ahead = {other for other in neighbours[qubit] if other not in order}
    return tuple(order) if len(order) == qubits else None


def _orders(graph: scipy.sparse.csr_array) -> Iterator[Array]:
    """Orders of a connected graph: outward from either end, and by its slowest mode."""
    from scipy.sparse import csgraph

    ends = [0]
    for _ in range(3):
        yield (order := csgraph.breadth_first_order(graph, ends[-1], return_predecessors=False))
        ends.append(order[-1])
    yield csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)[::-1]
    if 2 < len(order) <= SPECTRAL_QUBITS:
        mode = np.linalg.eigh(csgraph.laplacian(graph).toarray())[1][:, 1]
        yield np.argsort(np.round(mode * np.sign(mode[-1] or 1), 12), kind="stable")


def narrow_order(qubits: int, joined: Supports) -> tuple[int, ...]:
    """The qubits in the order, of those tried, in which the terms reach least far."""
    from scipy.sparse import csgraph

    if path := path_order(qubits, joined):
        return path
    members = np.concatenate(list(joined))
    starts = np.cumsum([0, *map(len, joined)])
    strengths = np.array(list(joined.values()))
    strengths = np.sqrt(strengths / (strengths.max() or 1)) + 1e-6
    incidence = scipy.sparse.csr_array((np.repeat(strengths, np.diff(starts)), members, starts))
    incidence.resize(len(joined), qubits)
    graph = (incidence.T @ incidence).tocsr().sorted_indices()

    def width(order: Array) -> float:
        sites = np.argsort(order)[members]
        spans = np.maximum.reduceat(sites, starts[:-1]) - np.minimum.reduceat(sites, starts[:-1])
        return float(strengths @ spans**2)

    _, labels = csgraph.connected_components(graph)
    best = np.argsort(labels, kind="stable")
    edges = np.cumsum([0, *np.bincount(labels)])
    for part in map(slice, edges[:-1], edges[1:], strict=True):
        if len(own := best[part].copy()) > 2:
            trials = [
                np.r_[best[: part.start], own[it], best[part.stop :]]
                for it in _orders(graph[own][:, own])
            ]
            best = min([best, *trials], key=width)
    given = np.arange(qubits)
    return tuple((best if width(best) < WORTH_MOVING * width(given) else given).tolist())
