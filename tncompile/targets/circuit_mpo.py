"""The MPO of a circuit of any depth."""

import math
from collections.abc import Iterator

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.hamiltonians.chain import PERIODS
from tncompile.tensors.bulk import FIRST_SITES, from_bulk
from tncompile.tensors.evolving import Evolving
from tncompile.tensors.machine import Budget, side_by_side
from tncompile.tensors.matrices import SWAP, Array, realigned
from tncompile.tensors.mpo import IDENTITY_SITE, Mpo, from_dense, identity_mpo
from tncompile.tensors.product import multiply

SLICE_BOND = 20
# A run of blocks on few sites is multiplied out first. Its strong gates mostly cancel.
DENSE_SITES, DENSE_BLOCKS_PER_SITE = 8, 3
NEAR = 2  # sites that swaps may move a qubit without harm to the bonds

Piece = tuple[int, Circuit]  # a first site, and the blocks on the stretch that starts there


def has_swaps(circuit: Circuit) -> bool:
    """Whether a tenth of the blocks nearly exchange their qubits, with or without a sign."""
    nearest_product = np.linalg.svd(realigned(circuit.blocks), compute_uv=False)[:, 0]
    return bool(np.mean(nearest_product < 1.15) > 0.1)


def unswapped(circuit: Circuit) -> Circuit:
    """The same unitary with its swaps done by renaming, if they move qubits far and back again."""
    stripped = circuit.blocks @ SWAP
    plain, other = (
        np.linalg.svd(realigned(it), compute_uv=False)[:, 0] for it in (circuit.blocks, stripped)
    )
    origins, farthest = list(range(circuit.sites)), 0
    gates = []
    for index, (first, second) in enumerate(circuit.pairs.tolist()):
        if swaps := other[index] > 1.01 * plain[index]:
            origins[first], origins[second] = origins[second], origins[first]
            farthest = max(farthest, abs(origins[first] - first), abs(origins[second] - second))
        gates.append(
            ((origins[first], origins[second]), (stripped if swaps else circuit.blocks)[index])
        )
    return fuse(circuit.sites, gates) if farthest > NEAR and origins == sorted(origins) else circuit


def _pieces(circuit: Circuit) -> Iterator[Piece]:
    def piece(start: int, stop: int, low: int, high: int) -> Piece:
        return low, Circuit(
            high - low + 1, circuit.pairs[start:stop] - low, circuit.blocks[start:stop]
        )

    pairs, start = circuit.pairs.tolist(), 0
    while start < len(pairs):
        (low, high), stop = pairs[start], start + 1
        while (
            stop < len(pairs) and max(high, pairs[stop][1]) - min(low, pairs[stop][0]) < DENSE_SITES
        ):
            low, high, stop = min(low, pairs[stop][0]), max(high, pairs[stop][1]), stop + 1
        if stop - start >= DENSE_BLOCKS_PER_SITE * (high - low + 1):
            yield piece(start, stop, low, high)
        else:
            yield from (piece(it, it + 1, *pairs[it]) for it in range(start, stop))
        start = stop


def _rounds(circuit: Circuit) -> list[list[Piece]]:
    """Pieces whose stretches do not overlap, each as early as it can be."""
    free, rounds = [0] * circuit.sites, list[list[Piece]]()
    for low, part in _pieces(circuit):
        number = max(free[low : low + part.sites])
        free[low : low + part.sites] = [number + 1] * part.sites
        rounds += [[]] * (number == len(rounds))
        rounds[number].append((low, part))
    return rounds


def _piece_mpo(part: Circuit, tolerance: float) -> Mpo:
    if len(part.blocks) > 1:
        return from_dense(part.to_dense(), tolerance)
    split = from_dense(part.blocks[0], tolerance)
    first, last = split.tensors
    passing: Array = np.eye(len(last))[:, None, None] * IDENTITY_SITE
    return Mpo((first, *[passing] * (part.sites - 2), last), split.deviation)


def evolutions(
    circuit: Circuit, tolerance: float, bond_limit: float
) -> Iterator[tuple[Evolving, float]]:
    """After each round of blocks, the slice that took it, and the share of the rounds done.

    A slice is cut off once its bonds would pass `bond_limit` under another layer of blocks.
    """
    rounds, current = _rounds(circuit), Evolving(identity_mpo(circuit.sites))
    for number, pieces in enumerate(rounds):
        share = tolerance / len(rounds)
        near = [
            (low, part.blocks[0])
            for low, part in pieces
            if part.sites == 2 and len(part.blocks) == 1
        ]
        each = share / math.sqrt(len(pieces)) / 2
        wide = [
            (low, _piece_mpo(part, each))
            for low, part in pieces
            if part.sites > 2 or len(part.blocks) > 1
        ]
        rank = max([4, *(mpo.bond_dimension for _, mpo in wide)])
        if current.bond_dimension > max(bond_limit * 4 / rank, 1):
            current = Evolving(identity_mpo(circuit.sites))
        if near:
            bonds, blocks = map(np.array, zip(*near, strict=True))
            current.apply_layer(bonds, blocks, share * math.sqrt(len(near) / len(pieces)))
        current.apply_operators(wide, each)
        yield current, (number + 1) / len(rounds)


def time_slices(circuit: Circuit, tolerance: float, bond_limit: float) -> list[Mpo]:
    """MPOs of consecutive parts of the circuit."""
    slices = dict.fromkeys(it for it, _ in evolutions(circuit, tolerance, bond_limit))
    return [it.mpo() for it in slices] or [identity_mpo(circuit.sites)]


def joined(parts: list[Mpo], tolerance: float, budget: Budget) -> Mpo:
    """The product of MPOs that are listed in time order, multiplied in pairs."""
    if len(parts) == 1:
        return parts[0]
    half, own = len(parts) // 2, tolerance / max(math.log2(len(parts)), 2)
    later, earlier = (
        joined(it, (tolerance - own) / 2, budget) for it in (parts[half:], parts[:half])
    )
    likely = 1.5 * max(later.bond_dimension, earlier.bond_dimension)
    return multiply(later, earlier, own, likely, budget)


def circuit_factors(circuit: Circuit, tolerance: float, budget: Budget) -> tuple[Mpo, Mpo]:
    """Two MPOs, the later first, whose product is the circuit to within `tolerance`.

    Block-by-block evolution pays an SVD per block, which is cheap only at small bonds. So the
    circuit is cut into slices of small bond, which are then multiplied in pairs. The last
    product, by far the dearest, is left undone: an overlap does not need it.
    """
    circuit = unswapped(circuit)
    layers, sites = circuit.brick_layers, circuit.sites
    shorter = (
        it for it in PERIODS if sites > 2 * FIRST_SITES and circuit.shortened(sites - 2 * it, it)
    )
    period = next(shorter, 0)

    def half(early: bool) -> Mpo | None:
        def build(sites: int, tolerance: float) -> Mpo | None:
            short = circuit.part((2 * layers < circuit.layers) == early).shortened(sites, period)
            return (
                joined(time_slices(short, tolerance / 2, SLICE_BOND), tolerance / 2, budget)
                if short
                else None
            )

        return from_bulk(build, circuit.sites, period, tolerance / 2)

    if period and (later := half(False)) and (earlier := half(True)):
        return later, earlier
    slices = time_slices(circuit, tolerance / 2, SLICE_BOND)
    share = max(tolerance - sum(part.deviation for part in slices), tolerance / 4) / 2
    middle = len(slices) // 2
    return side_by_side(
        lambda: joined(slices[middle:], share, budget),
        lambda: joined(slices[:middle] or [identity_mpo(circuit.sites)], share, budget),
    )
