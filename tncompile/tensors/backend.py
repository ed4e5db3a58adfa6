"""Where a job's large arrays live.

Arrays pass between modules as numpy's. A kernel puts them on the backend, works with array methods
and the backend's few functions, never writes into an array, and gets its results back.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from tncompile.tensors.matrices import Array

Kernel = Callable[..., Sequence[Array]]
Fork = Callable[[Callable[[], Any], Callable[[], Any]], tuple[Any, Any]]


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
        self.stack: Callable[[Sequence[Array]], Array] = self.xp.stack

    def put(self, array: Array) -> Array:
        moved: Array = self.xp.asarray(array)
        return moved

    def get(self, array: Array) -> Array:
        return np.asarray(array)

    def run(self, recordings: dict[str, Any], kernel: Kernel, *arrays: Array) -> list[Array]:
        """kernel(*arrays), from host arrays to host arrays.

        A backend may record the kernel's operations, keep them in `recordings` under its name, and
        replay them. So a kernel takes the same shapes each time, never looks at a value, moves
        nothing to or from the host, and multiplies and stacks only with `matmul` and `stack`.
        """
        return [self.get(it) for it in kernel(*map(self.put, arrays))]


HOST = Backend()
_CURRENT = ContextVar("backend", default=HOST)
# While a kernel is being recorded, this takes the place of a second thread.
FORK = ContextVar[Fork | None]("fork", default=None)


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
