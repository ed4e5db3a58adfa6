"""What a job may use of the machine: threads, a card, memory and time."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from tncompile.errors import InputError
from tncompile.tensors.address_space import address_space_left, make_room
from tncompile.tensors.backend import HOST, using

# Complex multiply-adds a second on one core. It turns counted work into nominal seconds, so that
# effort is shared out without reading a clock and a seed always gives the same circuit.
NOMINAL_RATE = 7e9
CARD_SHARE = 0.5  # of a card's free memory that a plan may take; pools and batches need the rest


def side_by_side[First, Second](
    first: Callable[[], First], second: Callable[[], Second], threaded: bool = True
) -> tuple[First, Second]:
    """Run two independent jobs, on two threads if asked. The results are the same either way."""
    if not threaded:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(copy_context().run, second)
        return first(), pending.result()


def in_halves[First, Second](
    function: Callable[[First], Second], items: Sequence[First]
) -> list[Second]:
    """The function of each item, from two threads."""
    half = len(items) // 2
    first, second = side_by_side(
        lambda: list(map(function, items[:half])), lambda: list(map(function, items[half:]))
    )
    return first + second


def available_memory() -> float:
    """The bytes that this process can still take, under its own and its container's limits."""
    limits = [psutil.virtual_memory().available, address_space_left()]
    with suppress(OSError, ValueError):
        container = int(Path("/sys/fs/cgroup/memory.max").read_text())
        limits.append(container - psutil.Process().memory_info().rss)
    return float(min(limits))


@dataclass
class Budget:
    """One job's memory and clock. Long loops poll `stopped`, and wind up once it is set."""

    max_seconds: float = math.inf
    memory: float = field(default_factory=lambda: 0.7 * available_memory())
    interrupted: bool = False
    began: float = field(default_factory=time.perf_counter)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.began

    @property
    def stopped(self) -> str | None:
        """Why the job must wind up, if it must."""
        if self.interrupted:
            return "interrupted"
        return "time limit" if self.seconds >= self.max_seconds else None


def _enter_card(stack: ExitStack) -> float:
    """Move the job to the card, and return the bytes that are free there."""
    try:
        from tncompile.tensors.cuda import own_card
    except ImportError as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"device 'cuda' needs CuPy ({cause}): install it with pip install \".[cuda]\""
        ) from None
    return stack.enter_context(own_card()).free_bytes


@contextmanager
def own_machine(
    max_seconds: float | None = None, catch_interrupt: bool = False, device: str | None = None
) -> Iterator[Budget]:
    """Run a job with BLAS on one thread: numpy's and scipy's pools would fight over the cores.

    With `catch_interrupt`, the first Ctrl-C only sets the budget's flag. A second one raises.
    With no `device`, a job inside another stays on that one's.
    """
    make_room()
    budget = Budget(math.inf if max_seconds is None else max_seconds)

    def note_interrupt(*_: object) -> None:
        budget.interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    # Freeing one large block makes glibc keep later ones on its heap. Otherwise every boundary
    # is mapped and faulted in afresh, which takes a fifth of a fit's time.
    np.empty(30 * 2**20, np.uint8)
    with ExitStack() as stack:
        if device == "cuda":
            budget.memory = min(budget.memory, CARD_SHARE * _enter_card(stack))
        elif device == "cpu":
            stack.enter_context(using(HOST))
        elif device is not None:
            raise InputError(f"device must be 'cpu' or 'cuda', not {device!r}")
        stack.enter_context(threadpool_limits(1))
        if catch_interrupt and threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGINT, note_interrupt)
            stack.callback(signal.signal, signal.SIGINT, previous or signal.SIG_DFL)
        yield budget
