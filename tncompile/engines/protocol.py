"""What every engine offers."""

from collections.abc import Callable, Sequence
from typing import Protocol
from weakref import WeakValueDictionary

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.backend import current_backend
from tncompile.tensors.matrices import Array
from tncompile.tensors.mpo import Mpo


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


class _Shared(Batches):
    def __init__(self, engine: Engine, target: Mpo) -> None:
        super().__init__([engine])
        self._target = target  # so that no other target takes its id


_IN_USE = WeakValueDictionary[object, _Shared]()


def shared_engine(build: Callable[[Mpo, Circuit], Engine], target: Mpo, wiring: Circuit) -> Engine:
    """One engine for all fits of this target and wiring, such as the entrants of a race.

    On a card they then replay one recording, which takes as long to make as many iterations.
    """
    key = build, id(target), wiring.pairs.tobytes(), current_backend()
    if (engine := _IN_USE.get(key)) is None:
        engine = _IN_USE[key] = _Shared(build(target, wiring), target)
    return engine
