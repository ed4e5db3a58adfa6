"""Where a job's large arrays live.

Arrays pass between modules as numpy's. A kernel puts them on the backend, works with array methods
and the backend's few functions, never writes into an array, and gets its results back.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from tncompile.tensors.matrices import Array

MOST_PARTS, SMALL_RESULT = 128, 1024

Kernel = Callable[..., Sequence[Array]]


class Backend:
    """The host, or the array library that autoray knows by this name."""

    batch_bytes = 4e6  # for one cell of a batch of states, so that it stays in the cache
    least_work = 0.0  # multiply-adds, below which the host is done sooner

    def __init__(self, library: str = "numpy") -> None:
        self.xp: Any = np
        if library != "numpy":
            import autoray

            self.xp = autoray.get_namespace(library)
        self.matmul: Callable[[Array, Array], Array] = self.xp.matmul

    def put(self, array: Array) -> Array:
        moved: Array = self.xp.asarray(array)
        return moved

    def get(self, array: Array) -> Array:
        return np.asarray(array)

    def run(self, kernel: Kernel, *arrays: Array) -> list[Array]:
        """kernel(*arrays), from host arrays to host arrays."""
        return [self.get(it) for it in kernel(*map(self.put, arrays))]


def split_matmul(first: Array, second: Array) -> Array:
    """first @ second. A long sum with a small result would keep one unit of a card busy, so it is
    cut into a batch of short ones."""
    (rows, length), columns = first.shape[-2:], second.shape[-1]
    parts = math.gcd(length, MOST_PARTS)
    if rows * columns > SMALL_RESULT or length < 16 * MOST_PARTS or parts < 4:
        whole: Array = first @ second
        return whole
    lefts = first.reshape(*first.shape[:-1], parts, -1).swapaxes(-3, -2)
    total: Array = (lefts @ second.reshape(*second.shape[:-2], parts, -1, columns)).sum(axis=-3)
    return total


HOST = Backend()
_CURRENT = ContextVar("backend", default=HOST)


def current_backend() -> Backend:
    return _CURRENT.get()


def backend_for(work: float) -> Backend:
    """The job's backend, or the host for a task of too few multiply-adds to be worth moving."""
    backend = _CURRENT.get()
    return backend if work >= backend.least_work else HOST


@contextmanager
def using(backend: Backend) -> Iterator[None]:
    token = _CURRENT.set(backend)
    try:
        yield
    finally:
        _CURRENT.reset(token)
