"""The overlap by dense matrices: exponential in the sites, linear in the depth."""

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.matrices import Array, apply_gate, dagger
from tncompile.tensors.mpo import Mpo


class DenseEngine:
    """The oracle for the other engines, and the fastest one for a deep circuit on a few sites."""

    def __init__(self, target: Mpo, wiring: Circuit) -> None:
        self._adjoint = dagger(target.to_dense()) / 2**target.sites
        self._bonds = wiring.bonds.tolist()

    @staticmethod
    def cost(sites: int, bond_dimension: float, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for one call of `environments`."""
        entries = 4.0 ** min(sites, 64)
        return 40 * entries * layers * sites / 2, 16 * 6 * entries

    def _product(self, blocks: Array) -> Array:
        product: Array = self._adjoint
        for bond, block in zip(self._bonds, blocks, strict=True):
            product = apply_gate(block, bond, product)
        return product

    def overlaps(self, blocks: Array) -> Array:
        return np.array([np.trace(self._product(blocks))])

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        # Going back, each block moves from the front of the trace V·U† to its end.
        product = self._product(blocks)
        overlaps, environments = np.array([np.trace(product)]), np.empty_like(blocks)
        for index in reversed(range(len(blocks))):
            bond, block = self._bonds[index], blocks[index]
            product = apply_gate(dagger(block), bond, product)
            legs = product.reshape(2 * (2**bond, 4, len(product) // 2 ** (bond + 2)))
            environments[index] = np.einsum("aibaob->oi", legs)
            product = apply_gate(block.T, bond, product.T).T
        return overlaps, environments[None]
