"""Run whole processes, and measure them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

TNCOMPILE = [sys.executable, "-m", "tncompile"]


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
