"""Overlaps of pairs of dense states, for blocks on any two sites."""

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.matrices import Array, pair_back, pair_first


class VectorEngine:
    """Exponential in the sites, linear in the depth, and exact."""

    def __init__(self, inputs: Array, outputs: Array, wiring: Circuit) -> None:
        """Each row is a state. It may go on past the sites, to others that no block touches."""
        self._kets, self._bras = inputs, outputs.conj()
        self._pairs = wiring.pairs.tolist()

    @staticmethod
    def cost(sites: int, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for each pair, in one call of `environments`."""
        entries = 2.0 ** min(sites, 200) * max(layers * sites / 2, 1)
        return 100 * entries, 16 * entries

    def _forward(self, blocks: Array, tape: list[Array] | None = None) -> Array:
        kets = self._kets
        for pair, block in zip(self._pairs, blocks, strict=True):
            kets = pair_first(kets, pair)
            if tape is not None:
                tape.append(kets)
            kets = pair_back(block @ kets, pair)
        return np.asarray((self._bras * kets).sum(axis=1))

    def overlaps(self, blocks: Array) -> Array:
        return self._forward(blocks)

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        overlaps = self._forward(blocks, tape := list[Array]())
        bras, environments = self._bras, np.empty((len(overlaps), *blocks.shape), complex)
        for index, pair in reversed(list(enumerate(self._pairs))):
            bras = pair_first(bras, pair)
            environments[:, index] = bras @ tape.pop().mT
            bras = pair_back(blocks[index].T @ bras, pair)
        return overlaps, environments
