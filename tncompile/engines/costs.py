"""The costs that a fit minimises, on top of an engine. Near a good fit, each is about the error."""

import math
from typing import Protocol

import numpy as np

from tncompile.engines.layerwise import LayerwiseEngine
from tncompile.engines.protocol import Engine
from tncompile.tensors.matrices import Array
from tncompile.tensors.mps import count_flips, flip_chances

LEAST_OVERLAP = 1e-290
PLAIN_MEAN_SITES = 12
GRADIENT_TOLERANCE = 0.02  # what truncation removes, gates can hardly follow


class Cost(Protocol):
    def value(self, blocks: Array) -> float:
        """f."""

    def derivatives(self, blocks: Array) -> tuple[float, Array]:
        """f, and D such that df = Re Σ D·d(blocks)."""


class GlobalCost:
    """f = −log(mean |T|^2α)/α over the engine's targets, which for one target is −log|T|².

    With α = 1 it has the minima of the mean infidelity. On a long chain the best state would then
    drown the others far from a minimum, so α falls with the length. Near one, α does not matter.
    """

    def __init__(self, engine: Engine, sites: int) -> None:
        self._engine, self._power = engine, min(PLAIN_MEAN_SITES / sites, 1)

    def _weighed(self, overlaps: Array) -> tuple[float, Array]:
        logs = 2 * self._power * np.log(np.maximum(abs(overlaps), LEAST_OVERLAP))
        excess = np.expm1(logs - logs.max())
        value = -(logs.max() + math.log1p(excess.mean())) / self._power
        return float(value), (1 + excess) / (1 + excess).sum()

    def value(self, blocks: Array) -> float:
        return self._weighed(self._engine.overlaps(blocks))[0]

    def derivatives(self, blocks: Array) -> tuple[float, Array]:
        overlaps, environments = self._engine.environments(blocks)
        value, weights = self._weighed(overlaps)
        scales = -2 * weights / np.where(abs(overlaps) > LEAST_OVERLAP, overlaps, np.inf)
        return value, np.tensordot(scales, environments, 1)


class LocalCost:
    """f = the mean number of sites on which V†φ differs from the product state ψ.

    That is n times the local cost of Caro et al., Eq. 10.
    """

    def __init__(self, engine: LayerwiseEngine) -> None:
        self._engine = engine

    def value(self, blocks: Array) -> float:
        engine = self._engine
        flips = [flip_chances(engine.echo(output, blocks), start) for start, output in engine.pairs]
        return float(np.sum(flips) / len(flips))

    def derivatives(self, blocks: Array) -> tuple[float, Array]:
        value, derivatives = 0.0, np.zeros_like(blocks)
        for start, output in self._engine.pairs:
            bras = list(self._engine.undone(output, blocks))
            value += flip_chances(bras[-1], start).sum()
            counted, factor = count_flips(bras[-1], start, GRADIENT_TOLERANCE)
            derivatives += (
                2 * factor * self._engine.between(bras, counted, blocks, GRADIENT_TOLERANCE)
            )
        return value / len(self._engine.pairs), derivatives / len(self._engine.pairs)
