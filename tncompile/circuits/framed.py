"""A slice that is to be repeated, between a frame and its inverse: S†·M·S.

Its k-th power is S†·Mᵏ·S. So the frame is paid for once, and yet it helps at every seam.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tncompile.circuits.ansatz import Ansatz, copying
from tncompile.circuits.blocks import freed
from tncompile.circuits.circuit import Circuit, joined
from tncompile.hamiltonians.chain import repeat_middle
from tncompile.tensors.matrices import Array, dagger, transfer_matrices


@dataclass(frozen=True)
class Framed:
    """`inner` is S and then M, and its first `count` blocks are S. It moves like an `Ansatz`."""

    inner: Ansatz
    count: int

    @classmethod
    def around(cls, circuit: Circuit, layers: int, gate: str, conserving: bool) -> Framed:
        """The same unitary P·Q, with its first layers Q as the frame: M = Q·P spans a seam."""
        circuit = circuit.part(np.argsort(circuit.brick_layers, kind="stable"))
        early, late = (
            circuit.part(it)
            for it in (circuit.brick_layers < layers, circuit.brick_layers >= layers)
        )
        core = joined([late, early])
        inner = Circuit(
            circuit.sites, np.r_[early.pairs, core.pairs], np.r_[early.blocks, core.blocks]
        )
        return cls(freed(inner, gate, conserving), len(early.blocks))

    @property
    def sites(self) -> int:
        return self.inner.sites

    @property
    def rank(self) -> int:
        return self.inner.rank

    @cached_property
    def circuit(self) -> Circuit:
        inner = self.inner.circuit
        undone = inner.part(slice(self.count)).inverse()
        pairs, blocks = np.r_[inner.pairs, undone.pairs], np.r_[inner.blocks, undone.blocks]
        return Circuit(self.sites, pairs, blocks)

    @cached_property
    def _echoes(self) -> Array:
        """The parameters of S, in the order in which S† meets them."""
        return np.flatnonzero(self.inner.owners < self.count)[::-1]

    @property
    def owners(self) -> Array:
        owners = self.inner.owners
        return np.concatenate(
            [owners, len(self.inner.pairs) + self.count - 1 - owners[self._echoes]]
        )

    @cached_property
    def generators(self) -> Array:
        """If ∂G = −iA·G, then ∂G† = −i(−G†·A·G)·G†."""
        own, frame = self.inner.generators, self.inner.circuit.blocks[: self.count]
        transfers = transfer_matrices(dagger(frame))[self.inner.owners[self._echoes]]
        return np.concatenate([own, -(transfers @ own[self._echoes, :, None])[..., 0]])

    @cached_property
    def sharing(self) -> Any:
        both = copying(np.r_[np.arange(len(self.inner.owners)), self._echoes])
        return both if self.inner.ties is None else both @ self.inner.sharing

    def stretched(self, sites: int, period: int, tied: bool = False) -> Framed:
        copies = np.bincount(repeat_middle(self.sites, sites, period))
        count = int(copies[self.inner.pairs[: self.count, 0]].sum())
        return Framed(self.inner.stretched(sites, period, tied), count)

    def moved(self, step: Array) -> Framed:
        return replace(self, inner=self.inner.moved(step))

    def parts(self) -> tuple[Circuit, Circuit]:
        """S and M."""
        inner = self.inner.circuit
        return inner.part(slice(self.count)), inner.part(slice(self.count, None))
