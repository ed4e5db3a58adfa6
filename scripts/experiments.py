"""What the scripts that reproduce the papers share: options, a table and a plot."""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

Row = dict[str, Any]
DATA = Path(__file__).resolve().parents[1] / "data"


def grouped(rows: Iterable[Row], key: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


def column(rows: Iterable[Row], key: str) -> list[Any]:
    return [row[key] for row in rows]


def curve(rows: Iterable[Row], x: str, y: str, average: Callable[..., Any]) -> tuple[list, list]:
    """The values of `x`, and the average of `y` at each."""
    groups = grouped(rows, x)
    return list(groups), [average(column(group, y)) for group in groups.values()]


def reproduce(
    script: str,
    cases: Callable[[bool], Sequence[Any]],
    run: Callable[[Any], list[Row]],
    plot: Callable[[list[Row], Figure], None],
    argv: Sequence[str] | None = None,
) -> list[Row]:
    """Run every case, and write a CSV file and a plot that are named after the script."""
    parser = argparse.ArgumentParser(description=run.__globals__["__doc__"])
    parser.add_argument("--quick", metavar="FOLDER", type=Path, help="a small run, saved there")
    parser.add_argument("--workers", type=int, default=1)
    settings = parser.parse_args(argv)
    listed = cases(settings.quick is not None)
    with ProcessPoolExecutor(settings.workers) as pool:
        parts = (pool.map if settings.workers > 1 else map)(run, listed)
        rows = [row for part in parts for row in part]
    path = (settings.quick or DATA) / Path(script).stem
    with open(path.with_suffix(".csv"), "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0])
        for row in rows:
            writer.writerow(f"{it:.4g}" if isinstance(it, float) else it for it in row.values())
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    plot(rows, figure)
    figure.savefig(path.with_suffix(".png"), dpi=90)
    return rows
