"""What every engine offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tncompile.tensors.matrices import Array


class Engine(Protocol):
    """Contracts overlaps T for a batch of targets and one wiring of blocks, planned once.

    An operator U is a batch of one, with T = Tr(U†V)/2ⁿ. A pair of states has T = ⟨φ|V|ψ⟩.
    `blocks` lists the 4×4 matrices of V in the order of the circuit that was planned for.
    """

    def overlaps(self, blocks: Array) -> Array:
        """T for each target."""

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        """T and ∂T/∂blocks, for each target. T is linear in each block.

        An engine for blocks of limited rank gives the part of ∂T/∂blocks that keeps the rank.
        """


class Batches:
    """Several engines as one, with their targets in a row."""

    def __init__(self, engines: Sequence[Engine]) -> None:
        self._engines = engines

    def overlaps(self, blocks: Array) -> Array:
        return np.concatenate([engine.overlaps(blocks) for engine in self._engines])

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        parts = zip(*(engine.environments(blocks) for engine in self._engines), strict=True)
        overlaps, environments = map(np.concatenate, parts)
        return overlaps, environments
