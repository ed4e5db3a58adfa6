"""Bring terms onto the edges of a graph, by a run of Clifford gates that is later undone.

Each gate changes the frame, and with it the letters of every term that is still to do. A term is
done once it fits on an edge or, where the gates can shrink it that far, on one site.
"""

from collections.abc import Iterator, Sequence
from itertools import count, product
from typing import NamedTuple

import numpy as np
import scipy.sparse

from tncompile.errors import InputError
from tncompile.hamiltonians.ordering import Edge
from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.tensors.matrices import PAULIS, SWAP, Array, kron, transfer_matrices


def _controlled(first: Array, second: Array) -> Array:
    return np.eye(4) - kron(PAULIS[0] - first, PAULIS[0] - second) / 2


# No gate, SWAP, the fermionic SWAP, and CZ in each pair of axes. Each is its own inverse.
LINKS = np.array(
    [
        np.eye(4),
        SWAP,
        SWAP * [1, 1, 1, -1],
        *(_controlled(*it) for it in product(PAULIS[1:], repeat=2)),
    ]
)
PLAIN_SWAP, FERMIONIC_SWAP, CONTROLLED = (1,), (2,), tuple(range(3, 12))
_TRANSFER = transfer_matrices(LINKS)
_IMAGE, _SIGN = abs(_TRANSFER).argmax(axis=1), _TRANSFER.sum(axis=1).round()
URGENCY = 3  # a term counts as its cost to this negative power


class Step(NamedTuple):
    """The exponential of some terms on a pair of sites, and then the gate `LINKS[link]`.

    Each entry is a term's number, its Pauli pair here, and its sign. A step on one site names it
    twice.
    """

    pair: Edge
    entries: list[tuple[int, int, float]]
    link: int = 0


def in_place(number: int, string: PauliString, pair: Edge) -> tuple[int, int, float]:
    """The entry of a term that lies on a pair as it is."""
    letters = dict(string)
    first, second = ("IXYZ".index(letters.pop(site, "I")) for site in pair)
    return number, 4 * first + second, 1.0


def _gains() -> Array:
    """By how much each link lowers a term's cost, for its pair and whether it goes on past it.

    A term costs one for each letter, and two for each gap on the tree between its letters.
    """
    beyond_first, beyond_second, pair = np.indices((2, 2, 16))

    def cost(pair: Array) -> Array:
        return np.where(pair // 4, 1, 2 * beyond_first) + np.where(pair % 4, 1, 2 * beyond_second)

    return np.array([(cost(pair) - cost(image[pair])).ravel() for image in _IMAGE]).T


_GAINS = _gains()


class _Frame:
    """The terms that are still to do, as letters on a spanning tree in depth-first order."""

    def __init__(self, terms: dict[int, PauliString], edges: Sequence[Edge]) -> None:
        from scipy.sparse import csgraph

        first, second = np.array(edges, int).reshape(-1, 2).T
        root = max(second.max(initial=0), *(it[-1][0] for it in terms.values())) + 1
        graph = scipy.sparse.csr_array((second - first, (first, second)), (root + 1, root + 1))
        tree = csgraph.minimum_spanning_tree(graph).tolil()
        _, parts = csgraph.connected_components(tree, directed=False)
        if any(len({parts[site] for site, _ in it}) > 1 for it in terms.values()):
            raise InputError("a term acts on qubits that no path in the coupling graph joins")
        used = {parts[it[0][0]] for it in terms.values()}
        tree[root, np.unique(parts, return_index=True)[1][sorted(used)]] = 1
        order, parents = csgraph.depth_first_order(tree.tocsr(), root, directed=False)
        self.sites: list[int] = order[1:].tolist()
        place = {site: index for index, site in enumerate(self.sites)}
        self.branches = np.array(
            [(place[it], place[parents[it]]) for it in self.sites if parents[it] != root], int
        ).reshape(-1, 2)
        self._ends = np.arange(1, len(place) + 1)  # of each site's subtree
        for child, parent in self.branches[::-1]:
            self._ends[parent] = max(self._ends[parent], self._ends[child])
        self.numbers, self.signs = np.array(list(terms)), np.ones(len(terms))
        self.letters = np.zeros((len(terms), len(place)), np.uint8)
        for row, string in zip(self.letters, terms.values(), strict=True):
            row[[place[site] for site, _ in string]] = ["IXYZ".index(it) for _, it in string]

    def ordered(self, places: Sequence[int]) -> list[int]:
        return sorted(places, key=self.sites.__getitem__)

    def survey(self) -> tuple[Array, Array]:
        """Each term's cost, and its row of `_GAINS` on each branch."""
        child, parent = self.branches.T
        acts = self.letters > 0
        counts = np.pad(np.cumsum(acts, axis=1, dtype=np.int16), ((0, 0), (1, 0)))
        below = counts[:, self._ends[child]] - counts[:, child]
        above = counts[:, -1:] - below
        costs = 2 * ((below > 0) & (above > 0)).sum(axis=1) + 2 - counts[:, -1]
        beyond = np.uint8(32) * (below > acts[:, child]) + np.uint8(16) * (above > acts[:, parent])
        return costs, beyond + 4 * self.letters[:, child] + self.letters[:, parent]

    def step(self, places: Sequence[int], rows: Sequence[int]) -> Step:
        first, second = self.ordered(places)
        pairs = 4 * self.letters[rows, first] + (first != second) * self.letters[rows, second]
        entries = zip(
            self.numbers[rows].tolist(), pairs.tolist(), self.signs[rows].tolist(), strict=True
        )
        return Step((self.sites[first], self.sites[second]), list(entries))

    def turn(self, branch: int, link: int) -> int:
        """Change the frame. Returns the link as it reads with the lower site first."""
        child, parent = self.branches[branch]
        pairs = 4 * self.letters[:, child] + self.letters[:, parent]
        self.letters[:, child], self.letters[:, parent] = np.divmod(_IMAGE[link, pairs], 4)
        self.signs *= _SIGN[link, pairs]
        mirrored = link in CONTROLLED and self.sites[child] > self.sites[parent]
        return 3 + (link - 3) % 3 * 3 + (link - 3) // 3 if mirrored else link

    def drop(self, rows: Sequence[int]) -> None:
        self.letters, self.numbers, self.signs = (
            np.delete(it, rows, axis=0) for it in (self.letters, self.numbers, self.signs)
        )


def _layers(
    frame: _Frame, edges: set[Edge], links: Sequence[int], sorting: bool
) -> Iterator[list[Step]]:
    """Layers of steps. With `sorting`, the links form an odd-even network. Else they are greedy."""
    swapping, branches = links != CONTROLLED, frame.branches.tolist()
    for layer in count():
        weights = np.count_nonzero(frame.letters, axis=1)
        ready: dict[tuple[int, ...], list[int]] = {}
        for row in np.flatnonzero(weights == 1 + swapping).tolist():
            places = frame.ordered(np.flatnonzero(frame.letters[row]).tolist())
            if not swapping or tuple(frame.sites[it] for it in places) in edges:
                ready.setdefault(tuple(places), []).append(row)
        if not swapping and ready:
            yield [frame.step(2 * place, [row]) for place, rows in ready.items() for row in rows]
            frame.drop([row for rows in ready.values() for row in rows])
            continue
        todo = weights > swapping
        if not todo.any():
            return
        costs, kinds = frame.survey()
        urgency = todo * np.maximum(costs, 1.0) ** -(0 if swapping else URGENCY)
        waiting = urgency.copy()
        waiting[[row for rows in ready.values() for row in rows]] = 0
        slots = (kinds + 64 * np.arange(len(branches))).ravel()
        gains, later = (
            np.bincount(slots, np.repeat(it, len(branches)), 64 * len(branches)).reshape(-1, 64)
            @ _GAINS[:, links]
            for it in (urgency, waiting)
        )
        if sorting:
            gains[:, 0] = [(frame.sites[child] + layer) % 2 for child, _ in branches]
        elif not ready:
            # The cheapest term always gets nearer to done, so the track must end.
            nearest = _GAINS[kinds[np.argmin(np.where(todo, costs, np.inf))]][:, links]
            gains[nearest < 0] = -np.inf
            forced = np.argmax(np.where(nearest > 0, gains, -np.inf))
            gains.flat[forced] = np.inf
        steps, busy, done = [], set[int](), list[int]()
        chosen = [
            (it, branches[it])
            for it in np.argsort(-gains.max(axis=1), kind="stable")
            if gains[it].max() > 1e-12
        ]
        # Terms on a pair that will be swapped later wait, and then share the swap's block.
        promise = {
            tuple(frame.ordered(it)): gain
            for it, gain in zip(branches, later.max(axis=1), strict=True)
        }
        plain = sorted(ready, key=lambda places: (promise.get(places, 0), places))
        for branch, places in *chosen, *((None, list(it)) for it in plain):
            if busy.isdisjoint(places):
                busy.update(places)
                done += (rows := ready.get(tuple(frame.ordered(places)), []))
                fields = np.flatnonzero(~todo & frame.letters[:, places].any(axis=1)).tolist()
                step = frame.step(places, rows and rows + fields)
                if branch is not None:
                    step = step._replace(link=frame.turn(branch, links[gains[branch].argmax()]))
                steps.append(step)
        frame.drop(done)
        yield steps


def track(terms: dict[int, PauliString], edges: Sequence[Edge], links: Sequence[int]) -> list[Step]:
    """Steps that do the numbered terms, with links of these kinds.

    Where the links are swaps, a one-site term is part of every step on its site, if there is any.
    """
    runs = [_layers(_Frame(terms, edges), set(edges), links, sorting=False)]
    if links != CONTROLLED and all(second == first + 1 for first, second in edges):
        runs.append(_layers(_Frame(terms, edges), set(edges), links, sorting=True))
    found: list[list[Step]] = [[] for _ in runs]
    for steps, run in (it for _ in count() for it in zip(found, runs, strict=True)):
        if (layer := next(run, None)) is None:
            break
        steps += layer
    # A link that no later term waits for would only be undone again.
    kept, needed = [], set[int]()
    for step in reversed(steps):
        if step.entries or not needed.isdisjoint(step.pair):
            kept.append(step._replace(link=0) if needed.isdisjoint(step.pair) else step)
            needed.update(step.pair)
    return kept[::-1]
