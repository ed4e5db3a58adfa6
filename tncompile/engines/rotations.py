"""The overlap of a product of Pauli rotations with a target on dense vectors."""

import math
from collections.abc import Sequence

import numpy as np

from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.targets.vector_target import Columns, pauli_action
from tncompile.tensors.matrices import Array


class RotationEngine:
    """For exp(−i·angle·P) of each string of `order` in turn. No gates that route them are run."""

    def __init__(self, columns: Columns, strings: Sequence[PauliString], order: Array) -> None:
        side = len(columns.inputs)
        self._kets, self._bras = (np.ascontiguousarray(it.T) for it in columns[:2])
        places: dict[int, Array] = {}
        actions = []
        for flips, phases in (pauli_action(side.bit_length() - 1, it) for it in strings):
            actions.append((places.setdefault(flips, np.arange(side) ^ flips), -1j * phases))
        self._actions = [actions[it] for it in order]

    @staticmethod
    def cost(sites: int, strings: int) -> tuple[float, float]:
        """Multiply-adds for each rotation in one call of `derivatives`, and bytes in all."""
        return 60.0 * 2**sites + 1e5, 24.0 * 2**sites * strings

    def _forward(self, angles: Array) -> Array:
        kets = self._kets.copy()
        for (places, phases), angle in zip(self._actions, angles.tolist(), strict=True):
            turned = kets.take(places, axis=1)
            turned *= phases
            turned *= math.sin(angle)
            kets *= math.cos(angle)
            kets += turned
        return kets

    def derivatives(self, angles: Array) -> tuple[float, Array]:
        """f and its gradient. Going back, each rotation is undone on both sides."""
        both, count = np.concatenate([self._forward(angles), self._bras]), len(self._bras)
        overlap, slopes = np.vdot(both[count:], both[:count]), np.empty(len(angles), complex)
        for index, angle in reversed(list(enumerate(angles.tolist()))):
            places, phases = self._actions[index]
            turned = both.take(places, axis=1)
            turned *= phases
            slopes[index] = np.vdot(both[count:], turned[:count])
            turned *= math.sin(angle)
            both *= math.cos(angle)
            both -= turned
        return -2 * math.log(max(abs(overlap), 1e-290)), -2 * (slopes / overlap).real
