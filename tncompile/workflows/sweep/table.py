"""A sweep's rows, and their CSV."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from tncompile.workflows.sweep.folder import point_files
from tncompile.workflows.sweep.grid import Point
from tncompile.workflows.sweep.spec import OPTIONS

Row = dict[str, Any]

ALWAYS = "time", "error", "depth", "gate", "seed"
# Options that share their name with a figure of the result.
RENAMED = {"error": "goal_error", "depth": "max_depth", "qubits": "register"}
FIGURES = (
    "met", "qubits", "error", "error_kind", "error_uncertainty", "two_qubit_depth",
    "two_qubit_gates", "total_error", "stop_reason", "seconds",
)  # fmt: skip
# What a spreadsheet would run as a formula, or turn into a number or a date.
NOT_TEXT = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]|[\d\s.,:/eE+-]+$")


def columns(axes: Collection[str]) -> list[str]:
    options = [RENAMED.get(it, it) for it in OPTIONS if it in ALWAYS or it in axes]
    formula = "formula_depth", "formula_error"
    return ["target", "size", *options, "status", *FIGURES, *formula, "qasm", "report", "message"]


def row(point: Point, names: Sequence[str], report: Mapping[str, Any] | str) -> Row:
    """From the point's report or, if it failed, its message."""
    cells = {RENAMED.get(name, name): it for name, it in point.arguments.items()}
    cells["size"] = point.size
    if isinstance(report, str):
        cells |= {"status": "failed", "met": False, "message": report}
    else:
        baseline = report["baseline"] or {}
        cells |= {name: report[name] for name in FIGURES}
        cells["status"] = "done" if report["met"] else "not met"
        cells["formula_depth"] = (baseline.get("equal_error") or {}).get("two_qubit_depth")
        cells["formula_error"] = (baseline.get("equal_depth") or {}).get("error")
        cells["qasm"], cells["report"] = point_files(point.name)
    return {name: cells.get(name) for name in names}


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" * bool(NOT_TEXT.match(value)) + value.encode(errors="replace").decode()
    return value


def to_csv(names: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(names)
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerows(map(_cell, it.values()) for it in rows)
    return text.getvalue()
