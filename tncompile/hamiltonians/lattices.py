"""The graphs that a model can sit on: chains, square lattices and heavy-hex lattices.

A lattice is a list of points (row, column) on a grid, with a bond between points one step apart.
A heavy-hex lattice has its lines of qubits on the even rows, and bridges between them on the odd:

    0 - 1 - 2 - 3 - 4 - 5 - 6
    |               |
    7               8
    |               |
    9 - 10- 11- 12- 13- 14- 15
            |               |
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from tncompile.errors import InputError
from tncompile.hamiltonians.pauli_sum import check_size

Point = tuple[int, int]
NAME = re.compile(
    r"square[-_ ]?(\d{1,18})\s*[x×]\s*(\d{1,18})|heavy[-_ ]?hex[-_ ]?(\d{1,18})", re.IGNORECASE
)
# The twelve qubits of a hexagon in their order around it, from its top left corner.
HEXAGON = (*((0, k) for k in range(5)), (1, 4), *((2, 4 - k) for k in range(5)), (1, 0))
CHIPS = {7: (2, 3, 1, False), 133: (7, 15, 0, True), 156: (8, 16, 3, False)}  # as for `_lines`


class Graph(NamedTuple):
    """A model draws its disorder in the order of the sites, and of the bonds."""

    sites: Sequence[int]
    bonds: Sequence[tuple[int, int]]

    @classmethod
    def of(cls, bonds: Iterable[tuple[int, int]]) -> Graph:
        ordered = sorted(bonds)
        return cls(sorted({site for bond in ordered for site in bond}), ordered)


def chain(sites: int, periodic: bool) -> Graph:
    bonds = sites if periodic and sites > 2 else sites - 1
    return Graph(range(sites), [(site, (site + 1) % sites) for site in range(bonds)])


def _square(width: int, height: int, periodic: bool) -> Graph:
    sites = range(width * height)
    across, down = chain(width, periodic).bonds, chain(height, periodic).bonds
    bonds = [(start + a, start + b) for start in sites[::width] for a, b in across]
    bonds += [(a * width + k, b * width + k) for k in range(width) for a, b in down]
    return Graph(sites, sorted((min(it), max(it)) for it in bonds))


def _lines(lines: int, width: int, first_bridge: int, hanging: bool = False) -> list[Point]:
    """Whole lines, row by row. With `hanging`, the last line has bridges below it too."""
    return [
        (row, column)
        for row, column in product(range(2 * lines - 1 + hanging), range(width))
        if row % 2 == 0 or column % 4 == (first_bridge + row - 1) % 4
    ]


def _falcon() -> list[Point]:
    """Two lines with bridges on all sides, numbered column by column."""
    points = [(2 * line, line + k) for line in (0, 1) for k in range(10)]
    points += [(1, column) for column in (1, 5, 9)] + list(product((-1, 3), (3, 7)))
    return sorted(points, key=lambda point: point[::-1])


def _chip(sites: int) -> list[Point] | None:
    """The points of an IBM chip in the order of its qubits, if one has this size."""
    if sites in (16, 27):
        return _falcon()[:sites]
    if shape := CHIPS.get(sites):
        return _lines(*shape)
    lines = math.isqrt(2 * sites // 5)
    if lines % 2 and lines > 3 and 2 * sites == 5 * lines**2 + 2 * lines - 5:
        corners = (0, 2 * lines), (2 * lines - 2, 0)
        return [it for it in _lines(lines, 2 * lines + 1, 0) if it not in corners]
    return None


def _hexagons(reach: int) -> Iterator[list[Point]]:
    """Outward from a point where three meet, so that each shares a side with an earlier one."""
    span = range(-reach, reach + 1)
    corners = [(2 * line, 4 * k + 2 * (line % 2)) for line, k in product(span, span)]
    corners.sort(key=lambda it: (3 * it[0] - 2) ** 2 + 3 * (it[1] - 2) ** 2)
    for row, column in corners:
        yield [(row + down, column + across) for down, across in HEXAGON]


def _patch(sites: int) -> list[Point]:
    """One hexagon after another, each continued from a qubit that it shares."""
    grown: dict[Point, None] = {}
    for ring in _hexagons(math.isqrt(sites) // 2 + 2):
        start = next((k for k, point in enumerate(ring) if point in grown), 0)
        grown |= dict.fromkeys(ring[start:] + ring[:start])
    return sorted(list(grown)[:sites])


def _heavy_hex(sites: int) -> Graph:
    number = {point: site for site, point in enumerate(_chip(sites) or _patch(sites))}
    bonds = [
        (site, number[beside])
        for (row, column), site in number.items()
        for beside in ((row, column + 1), (row + 1, column))
        if beside in number
    ]
    return Graph(range(sites), sorted(bonds))


def lattice(name: str, periodic: bool = False) -> Graph:
    """The graph of a name such as `square-4x3` or `heavy-hex-127`."""
    match = NAME.fullmatch(name)
    sizes = [int(it) for it in match.groups() if it] if match else [0]
    if not all(sizes):
        raise InputError(
            f"the lattice must be square-WxH or heavy-hex-N, with sizes of at least 1, as in "
            f"square-4x4 or heavy-hex-127, not {name[:60]!r}"
        )
    check_size(math.prod(sizes))
    if len(sizes) == 2:
        return _square(sizes[0], sizes[1], periodic)
    if periodic:
        raise InputError("a heavy-hex lattice cannot be periodic")
    return _heavy_hex(sizes[0])
