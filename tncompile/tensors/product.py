"""Products of MPOs, compressed as they are formed.

A·B has bond χ², far above what it needs. One sweep contracts it with a random MPO. A second
sweep reads an orthonormal basis for each bond off that sketch, with one thin QR per site. The
columns of the sketch that the basis does not use are held-out probes: they measure what it misses.
"""

import math
import operator
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import takewhile

import numpy as np

from tncompile.tensors.backend import Backend, backend_for
from tncompile.tensors.machine import NOMINAL_RATE, Budget, in_halves
from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import Mpo, mirrored, round_canonical
from tncompile.tensors.truncation import NOISE_WEIGHT, qr

PROBES = 8
SKETCH_SHARE = 0.3  # of the tolerance; the final rounding gets the rest
# A held-out mean over few probes scatters. This factor on the amplitude covers a sample that
# shows under half of the true weight.
PROBE_SAFETY = 1.5
LARGE_WORK = 2e8  # multiply-adds a site, from which single precision and a pilot pay
THREADED_WORK = 3e7
SINGLE_ROUNDING = 1e-6  # a site's share of the deviation, in single precision
PILOT_SITES = 16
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


def _opened(boundary: Array, later: Array, earlier: Array) -> list[Array]:
    """`absorb_sites` as blocks of rows: two, from two threads, for much work on the host."""
    if (
        boundary.size * (later.size + earlier.size) < THREADED_WORK * len(later)
        or len(boundary) < 2
        or not isinstance(boundary, np.ndarray)
    ):
        return [absorb_sites(boundary, later, earlier)]
    return in_halves(lambda half: absorb_sites(half, later, earlier), np.array_split(boundary, 2))


def _each(function: Callable[[int], Array], count: int) -> list[Array]:
    return in_halves(function, range(count)) if count > 1 else [function(0)]


def _from_left(matrix: Array, blocks: list[Array]) -> Array:
    """The matrix times the stacked blocks."""
    columns = matrix[:, : len(blocks[0])], matrix[:, len(blocks[0]) :]
    return reduce(operator.add, _each(lambda it: columns[it] @ blocks[it], len(blocks)))


def _from_right(backend: Backend, blocks: list[Array], matrix: Array) -> Array:
    """The stacked blocks times the matrix, on the host."""
    return np.concatenate(_each(lambda it: backend.get(blocks[it] @ matrix), len(blocks)))


def overlap_with_product(target: Mpo, later: Mpo, earlier: Mpo) -> complex:
    """Tr(U†·A·B)/2ⁿ, without forming or truncating A·B."""
    bonds = later.bond_dimension, earlier.bond_dimension, target.bond_dimension
    put = backend_for(product_cost(1, *bonds)[0] / 4).put
    boundary = put(np.ones((1, 1, 1), complex))
    for u, a, b in zip(target.tensors, later.tensors, earlier.tensors, strict=True):
        opened = _opened(boundary, put(a), put(b))
        boundary = _from_left(dagger(put(u).reshape(-1, u.shape[3])), opened)
        boundary = boundary.reshape(-1, a.shape[3], b.shape[3])
    return complex(boundary.item())


def product_cost(sites: int, later: float, earlier: float, width: float) -> tuple[float, float]:
    """Multiply-adds and peak bytes for a product of these bonds, with a sketch of this width."""
    work = width * (later * earlier * (12 * (later + earlier) + 10 * width) + 150 * width**2)
    return sites * work, 16 * width * (later * earlier * (sites + 16) + 8 * width * sites)


def likely_width(bond_dimension: float) -> int:
    """The sketch width that a result of this bond usually needs."""
    return int(1.45 * bond_dimension) + PROBES


def _stretch(mpo: Mpo, start: int) -> Mpo:
    """A few sites, with the rest of the chain held in its leading Schmidt vectors."""
    first, *middle, last = mpo.tensors[start : start + PILOT_SITES]
    return Mpo((first[:1], *middle, last[..., :1]))


def _sketched(
    later: Mpo, earlier: Mpo, allowed: float, width: int, affordable: Callable[[int], bool]
) -> tuple[list[Array], float]:
    """`_project`, from a sketch that is widened until the probes are satisfied."""
    full_bond = (2 * earlier.tensors[0].shape[2]) ** (later.sites // 2)
    enough = max(min(later.bond_dimension * earlier.bond_dimension, full_bond) + PROBES, 2 * PROBES)
    width = min(max(width, 2 * PROBES), enough)
    backend = backend_for(product_cost(1, later.bond_dimension, earlier.bond_dimension, width)[0])
    later, earlier = (Mpo(tuple(map(backend.put, it.tensors))) for it in (later, earlier))
    while True:
        while not affordable(width):
            width = max(width * 4 // 5, 2 * PROBES)
        wider = min(width * 3 // 2, enough)
        insist = wider == width or not affordable(wider)
        sketches = list(
            takewhile(lambda s: affordable(len(s)), _sketches(backend, later, earlier, width))
        )
        if found := _project(backend, later, earlier, sketches, allowed, insist, affordable):
            return found
        width = wider


def multiply(later: Mpo, earlier: Mpo, tolerance: float, likely_bond: float, budget: Budget) -> Mpo:
    """A·B to within `tolerance`.

    Where memory or time allow no wider sketch, the result's deviation says what was reached.
    """
    sites, width = later.sites, likely_width(likely_bond)
    allowed = max((SKETCH_SHARE * tolerance / PROBE_SAFETY) ** 2 / sites, 10 * NOISE_WEIGHT)
    bonds, deviation = (
        (later.bond_dimension, earlier.bond_dimension),
        later.deviation + earlier.deviation,
    )

    def affordable(width: int) -> bool:
        work, size = product_cost(sites, *bonds, width)
        hurried = budget.stopped and work > HURRIED_SECONDS * NOMINAL_RATE
        return width <= 2 * PROBES or (size <= budget.memory and not hurried)

    large = product_cost(1, *bonds, width)[0] > LARGE_WORK
    if large and allowed > (3 * SINGLE_ROUNDING) ** 2:
        later, earlier = (
            Mpo(tuple(t.astype(np.complex64) for t in it.tensors)) for it in (later, earlier)
        )
        deviation += SINGLE_ROUNDING * math.sqrt(sites)
    # A sketch that proves too narrow is wasted, so a large product tries a stretch first.
    if large and sites >= 2 * PILOT_SITES:
        start = int(
            np.argmax(
                np.convolve([len(it) for it in earlier.tensors], np.ones(PILOT_SITES), "valid")
            )
        )
        pilot, _ = _sketched(
            _stretch(later, start), _stretch(earlier, start), allowed, width, affordable
        )
        width = int(1.15 * max(map(len, pilot))) + 2 * PROBES
    tensors, missed = _sketched(later, earlier, allowed, width, affordable)
    deviation += PROBE_SAFETY * math.sqrt(missed)
    return round_canonical(tensors, (1 - SKETCH_SHARE) * tolerance, deviation)


def _sketches(backend: Backend, later: Mpo, earlier: Mpo, width: int) -> Iterator[Array]:
    """For each bond, from the last to the first, the sketch of everything to its right."""
    # The seed is fixed because the result does not depend on it beyond the measured deviation.
    random = np.random.default_rng(0)
    boundary = backend.put(np.ones((1, 1, 1), later.tensors[0].dtype))
    for a, b in zip(mirrored(later.tensors[1:]), mirrored(earlier.tensors[1:]), strict=True):
        opened, real = _opened(boundary, a, b), boundary.real.dtype
        mixing = backend.put((random.random((width, sum(map(len, opened)))) - 0.5).astype(real))
        sketch = _from_left(mixing, [it.view(real) for it in opened]).view(boundary.dtype)
        sketch /= backend.xp.linalg.norm(sketch)
        yield sketch
        boundary = sketch.reshape(width, a.shape[3], b.shape[3])


def _project(
    backend: Backend,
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
    boundary = backend.put(np.ones((1, 1, 1), sketches[0].dtype))
    tensors, missed = [], 0.0
    for a, b in zip(later.tensors[:-1], earlier.tensors[:-1], strict=True):
        opened = _opened(boundary, a, b)
        basis, triangle = qr(_from_right(backend, opened, sketches.pop().T).astype(complex))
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
        kept = backend.put(dagger(basis[:, :rank]).astype(boundary.dtype))
        boundary = _from_left(kept, opened).reshape(rank, a.shape[3], b.shape[3])
    last = backend.get(absorb_sites(boundary, later.tensors[-1], earlier.tensors[-1]))
    return [*tensors, last.reshape(len(boundary), 2, -1, 1).astype(complex)], missed
