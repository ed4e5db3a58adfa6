"""A network whose terms all lie on the edges of a graph that is too wide for a line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.circuits.grid import Grid
from tncompile.circuits.likeness import likeness
from tncompile.circuits.network import Network
from tncompile.circuits.weyl import dissolved
from tncompile.hamiltonians.coupling import colouring
from tncompile.hamiltonians.drive import Drive
from tncompile.hamiltonians.ordering import Edge
from tncompile.tensors.matrices import Array
from tncompile.tensors.pepo import neighbours_of


@dataclass(frozen=True, eq=False)
class Lattice(Network):
    """A part of a lattice has `inherited` its colours from the whole."""

    inherited: list[list[Edge]] | None = None

    @cached_property
    def grid(self) -> Grid | None:
        return None if self.inherited else Grid.found(self.sites, self.edges)

    @cached_property
    def colours(self) -> list[list[Edge]]:
        return self.inherited or (self.grid.colours if self.grid else colouring(self.edges))

    @cached_property
    def neighbours(self) -> list[list[int]]:
        return neighbours_of(self.sites, self.edges)

    def _site_loads(self) -> Array:
        ends, strengths = self.drive.spans.ravel(), np.repeat(self._strengths(), 2)
        return np.asarray(np.bincount(ends, strengths, self.sites) ** 2)

    def load(self) -> float:
        """Errors come from couplings that meet on a site."""
        return float(self._site_loads().sum())

    def part(self, chosen: Sequence[int]) -> Lattice:
        """The terms and the edges among these sites."""
        place = {site: index for index, site in enumerate(sorted(chosen))}
        inside = np.flatnonzero(np.isin(self.drive.spans, chosen).all(axis=1))
        drive = self.drive.chosen(inside).placed([place.get(it, 0) for it in range(self.sites)])
        colours = [
            [(place[a], place[b]) for a, b in colour if a in place and b in place]
            for colour in self.colours
        ]
        edges = tuple(sorted(edge for colour in colours for edge in colour))
        patch = Lattice(len(place), drive, edges, inherited=list(filter(None, colours)))
        if not isinstance(whole := self.unitary, Circuit):
            return patch
        # A block on the rim leaves the one-qubit gate that is nearest to it.
        gates = dissolved(whole, ~np.isin(whole.pairs, chosen).all(axis=1))
        kept = ((tuple(map(place.__getitem__, on)), it) for on, it in gates if on[0] in place)
        drive, frame = likeness(circuit := fuse(len(place), kept))
        return replace(patch, drive=drive, unitary=circuit, frame=frame)

    def hardest_window(self, sites: int) -> Lattice:
        """A compact patch around the site with the strongest couplings."""
        if sites >= self.sites:
            return self
        around = self._site_loads()
        for _ in range(2):
            around += [around[own].sum() / 2 for own in self.neighbours]
        chosen, pull = list[int](), {int(around.argmax()): 0.0}
        while pull and len(chosen) < sites:
            # Early members pull harder, so the patch grows evenly, and closes its loops.
            chosen.append(site := max(pull, key=pull.__getitem__))
            del pull[site]
            for other in set(self.neighbours[site]).difference(chosen):
                pull[other] = pull.get(other, 0) + 1 + 1 / len(chosen)
        return self.part(chosen)

    def shortened(self, sites: int) -> None:
        """A lattice is not cut along the order of its sites."""

    def folded(self, rows: int, columns: int) -> Lattice | None:
        """About so many rows and columns of a larger grid, if its middle only repeats a cell."""
        if (key := ("folded", rows, columns)) not in self.memo:
            self.memo[key] = self._folded(rows, columns)
        folded: Lattice | None = self.memo[key]
        return folded

    def _folded(self, rows: int, columns: int) -> Lattice | None:
        if not self.grid or self.unitary is not None:
            return None
        small, drive = self.grid.smaller(rows, columns), self.drive
        if small.sites.size == self.sites:
            return None
        places = np.array([*self.edges, *zip(range(self.sites), range(self.sites), strict=True)])
        images = np.sort(self.grid.folded(places, small))
        copies = dict(zip(*np.unique(images @ [self.sites, 1], return_counts=True), strict=True))
        terms: defaultdict[Any, list[int]] = defaultdict(list)
        for index, image in enumerate(self.grid.folded(drive.spans, small).tolist()):
            letters = (letter for _, letter in drive.strings[index])
            string = tuple(sorted(zip(image, letters, strict=False)))
            terms[string, drive.parts[:, index].tobytes()].append(index)
        if any(
            len(own) != copies[string[0][0] * self.sites + string[-1][0]]
            for (string, _), own in terms.items()
        ):
            return None
        strings, kept = zip(*sorted((it[0], own[0]) for it, own in terms.items()), strict=True)
        short: Drive = replace(drive, strings=strings, parts=drive.parts[:, kept])
        folded = Lattice(small.sites.size, short, small.edges)
        vars(folded)["grid"] = small  # the one that would be found may have rows for columns
        return folded
