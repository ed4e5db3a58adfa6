"""A CUDA card as a backend. Importing this needs CuPy."""

from collections.abc import Iterator
from contextlib import contextmanager

import cupy
import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.tensors.backend import Backend, split_matmul, using
from tncompile.tensors.matrices import Array


class Card(Backend):
    least_work = 1e7

    def __init__(self) -> None:
        try:
            self.free_bytes = float(cupy.cuda.runtime.memGetInfo()[0])
            cupy.ones((2, 2), complex) @ cupy.ones((2, 2), complex)  # loads the compiler and BLAS
        except (RuntimeError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"device 'cuda' found no card that it can use: {cause}") from None
        super().__init__("cupy")
        self.matmul, self.batch_bytes = split_matmul, self.free_bytes / 100

    def get(self, array: Array) -> Array:
        return np.asarray(cupy.asnumpy(array))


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
