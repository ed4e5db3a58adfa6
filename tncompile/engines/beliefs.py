"""The overlap of two tensor networks on one graph, by belief propagation.

On a tree this is the exact sideways sweep. Otherwise it gives the overlap for each site of the
tree that the graph unrolls to, and short loops are put back one by one.

A bra tensor has the legs (bonds…, physical), and a ket tensor (physical, bonds…). A message is a
matrix from a bra's bond to a ket's. Each GEMM takes a leg from one end of a tensor and puts its
result at the other, so nothing is transposed.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from tncompile.tensors.matrices import Array
from tncompile.tensors.pepo import Neighbours

MAX_SWEEPS = 40
BATCH_ENTRIES = 2**15  # so that a batch stays in the cache


class Batch(NamedTuple):
    """Sites that are alike and no neighbours. `arriving[i, j]` numbers the message on leg j."""

    sites: list[int]
    arriving: Array
    bras: Array
    ket_bonds: tuple[int, ...]


def _absorbed(bras: Array, message: Array) -> Array:
    return np.asarray(bras.reshape(len(bras), message.shape[1], -1).mT @ message)


class Beliefs:
    """Keeps its messages, so that kets near the last ones take few sweeps.

    Sites share a batch only if their `kinds` are equal. Message 2e + 1 runs against message 2e.
    """

    def __init__(
        self,
        neighbours: Neighbours,
        bras: Sequence[Array],
        ket_bonds: Sequence[tuple[int, ...]],
        kinds: Sequence[Hashable] | None = None,
    ) -> None:
        self._neighbours, self._number = neighbours, dict[tuple[int, int], int]()
        parities, alike = list[int](), defaultdict(list)
        for site, own in enumerate(neighbours):
            for other in (it for it in own if it > site):
                self._number[other, site] = (number := len(self._number))
                self._number[site, other] = number + 1
            taken = {parities[it] for it in own if it < site}
            parities.append(next(it for it in count() if it not in taken))
            alike[parities[-1], bras[site].shape, ket_bonds[site], kinds and kinds[site]].append(
                site
            )
        self.batches: list[Batch] = []
        for (_, shape, bonds, _), sites in sorted(alike.items(), key=lambda it: it[0][0]):
            size = max(BATCH_ENTRIES // max(math.prod(shape), 4 * math.prod(bonds)), 1)
            for part in (sites[start : start + size] for start in range(0, len(sites), size)):
                numbers = [[self._number[it, site] for it in neighbours[site]] for site in part]
                stack = np.stack([bras[site] for site in part]).conj()
                self.batches.append(Batch(part, np.array(numbers, int), stack, bonds))
        rows = max((size for it in bras for size in it.shape[:-1]), default=1)
        columns = max((size for it in ket_bonds for size in it), default=1)
        self._messages = np.zeros((len(self._number), rows, columns), complex)
        self.forget()

    def forget(self) -> None:
        """Start from the largest Schmidt values, shaken so that no symmetry hides the rest."""
        random = np.random.default_rng(0)
        for batch in self.batches:
            for leg, shape in enumerate(zip(batch.bras.shape[1:], batch.ket_bonds, strict=False)):
                start = random.normal(0, 0.01, (shape[0], 2 * shape[1])).view(complex)
                start[0, 0] = 1
                self._messages[batch.arriving[:, leg], : shape[0], : shape[1]] = start

    def _arriving(self, batch: Batch) -> list[Array]:
        return [
            self._messages[batch.arriving[:, leg], : batch.bras.shape[1 + leg], :size]
            for leg, size in enumerate(batch.ket_bonds)
        ]

    def _update(self, batch: Batch, kets: Array) -> float:
        """Send the batch's messages. Returns how far they moved."""
        arriving, size = self._arriving(batch), len(kets)
        later = [kets]  # with the last 0, 1, … legs absorbed
        for message in arriving[:0:-1]:
            later.append(message @ later[-1].reshape(size, -1, message.shape[2]).mT)
        bras, change = batch.bras, 0.0
        for leg, message in enumerate(arriving):
            rows, columns = message.shape[1:]
            sent = bras.reshape(size, rows, -1) @ later.pop().reshape(size, -1, columns)
            place = batch.arriving[:, leg] ^ 1, slice(rows), slice(columns)
            old, flat = self._messages[place].reshape(size, -1), sent.reshape(size, -1)
            norms = np.sqrt(np.vecdot(flat, flat).real) + 1e-300
            flat *= (np.exp(1j * np.angle(np.vecdot(flat, old))) / norms)[:, None]
            self._messages[place] = sent
            change = max(change, float(abs(flat - old).max()))
            if later:
                bras = _absorbed(bras, message)
        return change

    def settle(self, kets: Sequence[Array], tolerance: float) -> float:
        """Sweep until messages move by less than `tolerance`, and return their last move.

        The overlap is then off by about its square. `kets` has a stack for each batch.
        """
        for _ in range(MAX_SWEEPS):
            if (change := max(map(self._update, self.batches, kets, strict=True))) < tolerance:
                break
        return change

    def _on_edges(self) -> Array:
        return np.asarray((self._messages[::2] * self._messages[1::2]).sum(axis=(1, 2)))

    def log_overlap(self, kets: Sequence[Array]) -> tuple[complex, list[Array]]:
        """log⟨bra|ket⟩, and its derivative by each stack of kets."""
        total, slopes = -np.log(self._on_edges() + 1e-300).sum(), []
        for batch, stack in zip(self.batches, kets, strict=True):
            around = reduce(_absorbed, self._arriving(batch), batch.bras).reshape(len(stack), -1)
            on_sites = (around * stack.reshape(len(stack), -1)).sum(axis=1) + 1e-300
            total += np.log(on_sites).sum()
            slopes.append(around / on_sites[:, None])
        return complex(total), slopes

    def _passage(self, batch: Batch, row: int, ket: Array, before: int, after: int) -> Array:
        """A site's matrix from one neighbour's bonds to another's, over its own overlap."""
        legs = list(map(self._neighbours[batch.sites[row]].index, (before, after)))
        arriving = [it[row] for it in self._arriving(batch)]
        others = [leg for leg in range(len(arriving)) if leg not in legs]
        bra = batch.bras[row].transpose(*others, *legs, -1)[None]
        bra = reduce(_absorbed, (arriving[leg][None] for leg in others), bra)
        ket = ket.transpose(0, *(1 + leg for leg in (*others, *legs)))
        (a, b), (c, d) = (arriving[leg].shape for leg in legs)
        joined = bra.reshape(a * c, -1) @ ket.reshape(-1, b * d)
        matrix = joined.reshape(a, c, b, d).swapaxes(1, 2).reshape(a * b, c * d)
        return np.asarray(matrix / (arriving[legs[0]].ravel() @ matrix @ arriving[legs[1]].ravel()))

    def loop_terms(self, kets: Sequence[Array], loops: Sequence[Sequence[int]]) -> Array:
        """What contracting each loop of sites exactly adds to the log of the overlap."""
        places = {
            site: (batch, row, stack[row])
            for batch, stack in zip(self.batches, kets, strict=True)
            for row, site in enumerate(batch.sites)
        }
        on_edges, terms = self._on_edges(), []
        for loop in loops:
            *first, last = (
                self._passage(*places[site], loop[k - 1], loop[(k + 1) % len(loop)])
                * on_edges[self._number[site, loop[k - 1]] // 2]
                for k, site in enumerate(loop)
            )
            terms.append((reduce(np.matmul, first) * last.T).sum())
        return np.asarray(np.log(np.array(terms, complex) + 1e-300))
