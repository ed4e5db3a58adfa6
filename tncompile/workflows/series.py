"""A circuit for each of several times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, overload

from tncompile.circuits.slicing import is_steady
from tncompile.files import FilePath, make_folder, write_files
from tncompile.options import Options
from tncompile.workflows.problem import Problem, read_problem
from tncompile.workflows.results.report import REPORT_FORMAT, Report
from tncompile.workflows.results.result import Result
from tncompile.workflows.solve import Solver


def _file(folder: FilePath, time: float) -> Path:
    return Path(folder, f"time_{repr(time).removesuffix('.0')}.qasm")


@dataclass(frozen=True)
class Series(Sequence[Result], Report):
    """A `Result` for each of the `times`, in the order in which they were given."""

    times: tuple[float, ...]
    results: tuple[Result, ...]

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...

    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        return self.results[index]

    @property
    def met(self) -> bool:
        return all(it.met for it in self)

    def to_dict(self) -> dict[str, Any]:
        """The report."""
        version = self[0]._record.version
        head = {"report_format": REPORT_FORMAT, "version": version, "met": self.met}
        return head | {"times": self.times, "results": [it.to_dict() for it in self]}

    def write(self, output: FilePath | None = None, report: FilePath | None = None) -> None:
        """Replace a QASM file for each time in the folder `output`, the report, or both."""
        texts: dict[FilePath, str] = {} if report is None else {report: self.report_for(report)}
        if output is not None:
            make_folder(output)
            texts |= {
                _file(output, time): it.to_qasm() for time, it in zip(self.times, self, strict=True)
            }
        write_files(texts)


def series_files(folder: FilePath | None, times: Sequence[float]) -> list[FilePath]:
    """The files that a series would write."""
    if folder is None:
        return []
    return [_file(folder, time) for time in times]


def read_series(target: object, options: Options, times: Sequence[float]) -> list[Problem]:
    """A problem for each time. A constant Hamiltonian is read once."""
    longest = max(times, key=abs)
    whole = read_problem(target, replace(options, time=longest))
    if not longest or not is_steady(whole.system):
        return [read_problem(target, replace(options, time=time)) for time in times]
    shares = (time / longest for time in times)
    return [replace(whole, system=whole.system.scaled(it), phase=whole.phase * it) for it in shares]


def solve_series(solver: Solver, problems: Sequence[Problem], times: Sequence[float]) -> Series:
    """From zero outward, so that each target and each fit goes on from the last."""
    by_time, options, budget = (
        dict(zip(times, problems, strict=True)),
        solver.options,
        solver.budget,
    )
    longest, found, last = max(times, key=abs), dict[float, Result](), 0.0
    solver.options = replace(options, time=longest)
    solver.require_room(by_time[longest])
    for time in sorted(times, key=lambda it: (it < 0, abs(it))):
        problem, since, headroom = by_time[time], None, 1.0
        if time and is_steady(problem.system):
            # Early truncations are cheap to keep tight, so they leave most to the last ones.
            # At a fixed depth they are tight anyway, as the error rises with the time.
            headroom = max((time / longest) ** 2, 0.1 / len(times) if options.error else 0.5)
            since = problem.system.scaled(1 - last / time) if last * time > 0 else None
        # Each time has its own clock, and an even share of the seconds that are left.
        solver.options, spent = (
            replace(options, time=time),
            sum(it.seconds for it in found.values()),
        )
        budget.began += budget.seconds
        budget.max_seconds = ((options.max_seconds or math.inf) - spent) / (len(times) - len(found))
        found[time], last = solver.solve(problem, since, headroom), time
    return Series(tuple(times), tuple(found[time] for time in times))
