"""The L-BFGS search direction."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dtrsv

from tncompile.tensors.matrices import Array


class History:
    """Recent steps s and gradient changes y, with the two-loop recursion in matrix form."""

    def __init__(self, size: int, capacity: int) -> None:
        self._steps, self._changes = np.empty((2, capacity, size))
        self._products = np.zeros((capacity, capacity))  # sᵢ·yⱼ for i ≤ j
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def clear(self) -> None:
        self._count = 0

    def record(self, step: Array, change: Array) -> None:
        """Keep a pair, unless its curvature is not positive."""
        if step @ change <= 0:
            return
        if self._count == len(self._steps):
            self._count -= 1
            self._steps[:-1], self._changes[:-1] = self._steps[1:], self._changes[1:]
            self._products[:-1, :-1] = self._products[1:, 1:]
        last = self._count
        self._count += 1
        self._steps[last], self._changes[last] = step, change
        self._products[: last + 1, last] = self._steps[: last + 1] @ change

    def direction(self, gradient: Array, precondition: Callable[[Array], Array]) -> Array:
        """−H·gradient, where H is `precondition`, scaled to the last pair and corrected by all."""
        if not self._count:
            return -precondition(gradient)
        steps, changes = self._steps[: self._count], self._changes[: self._count]
        products = np.asfortranarray(self._products[: self._count, : self._count])
        first = dtrsv(products, steps @ gradient)
        scale = products[-1, -1] / (changes[-1] @ precondition(changes[-1]))
        guess = scale * precondition(gradient - first @ changes)
        second = dtrsv(products, products.diagonal() * first - changes @ guess, trans=1)
        return np.asarray(-guess - second @ steps)
