"""Circuits from which a fit can start. The start picks the basin in which the fit ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, product

import numpy as np

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import BlockShape
from tncompile.circuits.formulas import EVEN_FIRST, ODD_FIRST, SCHEMES, STRANG, Splitting, Stages
from tncompile.circuits.network import Network, System
from tncompile.circuits.network_starts import BlindRecipe, SweepRecipe, network_recipes
from tncompile.circuits.trotter import TrotterShape
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.matrices import Array

Shape = BlockShape | TrotterShape

# Spreads of the random layer weights, beside the largest. Good basins lie near Strang's weights
# for some models and far from them for others.
WEIGHT_SPREADS = (0.75, 1.5, 1.5, 2.4)


@dataclass(frozen=True)
class ChainRecipe:
    """A start from a product formula. One that wins on a short chain can be laid on a long one."""

    shape: Shape
    splitting: Splitting
    stages: Stages
    scheme: str

    @property
    def family(self) -> tuple[object, ...]:
        """Of the recipes that share this, only the best is raced."""
        return self.scheme, self.splitting.by_bonds, self.splitting.first_parity

    def ansatz(self, chain: System) -> Ansatz:
        assert isinstance(chain, Chain)
        return self.shape.from_formula(chain, self.splitting, self.stages)

    def variations(self, random: np.random.Generator) -> Iterator[ChainRecipe]:
        """Recipes of this shape with random weights, which still add up to the whole time."""
        shape, splitting, stages = self.shape, self.splitting, self.stages
        if shape.kind == 3 or splitting.by_bonds:
            splitting = (EVEN_FIRST, ODD_FIRST)[splitting.first_parity]
            stages = _strang_like(shape.layers)
        groups, weights = map(np.array, zip(*stages, strict=True))
        for spread in cycle(WEIGHT_SPREADS):
            noise = random.normal(0, spread * abs(weights).max(), len(weights))
            yield ChainRecipe(shape, splitting, _normalised(groups, weights + noise), "random")


Recipe = ChainRecipe | SweepRecipe | BlindRecipe


def _normalised(groups: Array, weights: Array) -> Stages:
    """Stages whose weights add up to one in each group."""
    excess = (np.bincount(groups, weights) - 1) / np.bincount(groups)
    return tuple(zip(groups.tolist(), (weights - excess[groups]).tolist(), strict=True))


def _strang_like(layers: int) -> Stages:
    """Strang's weights on even and odd bonds, for an even number of layers too."""
    weights = np.full(layers, 2 / (layers - 1))
    weights[[0, -1]] /= 2
    return _normalised(np.arange(layers) % 2, weights)


def formula_recipes(chain: System, shape: Shape) -> Sequence[Recipe]:
    """Each scheme and splitting, with as many steps as fit, unless that leaves much unused."""
    if isinstance(chain, Network):
        assert isinstance(shape, BlockShape)
        return network_recipes(chain, shape)
    found = []
    for splitting, parity, scheme in product(shape.splittings(chain), (0, 1), SCHEMES):
        if not splitting.by_bonds:
            splitting = replace(splitting, parity=parity)
        elif scheme is STRANG:
            found.append(ChainRecipe(shape, splitting, _strang_like(shape.layers), scheme.name))
            continue
        groups = len(splitting.parts)
        one, two = (shape.formula_layers(splitting, scheme.stages(groups, k)) for k in (1, 2))
        stages = scheme.stages(groups, max(1 + (shape.layers - one) // max(two - one, 1), 1))
        spare = 2 if scheme.order > 2 else max(two - one - 1, 0) if scheme is STRANG else 0
        if 0 <= shape.layers - shape.formula_layers(splitting, stages) <= spare:
            found.append(ChainRecipe(shape, splitting, stages, scheme.name))
    return list(dict.fromkeys(found))
