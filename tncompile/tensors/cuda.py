"""A CUDA card as a backend. Importing this needs CuPy.

A gradient is thousands of operations of a few microseconds each, far less than Python takes to
launch one. So each kernel is recorded once as a CUDA graph, and replayed with one launch.
"""

import gc
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import cupy
import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.tensors.backend import FORK, Backend, Kernel, using
from tncompile.tensors.cuda_matmul import matmul
from tncompile.tensors.matrices import Array


class _Workspace:
    """Scratch memory that recordings share, since they are replayed one at a time.

    A graph holds bare addresses, so no block goes back to the driver while one is alive.
    """

    def __init__(self) -> None:
        blocks = []

        def allocate(size: int) -> Any:
            try:
                blocks.append(cupy.cuda.Memory(size))
            except cupy.cuda.runtime.CUDARuntimeError as error:
                raise cupy.cuda.memory.OutOfMemoryError(size, 0) from error
            return cupy.cuda.MemoryPointer(blocks[-1], 0)

        self.pool = cupy.cuda.MemoryPool(allocate)
        self.main, self._side = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))

    def fork(self, first: Callable[[], Any], second: Callable[[], Any]) -> tuple[Any, Any]:
        """Record two jobs as parallel branches."""
        self._side.wait_event(self.main.record())
        try:
            with self._side:
                found = second()
            return first(), found
        finally:
            self.main.wait_event(self._side.record())


class _Recording:
    def __init__(self, workspace: _Workspace, kernel: Kernel, arrays: Sequence[Array]) -> None:
        self._workspace = workspace
        self._inputs = [cupy.empty(it.shape, complex) for it in arrays]
        with ExitStack() as stack:
            # Collecting another recording would wait for the card, which ends the capture.
            if gc.isenabled():
                gc.disable()
                stack.callback(gc.enable)
            stack.callback(FORK.reset, FORK.set(workspace.fork))
            stack.enter_context(cupy.cuda.using_allocator(workspace.pool.malloc))
            stack.enter_context(workspace.main).begin_capture()
            try:
                self._outputs = [cupy.ascontiguousarray(it) for it in kernel(*self._inputs)]
            except BaseException:
                with suppress(RuntimeError):
                    workspace.main.end_capture()
                raise
            self._graph = workspace.main.end_capture()

    def replay(self, arrays: Sequence[Array]) -> list[Array]:
        for place, array in zip(self._inputs, arrays, strict=True):
            place.set(np.ascontiguousarray(array, complex))
        self._graph.launch()
        return [it.get() for it in self._outputs]


def _stack(arrays: Sequence[Array]) -> Any:
    """CuPy's own sends a table from the host, which cannot be recorded."""
    result = cupy.empty((len(arrays), *arrays[0].shape), complex)
    for index, array in enumerate(arrays):
        result[index] = array
    return result


class Card(Backend):
    least_work = 1e7

    def __init__(self) -> None:
        try:
            self.free_bytes = float(cupy.cuda.runtime.memGetInfo()[0])
            one = cupy.ones((2, 2), complex)
            matmul(one, one @ one)  # loads the toolkit's compiler and BLAS
        except (RuntimeError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"device 'cuda' found no card that it can use: {cause}") from None
        super().__init__("cupy")
        self.matmul, self.stack = matmul, _stack
        self.batch_bytes = self.free_bytes / 100
        self._turn = threading.Lock()
        self._workspace: Callable[[], _Workspace | None] = lambda: None

    def get(self, array: Array) -> Array:
        return np.asarray(cupy.asnumpy(array))

    def run(self, recordings: dict[str, Any], kernel: Kernel, *arrays: Array) -> list[Array]:
        with self._turn:
            if kernel.__name__ not in recordings:
                workspace = self._workspace() or _Workspace()
                self._workspace = weakref.ref(workspace)
                cupy.get_default_memory_pool().free_all_blocks()
                recordings[kernel.__name__] = _Recording(workspace, kernel, arrays)
            recording: _Recording = recordings[kernel.__name__]
            return recording.replay(arrays)


@contextmanager
def own_card() -> Iterator[Card]:
    """Run a job on the current card, and give its memory back afterwards."""
    card = Card()
    try:
        with using(card):
            yield card
    except cupy.cuda.memory.OutOfMemoryError:
        raise TooLargeError(
            f"the card ran out of memory, of which {card.free_bytes / 2**30:.1f} GiB were free; "
            "allow a larger error or a lower depth, or use device 'cpu'"
        ) from None
    finally:
        cupy.get_default_memory_pool().free_all_blocks()
