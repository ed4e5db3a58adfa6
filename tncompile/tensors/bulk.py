"""The MPO of a long chain that repeats a pattern, from that of a short one.

Far from both ends, the tensors of a cell repeat up to a change of basis G on the bond. The long
chain is the short one with copies of cell·G put in, and they are all the same arrays.
"""

import math
from collections.abc import Callable

import numpy as np

from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import Mpo, compress, distance, overlap

FIRST_SITES, LEAST_GAIN = 28, 2.2  # of the short chain, and how much longer the whole must be
EDGE_SITES = 8  # near the ends, which have small bonds and so hold little of the deviation
SEAM_SAFETY = 1.5  # the errors of neighbouring seams are not quite orthogonal


def _cell(short: Mpo, cut: int, period: int) -> tuple[Array, ...]:
    """The tensors from `cut` on, closed by G. That is the overlap of the chain with its shift."""
    tensors = short.tensors
    gauge = 0.5 ** np.arange(len(tensors[-period]))[None] + 0j
    for site in range(short.sites - period - 1, cut - 1, -1):
        shifted, own = tensors[site + period], tensors[site]
        gauge = (shifted @ gauge).reshape(len(shifted), -1) @ dagger(own.reshape(len(own), -1))
        gauge /= np.linalg.norm(gauge) or 1
    *cell, last = tensors[cut : cut + period]
    return *cell, last @ gauge


def _with_cells(short: Mpo, cut: int, cell: tuple[Array, ...], count: int = 1) -> Mpo:
    return Mpo(short.tensors[:cut] + cell * count + short.tensors[cut:])


def _matched(short: Mpo, cut: int, period: int, like: Mpo) -> tuple[Array, ...]:
    """The cell, scaled so that one copy keeps the norm and gives the phase of `like`."""
    *cell, last = _cell(short, cut, period)
    longer = _with_cells(short, cut, (*cell, last))
    norm, phase = abs(overlap(longer, longer)) ** 0.5, np.angle(overlap(like, longer))
    return *cell, last * np.exp(-1j * phase) / (norm or 1)


def _stretched(short: Mpo, rough: Mpo, sites: int) -> Mpo:
    """`rough` is a cell longer than `short`, and shows what phase a cell adds."""
    period, short = rough.sites - short.sites, compress(short, 0)
    cut, count = (short.sites - period) // 2, (sites - short.sites) // period
    longer = _with_cells(short, cut, cell := _matched(short, cut, period, rough))
    # A seam's error shows in what it changes to put the cell in elsewhere.
    other = _with_cells(short, cut - period, _matched(short, cut - period, period, longer))
    seam = SEAM_SAFETY * distance(longer, other)
    if abs(overlap(rough, longer)) < 0.9 or seam > 0.1 / math.sqrt(count):
        return Mpo(short.tensors, math.inf)
    first, *rest = (whole := _with_cells(short, cut, cell, count)).tensors
    own = short.deviation**2 * (sites - EDGE_SITES) / (short.sites - EDGE_SITES)
    deviation = math.sqrt(own + count * seam**2) + count * rough.deviation**2
    return Mpo((first / abs(overlap(whole, whole)) ** 0.5, *rest), deviation)


def from_bulk(
    build: Callable[[int, float], Mpo | None], sites: int, period: int, tolerance: float
) -> Mpo | None:
    """The MPO on `sites` to within the tolerance, if a much shorter chain shows all of it.

    `build(sites, tolerance)` gives the MPO at any length, or None if it has no such pattern.
    """
    length = FIRST_SITES + 3 * max(period - 4, 0)
    while LEAST_GAIN * (length := length + (sites - length) % period) <= sites:
        share = 0.6 * tolerance * math.sqrt((length - EDGE_SITES) / sites)
        # A phase is off by only the square of a deviation.
        rough = build(length + period, min(math.sqrt(tolerance * period / sites / 10), 0.01))
        if not (rough and (short := build(length, share))):
            break
        if (found := _stretched(short, rough, sites)).deviation <= tolerance * max(
            short.deviation / share, 1
        ):
            return found
        length = length * 3 // 2
    return None
