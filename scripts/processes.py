"""Run whole processes, and measure them."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

TNCOMPILE = [sys.executable, "-m", "tncompile"]
REPEATS = 3

Row = dict[str, str]


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    output: str


def timed(command: Sequence[object]) -> Run:
    """Wall time, peak memory and standard output. Exit status 1, a missed goal, is no failure."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode and "was not met" not in (message := errors.read()):
            raise RuntimeError(f"{command} failed:\n{message}")
        return Run(
            seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read()
        )


def compiled(arguments: str) -> tuple[dict[str, Any], Run]:
    """The report of `tncompile compile` with these arguments, and what the process took."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        run = timed([*TNCOMPILE, "compile", *arguments.split(), "--quiet", "--report", report])
        return json.loads(report.read_text()), run


def median_run(command: list[object]) -> Run:
    return statistics.median_low(timed(command) for _ in range(REPEATS))


@cache
def prototype_run(path: Path) -> Run | None:
    return median_run([sys.executable, path, "ising", 50, 9, 1e-5]) if path.exists() else None


def taken(run: Run, settings: argparse.Namespace) -> Row:
    unit = prototype_run(settings.prototype)
    return {
        "Seconds": f"{run.seconds:.2f}" if run.seconds < 10 else f"{run.seconds:.0f}",
        "Prototype runs": f"{run.seconds / unit.seconds:.2f}" if unit else "",
        "MiB": f"{run.mebibytes:.0f}",
    }
