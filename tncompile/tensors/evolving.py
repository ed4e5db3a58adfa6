"""An operator or a state that is evolved block by block."""

import math
from collections.abc import Sequence

import numpy as np

from tncompile.tensors.machine import in_halves
from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.truncation import leading_rows, truncated_svd

THREADED_BOND = 20


def layer_share(unspent: float, layers_left: int) -> float:
    """What the next layer may truncate, of a tolerance that the layers to come must share.

    Early truncations are cheap to keep tight, so they leave most to the last ones.
    """
    return float(unspent / layers_left**1.3)


class Evolving:
    """Tensors stay right-canonical, and each bond keeps its Schmidt values, so that every
    truncation is measured in the whole's own norm.

    `start` is a product, or comes from `compress`.
    """

    def __init__(self, start: Mpo) -> None:
        self.tensors, self.deviation = list(start.tensors), start.deviation
        self.values = [np.ones(1)]
        for tensor in self.tensors[:-1]:
            self.values.append(np.sqrt(self.values[-1] ** 2 @ (abs(tensor) ** 2).sum(axis=(1, 2))))

    def _apply_block(self, bond: int, block: Array, max_discarded: float) -> float:
        left, right = self.tensors[bond : bond + 2]
        inputs = left.shape[2]
        pair = left.reshape(-1, len(right)) @ right.reshape(len(right), -1)
        pair = pair.reshape(len(left), 2, inputs, 2, -1).swapaxes(2, 3)
        pair = block @ pair.reshape(len(left), 4, -1)
        pair = pair.reshape(len(left), 2, 2, inputs, -1).swapaxes(2, 3)
        pair = pair.reshape(2 * inputs * len(left), -1)
        weighted = np.repeat(self.values[bond], 2 * inputs)[:, None] * pair
        values, rows, discarded = leading_rows(weighted, max_discarded)
        norm, rank = np.linalg.norm(values), len(values)
        self.tensors[bond] = (pair @ dagger(rows) / norm).reshape(-1, 2, inputs, rank)
        self.tensors[bond + 1] = rows.reshape(rank, 2, inputs, -1)
        self.values[bond + 1] = values / norm
        return discarded

    def apply_layer(self, bonds: Array, blocks: Array, tolerance: float) -> None:
        def apply(index: int) -> float:
            return self._apply_block(int(bonds[index]), blocks[index], tolerance**2 / len(bonds))

        large = self.bond_dimension * self.tensors[0].shape[2] >= THREADED_BOND
        numbers = range(len(bonds))
        self.deviation += math.sqrt(
            sum(in_halves(apply, numbers) if large else map(apply, numbers))
        )

    def apply_operators(self, operators: Sequence[tuple[int, Mpo]], tolerance: float) -> None:
        """Unitaries on stretches that do not overlap, each by its first site and to `tolerance`."""
        squares = 0.0
        for low, operator in operators:
            products, weights = [], [np.diag(self.values[low])]
            for site, gate in enumerate(operator.tensors, low):
                both = np.tensordot(math.sqrt(2) * gate, self.tensors[site], (2, 1))
                both = both.transpose(0, 3, 1, 4, 2, 5)
                products.append(both.reshape(len(gate) * both.shape[1], *both.shape[2:4], -1))
            for tensor in products[:-1]:
                weighted = np.tensordot(weights[-1], tensor, 1).reshape(-1, tensor.shape[3])
                weights.append(np.asarray(np.linalg.qr(weighted, mode="r")))
            discarded = 0.0
            for site in range(low + operator.sites - 1, low, -1):
                tensor = products.pop()
                flat = tensor.reshape(len(tensor), -1)
                split = truncated_svd(weights.pop() @ flat, tolerance**2 / (operator.sites - 1))
                norm = np.linalg.norm(split.values)
                self.tensors[site] = split.right.reshape(-1, *tensor.shape[1:])
                self.values[site] = split.values / norm
                products[-1] = products[-1] @ (flat @ dagger(split.right) / norm)
                discarded += split.discarded
            self.tensors[low] = products[0]
            squares += (math.sqrt(discarded) + operator.deviation) ** 2
        self.deviation += math.sqrt(squares)

    @property
    def bond_dimension(self) -> int:
        return max(map(len, self.values))

    def mpo(self) -> Mpo:
        return Mpo(tuple(self.tensors), self.deviation)
