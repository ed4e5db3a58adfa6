"""Time, memory and error of whole processes, against qubits, depth, time and training states."""

import argparse
import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from experiments import DATA, Figure, Row, column, grouped
from processes import compiled


class Section(NamedTuple):
    """Each of the `cases` is a curve: arguments of `compile`, with {} for the value."""

    label: str
    values: tuple[float, ...]
    quick_values: tuple[float, ...]
    cases: dict[str, str]
    scale: str = "log"


QUBITS, QUICK_QUBITS = 50, 4
SECTIONS = {
    "n": Section(
        "qubits",
        (50, 100, 200, 500, 1000, 2000),
        (4, 6),
        {
            "uniform": "ising:n={} --time 1 --depth 5 --gate su4",
            "disorder 0.3": "ising:n={},disorder=0.3 --time 1 --depth 5 --gate su4",
        },
    ),
    "depth": Section(
        "layers of SU(4) gates",
        (3, 5, 7, 9),
        (2, 3),
        {
            "Ising, t = 2": "ising:n={n} --time 2 --depth {} --gate su4",
            "Heisenberg, t = 0.25": "heisenberg:n={n} --time 0.25 --depth {} --gate su4",
        },
        "linear",
    ),
    "t": Section(
        "evolution time",
        (0.5, 1, 2, 4, 8, 16),
        (0.25, 0.5),
        {"Ising, to 1e-2": "ising:n={n} --time {} --error 1e-2 --gate rzz"},
    ),
    "samples": Section(
        "training states",
        (1, 2, 4, 8, 16, 32),
        (1, 2),
        {"Ising, t = 1": "ising:n={n} --time 1 --depth 5 --gate su4 --train product --samples {}"},
    ),
}
PANELS = {"seconds": "seconds", "mebibytes": "peak memory (MiB)", "error": "error"}
REPORTED = "error", "error_kind", "two_qubit_depth", "ansatz", "met", "stop_reason"


def measure(axis: str, path: Path, quick: bool) -> None:
    """Write a row as each process ends, so that a run that is cut short keeps what it has."""
    section = SECTIONS[axis]
    with open(path, "w", newline="", buffering=1) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["case", axis, "seconds", "mebibytes", *REPORTED, "arguments"])
        for case, pattern in section.cases.items():
            for value in section.quick_values if quick else section.values:
                arguments = pattern.format(value, n=QUICK_QUBITS if quick else QUBITS)
                report, run = compiled(arguments)
                report["error"] = f"{report['error']:.4g}"
                taken = f"{run.seconds:.2f}", f"{run.mebibytes:.0f}"
                writer.writerow([case, value, *taken, *map(report.get, REPORTED), arguments])
                print(f"{arguments}: {taken[0]} s, error {report['error']}", file=sys.stderr)


def draw(axis: str, path: Path) -> None:
    section = SECTIONS[axis]
    with open(path, newline="") as file:
        rows: list[Row] = list(csv.DictReader(file))
    panels = PANELS | ({"two_qubit_depth": "RZZ depth"} if axis == "t" else {})
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    ticks = sorted(set(map(float, column(rows, axis))))
    for axes, (key, label) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for case, group in grouped(rows, "case").items():
            axes.plot(
                *(list(map(float, column(group, it))) for it in (axis, key)), "o-", label=case
            )
        axes.set(xlabel=section.label, ylabel=label, xscale=section.scale, yscale="log")
        axes.set_xticks(ticks, [f"{it:g}" for it in ticks])
        axes.set_xticks([], minor=True)
    figure.axes[0].legend(fontsize=8)
    figure.savefig(path.with_suffix(".png"), dpi=90)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("axes", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--quick", metavar="FOLDER", type=Path, help="a small run, saved there")
    parser.add_argument("--redraw", action="store_true", help="plot the saved CSV files")
    settings = parser.parse_args(argv)
    (folder := settings.quick or DATA).mkdir(parents=True, exist_ok=True)
    for axis in settings.axes or SECTIONS:
        path = folder / f"scaling_{axis}.csv"
        if not settings.redraw:
            measure(axis, path, settings.quick is not None)
        draw(axis, path)


if __name__ == "__main__":
    main()
