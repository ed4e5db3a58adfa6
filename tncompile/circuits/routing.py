"""The ways to split a network's terms into groups and bring them onto its edges."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.circuits.formulas import Scheme
from tncompile.circuits.network import Network
from tncompile.circuits.sweeps import Gate, Sweep
from tncompile.circuits.term_formula import commuting_groups
from tncompile.circuits.tracks import CONTROLLED, FERMIONIC_SWAP, PLAIN_SWAP, Step, in_place, track
from tncompile.hamiltonians.ordering import Edge, is_fermionic
from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.tensors.matrices import Array

COLOURS, COMMUTING = "edge colours", "commuting groups"
SWAPS, FERMIONIC = "a swap network", "a fermionic swap network"
FRAMES, WINDOWS = "a Clifford network", "Clifford networks on windows"
KINDS_OF_LINK = {
    SWAPS: PLAIN_SWAP,
    FERMIONIC: FERMIONIC_SWAP,
    FRAMES: CONTROLLED,
    WINDOWS: CONTROLLED,
}
MAX_WHOLE_FRAME = 14  # sites; on more, one frame drifts ever further from the terms
FEW_PIECES = 8  # of a schedule; with more, a step may also span several

Terms = dict[int, PauliString]
Tracks = list[list[Step]]


def _support(string: PauliString) -> tuple[int, ...]:
    return tuple(site for site, _ in string)


def _in_place(terms: Terms, edges: Iterable[Edge], fields: Terms | None = None) -> list[Step]:
    """A step for each of these edges and each site that has terms. Edges take up `fields` too."""
    lying, beside = defaultdict(list), defaultdict(list)
    for number, string in terms.items():
        lying[string[0][0], string[-1][0]].append((number, string))
    for number, string in (fields or {}).items():
        beside[string[0][0]].append((number, string))
    pairs = [it for it in (*edges, *(it for it in lying if it[0] == it[1])) if it in lying]
    return [
        Step(
            pair, [in_place(*it, pair) for it in (*lying[pair], *beside[pair[0]], *beside[pair[1]])]
        )
        for pair in pairs
    ]


def _windows(terms: Terms) -> Iterator[list[Terms]]:
    """The terms on windows as wide as the widest, in sets of windows that do not overlap."""
    width = max(string[-1][0] - string[0][0] for string in terms.values())
    while terms:
        windows: list[Terms] = []
        left, start, stop = {}, -1, -1
        for number, string in sorted(terms.items(), key=lambda it: (it[1][0][0], len(it[1]) == 1)):
            if string[0][0] > stop:
                windows.append({})
                start = string[0][0]
            if string[-1][0] <= start + width:
                windows[-1][number], stop = string, max(stop, string[-1][0])
            else:
                left[number] = string
        yield windows
        terms = left


def _groups(network: Network, kind: str, apart: bool) -> list[Tracks]:
    terms, edges = dict(enumerate(network.drive.strings)), set(network.edges)
    coloured = [edge for colour in network.colours for edge in colour]
    if kind == COMMUTING:
        numbers = {
            string: number for number, string in terms.items() if not apart or len(string) > 1
        }
        groups = [
            [_in_place({numbers[it]: it for it in group}, coloured)]
            for group in commuting_groups(list(numbers))
        ]
    elif kind == COLOURS:
        fields: Terms = {k: it for k, it in terms.items() if len(it) == 1 and not apart}
        pairs: Terms = {k: it for k, it in terms.items() if len(it) == 2}
        groups = [[_in_place(pairs, colour, fields)] for colour in network.colours]
    else:
        links = KINDS_OF_LINK[kind]
        routed = {
            number: string
            for number, string in terms.items()
            if not apart
            or (
                len(string) > 1
                if links != CONTROLLED
                else any(letter != "Z" for _, letter in string)
                or (len(string) > 1 and _support(string) not in edges)
            )
        }
        groups = []
        for windows in (
            _windows(routed) if kind == WINDOWS and routed else [[routed] * bool(routed)]
        ):
            groups.append([])
            for window in windows:
                low, high = (
                    min(it[0][0] for it in window.values()),
                    max(it[-1][0] for it in window.values()),
                )
                inside = [
                    it
                    for it in network.edges
                    if kind != WINDOWS or (low <= it[0] and it[1] <= high)
                ]
                groups[-1].append(track(window, inside, links))
    done = {it[0] for group in groups for steps in group for step in steps for it in step.entries}
    groups.append([_in_place({k: it for k, it in terms.items() if k not in done}, coloured)])
    return [group for group in groups if any(group)]


def _orders(groups: int) -> list[tuple[int, ...]]:
    """All orders of up to three groups. Of more, the last is also moved to the front."""
    plain = tuple(range(groups))
    if groups <= 3:
        return list(permutations(plain))
    return [plain, plain[::-1], (plain[-1], *plain[:-1]), (plain[0], plain[-1], *plain[1:-1])]


@dataclass(frozen=True)
class Routing:
    """A rule that makes a sweep of any network.

    With `apart`, one-qubit terms form a group of their own or, in a Clifford network, the
    diagonal terms that need no routing do. `order` numbers the order of the groups. With
    `piecewise`, each piece of a schedule gets a formula of its own.
    """

    kind: str
    apart: bool = False
    order: int = 0
    piecewise: bool = False

    @property
    def name(self) -> str:
        return (
            self.kind + ", with local terms apart" * self.apart + ", in each piece" * self.piecewise
        )

    def sweep(self, network: Network) -> Sweep:
        memo, key = network.memo, (self.kind, self.apart)
        if key not in memo:
            memo[key] = _groups(network, *key)
        if (*key, self.order) not in memo:
            orders = _orders(len(memo[key]))
            groups = [memo[key][it] for it in orders[self.order % len(orders)]]
            memo[*key, self.order] = Sweep(network.sites, len(network.drive.strings), groups)
        sweep: Sweep = memo[*key, self.order]
        return sweep

    def gates(self, network: Network, scheme: Scheme, steps: int) -> Iterator[Gate]:
        for piece in network.pieces if self.piecewise else [network]:
            yield from self.sweep(piece).gates(pass_angles(piece, np.tile(scheme.passes, steps)))

    def circuit(self, network: Network, scheme: Scheme, steps: int) -> Circuit:
        return fuse(network.sites, self.gates(network, scheme, steps))


def pass_angles(network: Network, weights: Array) -> Array:
    """The terms' angles in passes that share the time in these proportions."""
    return network.drive.angles(np.cumsum([0, *weights]) / weights.sum())


def routing_kinds(network: Network, conserving: bool) -> list[str]:
    strings, edges = network.drive.strings, set(network.edges)
    if all(len(it) == 1 or _support(it) in edges for it in strings):
        hops = any(letter != "Z" for it in strings for _, letter in it)
        return [COLOURS] if conserving and hops else [COLOURS, COMMUTING]
    kinds = [SWAPS] * all(len(it) <= 2 for it in strings)
    if network.on_line and all(map(is_fermionic, strings)) and not kinds:
        kinds.append(FERMIONIC)
    if conserving or (kinds and network.sites > MAX_WHOLE_FRAME):
        return kinds
    windowed = network.on_line and 2 * int(np.diff(network.drive.spans).max()) < network.sites - 2
    return (
        kinds + [WINDOWS] * windowed + [FRAMES] * (not windowed or network.sites <= MAX_WHOLE_FRAME)
    )


def routings(network: Network, conserving: bool = False) -> list[Routing]:
    """Every rule that suits the network, without those that give the same sweep as another.

    With `conserving`, XX is never parted from YY: only their sum commutes with ΣZ.
    """
    found, seen = [], []
    pieces = 1 if network.drive.pulses or network.unitary is not None else len(network.drive.parts)
    ways = [False] * (not 1 < pieces <= FEW_PIECES) + [True] * (pieces > 1)
    for kind, apart in product(routing_kinds(network, conserving), (False, True)):
        groups = Routing(kind, apart).sweep(network).groups
        if (steps := [group.steps for group in groups]) not in seen:
            seen.append(steps)
            orders = range(len(_orders(len(groups))))
            found += [Routing(kind, apart, *it) for it in product(orders, ways)]
    return found


def whole_routings(network: Network, conserving: bool = False) -> list[Routing]:
    """The same rules, each with one sweep for all of the time."""
    return list(dict.fromkeys(replace(it, piecewise=False) for it in routings(network, conserving)))
