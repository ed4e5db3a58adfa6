"""The MPO of a chain circuit of any depth."""

import math

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.machine import Budget, side_by_side
from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import IDENTITY_SITE, Mpo, identity_mpo
from tncompile.tensors.product import multiply
from tncompile.tensors.truncation import truncated_svd

SLICE_BOND = 20


class _Evolution:
    """The identity, evolved block by block. Tensors stay right-canonical, and each bond keeps
    its Schmidt values, so that every truncation is measured in the operator's own norm."""

    def __init__(self, sites: int) -> None:
        self.tensors = [IDENTITY_SITE] * sites
        self.values = [np.ones(1)] * sites
        self.deviation = 0.0

    def apply_layer(self, bonds: Array, blocks: Array, tolerance: float) -> None:
        discarded = 0.0
        for bond, block in zip(bonds.tolist(), blocks, strict=True):
            left, right = self.tensors[bond : bond + 2]
            pair = left.reshape(-1, len(right)) @ right.reshape(len(right), -1)
            pair = pair.reshape(len(left), 2, 2, 2, -1).swapaxes(2, 3).reshape(len(left), 4, -1)
            pair = (block @ pair).reshape(len(left), 2, 2, 2, -1).swapaxes(2, 3)
            pair = pair.reshape(4 * len(left), -1)
            weighted = np.repeat(self.values[bond], 4)[:, None] * pair
            split = truncated_svd(weighted, tolerance**2 / len(bonds))
            norm, rank = np.linalg.norm(split.values), len(split.values)
            self.tensors[bond] = (pair @ dagger(split.right) / norm).reshape(-1, 2, 2, rank)
            self.tensors[bond + 1] = split.right.reshape(rank, 2, 2, -1)
            self.values[bond + 1] = split.values / norm
            discarded += split.discarded
        self.deviation += math.sqrt(discarded)

    def mpo(self) -> Mpo:
        return Mpo(tuple(self.tensors), self.deviation)


def time_slices(circuit: Circuit, tolerance: float, bond_limit: float) -> list[Mpo]:
    """MPOs of consecutive runs of layers, each cut off once a bond passes `bond_limit`."""
    slices = [_Evolution(circuit.sites)]
    order = np.argsort(circuit.brick_layers, kind="stable")
    for layer in np.split(order, np.flatnonzero(np.diff(circuit.brick_layers[order])) + 1):
        if max(map(len, slices[-1].values)) > bond_limit:
            slices.append(_Evolution(circuit.sites))
        share = tolerance / max(circuit.layers, 1)
        slices[-1].apply_layer(circuit.bonds[layer], circuit.blocks[layer], share)
    return [evolution.mpo() for evolution in slices]


def circuit_factors(circuit: Circuit, tolerance: float, budget: Budget) -> tuple[Mpo, Mpo]:
    """Two MPOs, the later first, whose product is the circuit to within `tolerance`.

    Block-by-block evolution pays an SVD per block, which is cheap only at small bonds. So the
    circuit is cut into slices of small bond, which are then multiplied in pairs. The last
    product, by far the dearest, is left undone: an overlap does not need it.
    """
    slices = time_slices(circuit, tolerance / 2, SLICE_BOND)

    def product(parts: list[Mpo], share: float) -> Mpo:
        if len(parts) < 2:
            return parts[0] if parts else identity_mpo(circuit.sites)
        half = len(parts) // 2
        later, earlier = product(parts[half:], share / 4), product(parts[:half], share / 4)
        likely = 1.5 * max(later.bond_dimension, earlier.bond_dimension)
        return multiply(later, earlier, share / 2, likely, budget)

    share = (tolerance - sum(part.deviation for part in slices)) / 2
    middle = len(slices) // 2
    return side_by_side(
        lambda: product(slices[middle:], share), lambda: product(slices[:middle], share)
    )
