"""Overlaps of pairs of dense states, for blocks on any two sites.

Blocks are merged into clusters, and each cluster is one GEMM on the state's first legs. On a
chain, the GEMM puts its result last, which brings the next cluster's legs to the front with no
copy. Otherwise one copy moves them there, and they are left where they are.

The kets cross the early clusters while the bras cross the late ones, on two threads. Then they
change places, and each meets what the other has left behind.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.clusters import Layout, Merger, entries, greedy_clusters, row_clusters
from tncompile.tensors.backend import Kernel, backend_for
from tncompile.tensors.machine import side_by_side
from tncompile.tensors.matrices import Array

MERGED_ENTRIES = 2**10  # in a state, from which clusters on four sites pay
MERGED_WORK = 35  # for each of its entries and each block, as multiply-adds that take as long
THREADED_ENTRIES = 2**13  # in all states
TAPE_BYTES = 2**26  # past this, states are undone instead of kept, which needs unitary blocks


class _Reordering(NamedTuple):
    """A permutation of each state's legs, with the legs that stay together merged."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]

    @staticmethod
    def between(old: Sequence[int], new: Sequence[int], sizes: Sequence[int]) -> _Reordering:
        runs: list[list[int]] = []
        for place in map(old.index, new):
            if runs and runs[-1][-1] == place - 1:
                runs[-1].append(place)
            else:
                runs.append([place])
        shape = (math.prod(sizes[old[place]] for place in run) for run in sorted(runs))
        return _Reordering((-1, *shape), (0, *(1 + sorted(runs).index(run) for run in runs)))

    def __call__(self, states: Array) -> Array:
        return states.reshape(self.shape).transpose(self.axes)


class _Step(NamedTuple):
    side: int
    there: _Reordering
    back: _Reordering


class _Plan(NamedTuple):
    layout: Layout
    steps: list[_Step]
    last_order: _Reordering
    rotates: bool


@lru_cache(maxsize=8)
def _plan(wiring: bytes, sites: int, rest: int) -> _Plan:
    """For states with a last leg of size `rest`. A plan that rotates takes it as more states."""
    pairs = np.frombuffer(wiring, int).reshape(-1, 2).tolist()
    width = 4 if 2**sites * rest >= MERGED_ENTRIES else 2
    clusters, rotates = greedy_clusters(pairs, width), False
    if width == 4 and sites >= 8 and all(second == first + 1 for first, second in pairs):
        rows = row_clusters(pairs, sites)
        if rotates := len(rows) < 2 * len(clusters):
            clusters = rows
    sizes, steps = [2] * sites + [1 if rotates else rest], []
    first = order = list(range(sites + 1))
    for own, _ in clusters:
        new = order if rotates else [*own, *(site for site in order if site not in own)]
        moves = _Reordering.between(order, new, sizes), _Reordering.between(new, order, sizes)
        steps.append(_Step(2 ** len(own), *moves))
        order = new
    layout = Layout.of(clusters, pairs, width)
    return _Plan(layout, steps, _Reordering.between(first, order, sizes), rotates)


class VectorEngine:
    """Exponential in the sites, linear in the depth, and exact."""

    def __init__(self, inputs: Array, outputs: Array, wiring: Circuit) -> None:
        """Each row is a state. It may go on past the sites, to others that no block touches."""
        self._count, rest = len(inputs), inputs.shape[1] >> wiring.sites
        # With no blocks, an identity stands in.
        pairs = wiring.pairs if len(wiring.pairs) else np.array([[0, 1]])
        self._plan = plan = _plan(pairs.astype(int).tobytes(), wiring.sites, rest)
        if plan.rotates:
            inputs, outputs = (
                it.reshape(len(it), -1, rest).mT.reshape(len(it) * rest, -1)
                for it in (inputs, outputs)
            )
        backend = backend_for(MERGED_WORK * inputs.size * len(pairs))
        self._backend = backend
        self._matmul, self._merger = backend.matmul, Merger(backend, plan.layout)
        self._kets = backend.put(np.ascontiguousarray(inputs, complex))
        self._bras = backend.put(plan.last_order(outputs.conj()).reshape(inputs.shape))
        middle = len(plan.steps) // 2
        self._early, self._late = range(middle), range(middle, len(plan.steps))
        self._taped = 16 * inputs.size * len(plan.steps) <= TAPE_BYTES
        self._threaded = inputs.size >= THREADED_ENTRIES

    @staticmethod
    def cost(sites: int, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for each pair, in one call of `environments`."""
        size, blocks = 2.0 ** min(sites, 200), max(layers * sites / 2, 1)
        if size < MERGED_ENTRIES:
            return 100 * size * blocks, 16 * size * (blocks + 12)
        tape = min(16 * size * blocks, TAPE_BYTES)
        return MERGED_WORK * size * blocks, tape + 16 * (12 * size + 1000 * blocks)

    def _arranged(self, index: int, kets: Array) -> Array:
        step = self._plan.steps[index]
        return step.there(kets).reshape(len(kets), step.side, -1)

    def _restored(self, index: int, bras: Array) -> Array:
        return self._plan.steps[index].back(bras).reshape(len(bras), -1)

    def _exposed(self, index: int, states: Array) -> Array:
        """States after a step, as (state, its cluster's legs, other legs)."""
        side = self._plan.steps[index].side
        if self._plan.rotates:
            return states.reshape(len(states), -1, side).mT
        return states.reshape(len(states), side, -1)

    def _advance(self, matrix: Array, arranged: Array) -> Array:
        if self._plan.rotates:
            return self._matmul(arranged.mT, matrix.T)
        return self._matmul(matrix, arranged)

    def _inward(
        self, products: Array, taped: bool
    ) -> tuple[list[Array], tuple[Array, list[Array]], tuple[Array, list[Array]]]:
        """Each cluster's matrix, and the kets and the bras at mid-circuit with their tapes."""
        matrices = [
            self._merger.unpadded(products[index], step.side)
            for index, step in enumerate(self._plan.steps)
        ]

        def early() -> tuple[Array, list[Array]]:
            kets, tape = self._kets, []
            for index in self._early:
                kets = self._arranged(index, kets)
                tape += [kets] * taped
                kets = self._advance(matrices[index], kets)
            return kets.reshape(len(kets), -1), tape

        def late() -> tuple[Array, list[Array]]:
            bras, tape = self._bras, []
            for index in reversed(self._late):
                bras = self._exposed(index, bras)
                tape += [bras] * taped
                bras = self._restored(index, self._matmul(matrices[index].T, bras))
            return bras, tape

        return matrices, *side_by_side(early, late, self._threaded)

    def _overlaps(self, kets: Array, bras: Array) -> Array:
        return self._matmul(kets.reshape(self._count, 1, -1), bras.reshape(self._count, -1, 1))

    def _there(self, flat: Array) -> list[Array]:
        _, (kets, _), (bras, _) = self._inward(self._merger.products(flat)[1][-1], False)
        return [self._overlaps(kets, bras)]

    def _there_and_back(self, flat: Array) -> list[Array]:
        factors, products = self._merger.products(flat)
        matrices, (middle_kets, ket_tape), (middle_bras, bra_tape) = self._inward(
            products[-1], self._taped
        )

        def early() -> list[Array]:
            kets, bras, found = middle_kets, middle_bras, []
            for index in reversed(self._early):
                bras, matrix = self._exposed(index, bras), matrices[index]
                if self._taped:
                    before = ket_tape.pop()
                else:
                    before = self._matmul(matrix.conj().T, self._exposed(index, kets))
                    kets = self._restored(index, before)
                found.append(self._matmul(bras, before.mT))
                bras = self._restored(index, self._matmul(matrix.T, bras))
            return found[::-1]

        def late() -> list[Array]:
            kets, bras, found = middle_kets, middle_bras, []
            for index in self._late:
                kets, matrix = self._arranged(index, kets), matrices[index]
                if self._taped:
                    after = bra_tape.pop()
                else:
                    bras = self._advance(matrix.conj(), self._arranged(index, bras))
                    after = self._exposed(index, bras)
                found.append(self._matmul(after, kets.mT))
                kets = self._advance(matrix, kets)
            return found

        first, second = side_by_side(early, late, self._threaded)
        found = self._backend.xp.stack([self._merger.padded(it) for it in first + second])
        found = found.reshape(len(found), self._count, -1, *found.shape[2:]).sum(axis=2)
        derivatives = self._merger.derivatives(factors, products, found.swapaxes(0, 1))
        return [self._overlaps(middle_kets, middle_bras), derivatives]

    def _run(self, kernel: Kernel, blocks: Array) -> list[Array]:
        flat = entries(blocks if len(blocks) else np.eye(4))
        return self._backend.run(kernel, flat)

    def overlaps(self, blocks: Array) -> Array:
        return self._run(self._there, blocks)[0].ravel()

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        overlaps, derivatives = self._run(self._there_and_back, blocks)
        return overlaps.ravel(), derivatives[:, : len(blocks)]
