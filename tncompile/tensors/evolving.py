"""An operator or a state that is evolved block by block."""

import math

import numpy as np

from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.truncation import truncated_svd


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

    def apply_layer(self, bonds: Array, blocks: Array, tolerance: float) -> None:
        discarded, inputs = 0.0, self.tensors[0].shape[2]
        for bond, block in zip(bonds.tolist(), blocks, strict=True):
            left, right = self.tensors[bond : bond + 2]
            pair = left.reshape(-1, len(right)) @ right.reshape(len(right), -1)
            pair = pair.reshape(len(left), 2, inputs, 2, -1).swapaxes(2, 3)
            pair = block @ pair.reshape(len(left), 4, -1)
            pair = pair.reshape(len(left), 2, 2, inputs, -1).swapaxes(2, 3)
            pair = pair.reshape(2 * inputs * len(left), -1)
            weighted = np.repeat(self.values[bond], 2 * inputs)[:, None] * pair
            split = truncated_svd(weighted, tolerance**2 / len(bonds))
            norm, rank = np.linalg.norm(split.values), len(split.values)
            self.tensors[bond] = (pair @ dagger(split.right) / norm).reshape(-1, 2, inputs, rank)
            self.tensors[bond + 1] = split.right.reshape(rank, 2, inputs, -1)
            self.values[bond + 1] = split.values / norm
            discarded += split.discarded
        self.deviation += math.sqrt(discarded)

    def mpo(self) -> Mpo:
        return Mpo(tuple(self.tensors), self.deviation)
