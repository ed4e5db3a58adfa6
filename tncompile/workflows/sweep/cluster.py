"""Running points on Dask: on this machine, or through a scheduler."""

# mypy: allow-untyped-calls

import logging
import os
import re
import secrets
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, Scheduler, SpecCluster, Worker, wait

from tncompile import __version__
from tncompile.errors import InputError
from tncompile.tensors.machine import available_memory
from tncompile.workflows.sweep.grid import Point
from tncompile.workflows.sweep.task import Answer, run_point

ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\w:.%]+\]):\d{1,5}")
CONNECT_SECONDS = 5
POLL_SECONDS = 1
LEAST_MEMORY = 2 * 2**30  # for each local worker, unless their number is given


@dataclass(frozen=True)
class Cluster:
    """`memory` is each point's share of this machine, and None where the workers are not ours."""

    client: Any
    memory: float | None = None


@contextmanager
def remote_cluster(address: str) -> Iterator[Cluster]:
    if not isinstance(address, str) or not ADDRESS.fullmatch(address.strip()):
        raise InputError(f"scheduler must be an address such as tcp://host:8786, not {address!r}")
    try:
        client = Client(address.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address}: {error}; start one with `dask scheduler`"
        ) from None
    try:
        yield Cluster(client)
    finally:
        client.close()


@contextmanager
def local_cluster(workers: int | None, points: int) -> Iterator[Cluster]:
    """The scheduler and the worker live in this process, as each point starts one of its own."""
    memory = available_memory()
    workers = min(points, workers or max(1, min(CPU_COUNT, int(memory // LEAST_MEMORY))))
    # Dask always opens a status port. These serve nothing, and only on loopback.
    private = {"protocol": "inproc://", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    no_routes = {f"distributed.{it}.http.routes": () for it in ("scheduler", "worker")}
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(no_routes))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="tncompile-"))
        own = {"nthreads": workers, "memory_limit": 0, "local_directory": scratch}
        cluster = SpecCluster(
            scheduler={"cls": Scheduler, "options": private},
            workers={0: {"cls": Worker, "options": private | own}},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        stack.callback((client := Client(cluster, set_as_default=False)).close)
        yield Cluster(client, memory / workers)


def _submit(cluster: Cluster, point: Point, checkpoint: Path) -> Any:
    shared = None if cluster.memory is None else os.fspath(checkpoint)
    key = f"tncompile-{secrets.token_hex(16)}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return cluster.client.submit(run_point, point, __version__, shared, cluster.memory, key=key)


def _run(
    cluster: Cluster,
    points: Sequence[Point],
    checkpoint: Callable[[str], Path],
    tell: Callable[[int], None],
) -> Iterator[tuple[Point, Answer]]:
    # Dask blames a worker's death on every task that it held. So each thread is given one point at
    # a time, and a point that is blamed too often gets a last try, alone.
    waiting, suspects, running = deque(points), deque[Point](), dict[Any, Point]()
    alone = False
    while waiting or suspects or running:
        tell(threads := sum(cluster.client.nthreads().values()))
        if not waiting and not running:
            alone = True
            waiting.append(suspects.popleft())
        while waiting and len(running) < max(threads, 1):
            point = waiting.popleft()
            running[_submit(cluster, point, checkpoint(point.name))] = point
        with suppress(TimeoutError), cluster.client.as_current():
            wait(list(running), POLL_SECONDS, "FIRST_COMPLETED")
        for future in [it for it in running if it.done()]:
            try:
                answer = future.result(CONNECT_SECONDS)
            except TimeoutError:
                continue  # the result died with its worker, and Dask computes it again
            except KilledWorker:
                if not alone:
                    suspects.append(running.pop(future))
                    continue
                answer = {"message": "its worker died each time that it ran"}
            except Exception as error:
                if future.status != "error":
                    raise
                answer = {"message": f"{type(error).__name__}: {error}"}
            yield running.pop(future), answer


def answers(
    cluster: Cluster,
    points: Sequence[Point],
    checkpoint: Callable[[str], Path],
    tell: Callable[[int], None],
) -> Iterator[tuple[Point, Answer]]:
    """Each point once, as it ends. About every second, `tell` gets the number of workers."""
    try:
        yield from _run(cluster, points, checkpoint, tell)
    except (OSError, CancelledError, RuntimeError, AttributeError) as error:
        if cluster.client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise InputError(
            "the connection to the scheduler was lost; run the sweep again to resume it"
        ) from None
