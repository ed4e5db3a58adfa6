"""Any target that is not a plain chain, with the graph that its gates may use."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.hamiltonians.chain import Chain, repeat_middle
from tncompile.hamiltonians.coupling import colouring
from tncompile.hamiltonians.drive import Drive
from tncompile.hamiltonians.ordering import Edge
from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.tensors.matrices import Array
from tncompile.tensors.mpo import Mpo

PERIOD = 4  # sites: two rungs of a ladder, or two sites of a Hubbard chain

# A circuit, an MPO, or a dense matrix with site 0 the most significant.
Unitary = Circuit | Mpo | Array


@dataclass(frozen=True, eq=False)
class Network:
    """The evolution under `drive` or, if it is given, `unitary`.

    In that case the drive, followed by the one-qubit gates `frame`, is only a likeness from
    which fits start. `memo` keeps what is worked out from the network and dies with it.
    """

    sites: int
    drive: Drive
    edges: tuple[Edge, ...]
    unitary: Unitary | None = None
    frame: Array | None = None
    memo: dict[Any, Any] = field(default_factory=dict, init=False)
    period: ClassVar[int] = PERIOD

    @cached_property
    def colours(self) -> list[list[Edge]]:
        return colouring(self.edges)

    @cached_property
    def on_line(self) -> bool:
        return all(second == first + 1 for first, second in self.edges)

    @property
    def gates_per_layer(self) -> float:
        return len(self.edges) / max(len(self.colours), 2)

    @cached_property
    def cut(self) -> int:
        """The most edges that lie across one cut of the sites."""
        return Circuit(self.sites, np.array(self.edges, int).reshape(-1, 2), np.empty(0)).crossing

    @property
    def crossing(self) -> float:
        """The most gates that a layer puts across a cut, on average over the colours."""
        return self.cut / max(len(self.colours), 1)

    @cached_property
    def pieces(self) -> list[Network]:
        """For a drive without pulses, the constant ones that follow each other in it."""
        drives = (
            replace(self.drive, parts=row[None]).chosen(np.flatnonzero(row))
            for row in self.drive.parts
        )
        return [replace(self, drive=drive) for drive in drives]

    def couples(self, pairs: Array) -> Array:
        """For each pair of sites, whether a gate may join them."""
        edges = set(self.edges)
        return np.array([pair in edges for pair in map(tuple, pairs.tolist())], bool)

    def scaled(self, factor: float) -> Network:
        return replace(self, drive=replace(self.drive, parts=factor * self.drive.parts))

    def with_parts(self, rows: Array) -> Network:
        """The same terms with constant angles, one row of them after another."""
        return replace(self, drive=Drive(self.drive.strings, rows))

    def _strengths(self) -> Array:
        return np.asarray(self.drive.sizes**2 * (self.drive.weights > 1))

    def load(self) -> float:
        """The summed squares of the couplings. A circuit's error is about proportional to it."""
        return float(self._strengths().sum())

    def window(self, start: int, sites: int) -> Network:
        """The terms and the edges that lie wholly within a stretch of the sites."""
        spans, stop = self.drive.spans, start + sites
        inside = np.flatnonzero((spans[:, 0] >= start) & (spans[:, 1] < stop))
        edges = tuple((a - start, b - start) for a, b in self.edges if start <= a and b < stop)
        return Network(sites, self.drive.chosen(inside, -start), edges)

    def hardest_window(self, sites: int) -> Network:
        """The stretch with the strongest couplings."""
        if sites >= self.sites or self.unitary is not None:
            return self
        spans, loads = self.drive.spans, np.zeros(self.sites + 1)
        strengths = self._strengths() * (np.diff(spans)[:, 0] < sites)
        np.add.at(loads, np.maximum(spans[:, 1] - sites + 1, 0), strengths)
        np.add.at(loads, spans[:, 0] + 1, -strengths)
        loads = np.cumsum(loads)[: self.sites - sites + 1]
        return self.window(int(np.argmax(loads >= 0.999 * loads.max())), sites)

    def shortened(self, sites: int) -> Network | None:
        """The network with its middle cut out, if that only repeats a pattern of four sites."""
        if self.unitary is not None or sites >= self.sites or (self.sites - sites) % PERIOD:
            return None
        # A term or an edge goes where its first site does.
        image = repeat_middle(sites, self.sites, PERIOD)
        shifts, copies = image - np.arange(self.sites), np.bincount(image)
        moved = self.drive.chosen(
            np.arange(len(self.drive.strings)), shifts[self.drive.spans[:, 0]]
        )
        edges = [(a + int(shifts[a]), b + int(shifts[a])) for a, b in self.edges]
        terms: dict[Any, list[int]] = {}
        for index, key in enumerate(
            [*zip(moved.strings, map(bytes, moved.parts.T), strict=True), *edges]
        ):
            terms.setdefault(key, []).append(index)
        spans = np.concatenate([moved.spans, np.array(edges, int).reshape(-1, 2)])
        if spans.max(initial=0) >= sites or any(
            len(it) != copies[spans[it[0], 0]] for it in terms.values()
        ):
            return None
        kept = np.array([it[0] for it in terms.values() if it[0] < len(moved.strings)], int)
        return Network(sites, moved.chosen(kept), tuple(sorted(set(edges))))


System = Chain | Network


def as_network(system: System | Circuit | Mpo) -> Network:
    if isinstance(system, Network):
        return system
    if isinstance(system, Circuit | Mpo):
        return Network(system.sites, Drive.of([{}], None), (), system)
    terms: dict[PauliString, float] = {
        ((site, "XYZ"[a]), (site + 1, "XYZ"[b])): system.couplings[site, a, b]
        for site, a, b in np.argwhere(system.couplings).tolist()
    }
    terms |= {((k, "XYZ"[a]),): system.fields[k, a] for k, a in np.argwhere(system.fields).tolist()}
    edges = tuple((k, k + 1) for k in np.flatnonzero(system.coupled).tolist())
    return Network(system.sites, Drive.of([terms], None), edges)
