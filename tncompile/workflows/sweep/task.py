"""What a Dask worker does with a point: it runs it in a process of its own.

A crash or a lack of memory then spares the worker, and a point that is cancelled can be stopped.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from distributed import Reschedule, get_worker
from distributed.core import Status

from tncompile import __version__
from tncompile.tensors.machine import available_memory
from tncompile.workflows.sweep.grid import Point

ATTEMPTS = 3
POLL_SECONDS = 0.1

Answer = dict[str, str]  # `qasm` and `report`, or the `message` of a failure


def _wanted() -> bool:
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    running = worker.status in (Status.running, Status.paused, Status.closing_gracefully)
    return running and task is not None and task.state != "cancelled"


def _run_child(folder: Path) -> int | None:
    """The exit status, or None if the point is no longer wanted."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    environment |= {"OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    # Dask sets this for its workers, and it makes every large array fault in afresh.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    with (
        open(folder / "log", "wb") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "tncompile.workflows.sweep.child", folder],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=environment,
            process_group=0,  # Ctrl-C would make it pass off an unfinished circuit as its result
        ) as child,
    ):
        while _wanted():
            with suppress(subprocess.TimeoutExpired):
                return child.wait(POLL_SECONDS)
        child.kill()
    return None


def run_point(point: Point, version: str, checkpoint: str | None, memory: float | None) -> Answer:
    """Without `memory`, the point gets one thread's share of the worker's."""
    worker = get_worker()
    if version != __version__:
        return {"message": f"{worker.address} has tncompile {__version__}, and not {version}"}
    memory = memory or (
        (worker.memory_manager.memory_limit or available_memory()) / worker.state.nthreads
    )
    with tempfile.TemporaryDirectory(prefix="point-", dir=worker.local_directory) as scratch:
        folder, arguments = Path(scratch), point.arguments | {"checkpoint": checkpoint}
        names = {name: point.arguments[name] for name in point.files}
        for name, content in point.files.items():
            (copy := folder / name / Path(names[name]).name).parent.mkdir()
            copy.write_bytes(content)
            arguments[name] = str(copy)
        order = {"arguments": arguments, "names": names, "memory": memory}
        (folder / "order.json").write_text(json.dumps(order))
        for _ in range(ATTEMPTS):
            if (status := _run_child(folder)) is None:
                raise Reschedule
            if status == 0:
                return dict(json.loads((folder / "answer.json").read_bytes()))
            cause = f"signal {-status}" if status < 0 else f"exit status {status}"
        last_words = (folder / "log").read_text(errors="replace").strip().splitlines()[-1:]
        return {"message": ": ".join([f"it died {ATTEMPTS} times, last by {cause}", *last_words])}
