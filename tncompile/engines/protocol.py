"""What every engine offers."""

from typing import Protocol

from tncompile.tensors.matrices import Array


class Engine(Protocol):
    """Contracts T = Tr(U†V)/2ⁿ for one target U and one wiring of blocks, planned once.

    `blocks` lists the 4×4 matrices of V in the order of the circuit that was planned for.
    """

    def overlap(self, blocks: Array) -> complex:
        """T."""

    def environments(self, blocks: Array) -> tuple[complex, Array]:
        """T, and ∂T/∂blocks. T is linear in each block, so T = Σ environments[i]·blocks[i].

        An engine for blocks of limited rank gives the part of ∂T/∂blocks that keeps the rank.
        """
