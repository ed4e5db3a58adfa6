"""Products of MPOs, compressed as they are formed.

A·B has bond χ², far above what it needs. One sweep contracts it with a random MPO. A second
sweep reads an orthonormal basis for each bond off that sketch, with one thin QR per site. The
columns of the sketch that the basis does not use are held-out probes: they measure what it misses.
"""

import math
from collections.abc import Callable, Iterator
from itertools import takewhile

import numpy as np

from tncompile.tensors.machine import NOMINAL_RATE, Budget
from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import Mpo, mirrored, round_canonical
from tncompile.tensors.truncation import NOISE_WEIGHT

PROBES = 8
SKETCH_SHARE = 0.3  # of the tolerance; the final rounding gets the rest
# A held-out mean over few probes scatters. This factor on the amplitude covers a sample that
# shows under half of the true weight.
PROBE_SAFETY = 1.5
HURRIED_SECONDS = 2  # the most that a product takes once the job has been told to stop


def absorb_sites(boundary: Array, later: Array, earlier: Array) -> Array:
    """Move a boundary one site to the right through a product, leaving its physical legs open.

    0 --|          |           result: (0, output, input) × (later's bond, earlier's bond)
    1 --| boundary |--[ later ]--
    2 --|          |--[earlier]--
    """
    kept, bond, _ = boundary.shape
    half = boundary.reshape(kept * bond, -1) @ earlier.reshape(len(earlier), -1)
    turned = math.sqrt(2) * later.transpose(1, 3, 0, 2).reshape(-1, 2 * bond)
    both = turned @ half.reshape(kept, 2 * bond, -1)
    result: Array = both.reshape(kept, 2, later.shape[3], *earlier.shape[2:]).swapaxes(2, 3)
    return result.reshape(-1, later.shape[3] * earlier.shape[3])


def overlap_with_product(target: Mpo, later: Mpo, earlier: Mpo) -> complex:
    """Tr(U†·A·B)/2ⁿ, without forming or truncating A·B."""
    boundary = np.ones((1, 1, 1), complex)
    for u, a, b in zip(target.tensors, later.tensors, earlier.tensors, strict=True):
        boundary = dagger(u.reshape(-1, u.shape[3])) @ absorb_sites(boundary, a, b)
        boundary = boundary.reshape(-1, a.shape[3], b.shape[3])
    return complex(boundary.item())


def product_cost(sites: int, later: float, earlier: float, width: float) -> tuple[float, float]:
    """Multiply-adds and peak bytes for a product of these bonds, with a sketch of this width."""
    work = width * (later * earlier * (12 * (later + earlier) + 10 * width) + 150 * width**2)
    return sites * work, 16 * width * (later * earlier * (sites + 16) + 8 * width * sites)


def likely_width(bond_dimension: float) -> int:
    """The sketch width that a result of this bond usually needs."""
    return int(1.45 * bond_dimension) + PROBES


def multiply(later: Mpo, earlier: Mpo, tolerance: float, likely_bond: float, budget: Budget) -> Mpo:
    """A·B to within `tolerance`, from a sketch that is widened until the probes are satisfied.

    Where memory or time allow no wider sketch, the result's deviation says what was reached.
    """
    allowed = max((SKETCH_SHARE * tolerance / PROBE_SAFETY) ** 2 / later.sites, 10 * NOISE_WEIGHT)
    bonds = later.bond_dimension, earlier.bond_dimension

    def affordable(width: int) -> bool:
        work, size = product_cost(later.sites, *bonds, width)
        hurried = budget.stopped and work > HURRIED_SECONDS * NOMINAL_RATE
        return width <= 2 * PROBES or (size <= budget.memory and not hurried)

    full_bond = (2 * earlier.tensors[0].shape[2]) ** (later.sites // 2)
    enough = max(min(math.prod(bonds), full_bond) + PROBES, 2 * PROBES)
    width = min(max(likely_width(likely_bond), 2 * PROBES), enough)
    while True:
        while not affordable(width):
            width = max(width * 4 // 5, 2 * PROBES)
        wider = min(width * 3 // 2, enough)
        insist = wider == width or not affordable(wider)
        sketches = list(takewhile(lambda s: affordable(len(s)), _sketches(later, earlier, width)))
        if found := _project(later, earlier, sketches, allowed, insist, affordable):
            tensors, missed = found
            deviation = later.deviation + earlier.deviation + PROBE_SAFETY * math.sqrt(missed)
            return round_canonical(tensors, (1 - SKETCH_SHARE) * tolerance, deviation)
        width = wider


def _sketches(later: Mpo, earlier: Mpo, width: int) -> Iterator[Array]:
    """For each bond, from the last to the first, the sketch of everything to its right."""
    # The seed is fixed because the result does not depend on it beyond the measured deviation.
    random = np.random.default_rng(0)
    boundary = np.ones((1, 1, 1), complex)
    for a, b in zip(mirrored(later.tensors[1:]), mirrored(earlier.tensors[1:]), strict=True):
        opened = absorb_sites(boundary, a, b)
        mixing = random.random((width, len(opened))) - 0.5
        sketch = (mixing @ opened.view(float)).view(complex)
        sketch /= np.linalg.norm(sketch)
        yield sketch
        boundary = sketch.reshape(width, a.shape[3], b.shape[3])


def _project(
    later: Mpo,
    earlier: Mpo,
    sketches: list[Array],
    allowed: float,
    insist: bool,
    affordable: Callable[[int], bool],
) -> tuple[list[Array], float] | None:
    """Left-canonical tensors of A·B and the weight that they miss.

    Returns None if a bond misses more than `allowed`, unless told to `insist`, or if time runs out.
    """
    if len(sketches) < later.sites - 1:
        return None
    width = len(sketches[0])
    boundary = np.ones((1, 1, 1), complex)
    tensors, missed = [], 0.0
    for a, b in zip(later.tensors[:-1], earlier.tensors[:-1], strict=True):
        opened = absorb_sites(boundary, a, b)
        basis, triangle = np.linalg.qr(opened @ sketches.pop().T)
        # misses[r] is the mean weight of the columns from r on, outside the first r of the basis.
        rows = np.zeros(width)
        rows[: len(triangle)] = (abs(triangle) ** 2).sum(axis=1)
        misses = np.cumsum(rows[::-1])[::-1] / np.arange(width, 0, -1) * (width / rows.sum())
        good = np.flatnonzero(misses[: width - PROBES + 1] <= allowed)
        if not (len(good) or insist) or not affordable(width):
            return None
        rank = max(1, good[0]) if len(good) else width - PROBES
        missed += misses[rank]
        tensors.append(basis[:, :rank].reshape(len(boundary), 2, -1, rank))
        boundary = (dagger(basis[:, :rank]) @ opened).reshape(rank, a.shape[3], b.shape[3])
    last = absorb_sites(boundary, later.tensors[-1], earlier.tensors[-1])
    return [*tensors, last.reshape(len(boundary), 2, -1, 1)], missed
