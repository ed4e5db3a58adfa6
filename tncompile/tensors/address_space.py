"""Living under `ulimit -v`. This loads no numerical library until there is room for it.

A compiled library that cannot map its code or its buffers fails with a traceback, or ends the
process. So under a limit they are all loaded first, and a job plans with what is left.
"""

import math
import os
import sys
from importlib import import_module

import psutil

from tncompile.errors import TooLargeError

LIBRARY_MIB = {"scipy.linalg": 230, "rustworkx": 20, "qiskit": 200}  # that each maps, about
WORKING_MIB = 250  # for BLAS buffers, a second thread and a small job
# Otherwise each BLAS maps buffers for every core, and Qiskit's allocator reserves a GiB.
FRUGAL = {"OPENBLAS_NUM_THREADS": "1", "MIMALLOC_ARENA_RESERVE": "32MiB"}


def address_space_left() -> float:
    if sys.platform == "linux":
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            return float(limit - process.memory_info().vms)
    return math.inf


def load_libraries() -> None:
    """Load those that a job would otherwise load halfway through, in little address space."""
    for name, value in FRUGAL.items():
        os.environ.setdefault(name, value)
    for name in LIBRARY_MIB:
        import_module(name)


def make_room() -> None:
    """Under a limit, load the libraries now, or refuse if they would leave too little."""
    missing = sum(size for name, size in LIBRARY_MIB.items() if name not in sys.modules)
    if not missing or (left := address_space_left()) == math.inf:
        return
    if (short := missing + WORKING_MIB - left / 2**20) > 0:
        raise TooLargeError(
            f"the memory limit leaves no room for the numerical libraries; raise ulimit -v by "
            f"{math.ceil(short)} MiB or more"
        )
    load_libraries()
