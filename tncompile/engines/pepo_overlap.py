"""The overlap of two operators that are tensor networks on graphs, with their shortest loops."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tncompile.engines.beliefs import Beliefs
from tncompile.tensors.pepo import Neighbours, Pepo, joint_neighbours, neighbours_of

LONGEST_LOOP = 12  # sites: a heavy hexagon
SETTLED = 1e-7


class LogOverlap(NamedTuple):
    """`value` includes the loops, which add `loops` to its real part. `unrest` is the last move
    of the messages."""

    value: complex
    loops: float
    unrest: float


def _ways_round(neighbours: Neighbours, first: int, last: int) -> list[list[int]]:
    """The shortest paths between two neighbours that avoid their edge."""
    paths, seen = [[first, it] for it in neighbours[first] if it != last], {first}
    while paths and len(paths[0]) < LONGEST_LOOP:
        seen.update(it[-1] for it in paths)
        paths = [[*path, it] for path in paths for it in neighbours[path[-1]] if it not in seen]
        if arrived := [it for it in paths if it[-1] == last]:
            return arrived
    return []


def shortest_loops(neighbours: Neighbours) -> list[list[int]]:
    """Those through each edge."""

    def every() -> Iterator[list[int]]:
        for site, own in enumerate(neighbours):
            for other in (it for it in own if it > site):
                yield from _ways_round(neighbours, site, other)

    return list({frozenset(it): it for it in every()}.values())


def log_overlap(bra: Pepo, ket: Pepo, loops: Sequence[Sequence[int]] = ()) -> LogOverlap:
    """log Tr(A†B)/2ⁿ."""
    rings = (edge for it in loops for edge in zip(it, [*it[1:], it[0]], strict=True))
    neighbours = joint_neighbours(
        bra.neighbours, ket.neighbours, neighbours_of(len(bra.tensors), rings)
    )
    tensors = [np.moveaxis(it, -1, 0) for it in ket.on(neighbours)]
    beliefs = Beliefs(neighbours, bra.on(neighbours), [it.shape[1:] for it in tensors])
    kets = [np.stack([tensors[site] for site in it.sites]).copy() for it in beliefs.batches]
    unrest = beliefs.settle(kets, SETTLED)
    terms = beliefs.loop_terms(kets, loops)
    return LogOverlap(beliefs.log_overlap(kets)[0] + terms.sum(), float(terms.real.sum()), unrest)
