"""From a spec to a folder of results."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tncompile.errors import InputError
from tncompile.files import FilePath
from tncompile.options import whole
from tncompile.workflows.sweep.folder import TABLE, Folder, opened_folder, point_files
from tncompile.workflows.sweep.grid import Point, grid_points
from tncompile.workflows.sweep.spec import read_spec
from tncompile.workflows.sweep.table import Row, columns, row, to_csv

TABLE_SECONDS = 1  # between rewrites of the CSV
LISTED = 10  # the most points that a message names


@dataclass(frozen=True)
class SweepProgress:
    """`workers` is None until they are known. A `note` names a file that needs the user's eye."""

    finished: int
    points: int
    workers: int | None
    note: str | None = None


@dataclass(frozen=True)
class Sweep:
    """The rows of the file `csv`, of which `resumed` were finished by an earlier run."""

    folder: Path
    rows: tuple[Row, ...] = field(repr=False)
    resumed: int
    notes: tuple[str, ...]

    @property
    def csv(self) -> Path:
        return self.folder / TABLE

    @property
    def met(self) -> bool:
        """Whether every point was compiled, and met its error."""
        return all(it["met"] for it in self.rows)

    def summary(self) -> str:
        statuses = [it["status"] for it in self.rows]
        counts = ", ".join(f"{statuses.count(it)} {it}" for it in ("done", "not met", "failed"))
        return f"{counts} ({self.resumed} from an earlier run); the results are in {self.csv}"

    def shortfalls(self) -> list[str]:
        """What went wrong at the first few points that failed or missed their error."""
        lines = [
            f"{it['target']:.80}"
            + (f" at time {it['time']:g}: " if it["time"] is not None else ": ")
            + (it["message"] or f"the error {it['goal_error']:g} was not met ({it['stop_reason']})")
            for it in self.rows
            if not it["met"]
        ]
        return lines[:LISTED] + [f"{self.csv} has the rest"] * (len(lines) > LISTED)


@dataclass
class _Tally:
    """The rows so far."""

    points: Sequence[Point]
    names: Sequence[str]
    progress: Callable[[SweepProgress], None] | None
    rows: dict[str, Row] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    saved: int | None = None
    next_save: float = 0.0

    def tell(self, workers: int | None, note: str | None = None) -> None:
        if self.progress:
            self.progress(SweepProgress(len(self.rows), len(self.points), workers, note))

    def note(self, text: str) -> None:
        self.notes.append(text)
        self.tell(None, text)

    def in_order(self) -> tuple[Row, ...]:
        return tuple(self.rows[it.name] for it in self.points if it.name in self.rows)

    def save(self, folder: Folder, at_once: bool = True) -> None:
        if self.saved != len(self.rows) and (at_once or time.monotonic() > self.next_save):
            folder.write({TABLE: to_csv(self.names, self.in_order())})
            self.saved, self.next_save = len(self.rows), time.monotonic() + TABLE_SECONDS

    def finish(self, folder: Folder, point: Point, report: str | bytes) -> None:
        self.rows[point.name] = row(point, self.names, json.loads(report))
        folder.drop_checkpoint(point.name)


def sweep(
    spec: FilePath | Mapping[str, Any],
    *,
    output: FilePath | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    quiet: bool = False,
    progress: Callable[[SweepProgress], None] | None = None,
) -> Sweep:
    """Compile each point of the grid in a TOML file or a dict, unless `output` has it already.

    Points run in `workers` local processes, or on the Dask cluster at the address `scheduler`.
    A point that fails is a row with a message. docs/sweeps.md explains the spec and the folder.
    """
    if workers is not None and scheduler is not None:
        raise InputError("--workers is for local processes; a scheduler has its own")
    workers = None if workers is None else whole("workers", workers, least=1)
    points = grid_points(plan := read_spec(spec))
    tally = _Tally(points, columns(plan.axes), None if quiet else progress)

    from tncompile.workflows.sweep.cluster import answers, local_cluster, remote_cluster

    with ExitStack() as stack:
        cluster = None if scheduler is None else stack.enter_context(remote_cluster(scheduler))
        folder = stack.enter_context(opened_folder(Path(output or plan.output), tally.note))
        for point in points:
            if report := folder.report(point.name):
                tally.finish(folder, point, report)
        if others := folder.others(it.name for it in points):
            tally.note(f"{folder.path} keeps {others} other point(s), which the CSV leaves out")
        tally.save(folder)
        stack.callback(tally.save, folder)

        def tell(count: int) -> None:
            tally.save(folder, at_once=False)
            tally.tell(count)

        if left := [it for it in points if it.name not in tally.rows]:
            cluster = cluster or stack.enter_context(
                local_cluster(workers or plan.workers, len(left))
            )
            for point, answer in answers(cluster, left, folder.checkpoint, tell):
                if "message" in answer:
                    tally.rows[point.name] = row(point, tally.names, answer["message"])
                else:
                    qasm, json_file = point_files(point.name)
                    folder.write({qasm: answer["qasm"], json_file: answer["report"]})
                    tally.finish(folder, point, answer["report"])
    tally.tell(None)
    return Sweep(folder.path, tally.in_order(), len(points) - len(left), tuple(tally.notes))
