"""Measure tncompile beside the published figures, the best product formulas and its peers.

Each section prints a Markdown table. With --save, it also replaces its file in data/.
"""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from benchmark_lattices import lattices, routes
from benchmark_reach import lengths, neel, times
from benchmark_targets import inputs, reading, rings
from benchmark_timing import timing
from processes import (
    REPEATS,
    TNCOMPILE,
    Row,
    Run,
    compiled,
    median_run,
    prototype_run,
    taken,
    timed,
)

from tncompile.circuits.formulas import EVEN_FIRST, STRANG, Formula
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.risks.on_operator import OperatorJudge
from tncompile.targets.target import Target
from tncompile.tensors.machine import own_machine

SCRIPTS = Path(__file__).resolve().parent
HEADLINE = "ising:n=50 --time 2 --gate su4 --depth 9 --error 1e-5"
# layers: (the error published in INMLe/rqcopt-mpo at commit 7a1f6fb, our goal)
RECORDS = {
    "ising:n=50 --time 2": {
        5: (0.119, 0.12),
        7: (1.49e-3, 8.2e-4),
        9: (6.3e-5, 6e-6),
        11: (1.08e-5, 1.1e-7),
    },
    "heisenberg:n=50 --time 0.25": {
        5: (1.82e-4, 1.81e-4),
        7: (3.0e-5, 1.3e-5),
        9: (9.52e-6, 2.3e-6),
        11: (5.24e-6, 2.2e-7),
    },
}
DEEP = {
    "ising:n=50 --time 2": {13: (1.38e-6, 1e-8)},
    "heisenberg:n=50 --time 0.25": {13: (1.73e-6, 3e-8), 21: (1.3e-8, 1e-10)},
    "hubbard:sites=25 --time 0.3": {21: (1.06e-6, 1e-7)},
}
HUBBARD = {
    "hubbard:sites=25 --time 0.3": {5: (1.2e-2, 1.2e-2), 9: (2.14e-4, 1e-4), 13: (3.6e-5, 1e-5)}
}
# name: (model, a short time, a long time)
CHAINS = {
    "Transverse-field Ising": ("ising:n=50,g=1,h=0", 0.5, 2),
    "Disordered Ising": ("ising:n=50,disorder=0.5", 0.5, 2),
    "XY": ("heisenberg:n=50,Jz=0,hx=0", 0.2, 0.7),
    "Anisotropic XY in a field": ("heisenberg:n=50,Jy=0.5,Jz=0,hx=0,hz=0.7", 0.2, 0.8),
    "XXZ": ("heisenberg:n=50,Jz=0.5,hx=0", 0.15, 0.5),
    "Disordered Heisenberg": ("heisenberg:n=50,Jz=1,hx=0,random_field=1", 0.1, 0.4),
}
# (qubits, options): the goal for the error or, at 8 qubits, for the product risk
STATE_GOALS = {
    (50, "--samples 16"): "1.6e-03",
    (50, "--samples 64"): "1.3e-03",
    (50, "--samples 4 --tied"): "2.4e-03",
    (50, ""): "",
    (8, "--samples 16"): "7e-05",
}


def records(settings: argparse.Namespace, published_rows: dict = RECORDS) -> Iterator[Row]:
    for target, rows in published_rows.items():
        for layers, (published, goal) in rows.items():
            report, run = compiled(f"{target} --gate su4 --depth {layers}")
            yield {
                "Target": target,
                "Layers": str(layers),
                "Best formula": f"{report['baseline']['equal_depth']['error']:.2e}",
                "Published": f"{published:.2e}",
                "Goal": f"{goal:.2e}",
                "Error": f"{report['error']:.3e}" + " (bound)" * (report["error_kind"] == "bound"),
                "Published / ours": f"{published / report['error']:.1f}",
            } | taken(run, settings)


def hubbard(settings: argparse.Namespace) -> Iterator[Row]:
    return records(settings, HUBBARD)


def deep(settings: argparse.Namespace) -> Iterator[Row]:
    return records(settings, DEEP)


def against_formulas(arguments: str, settings: argparse.Namespace) -> Row:
    report, run = compiled(arguments)
    at_depth, at_error = (report["baseline"][key] for key in ("equal_depth", "equal_error"))
    return {
        "Depth": str(report["two_qubit_depth"]),
        "Gates": str(report["two_qubit_gates"]),
        "Error": f"{report['error']:.2e}",
        "Formula's depth": str(at_error["two_qubit_depth"]),
        "Depth ratio": f"{at_error['two_qubit_depth'] / report['two_qubit_depth']:.1f}",
        "Formula's error at our depth": f"{at_depth['error']:.1e}" if at_depth else "",
    } | taken(run, settings)


def native(settings: argparse.Namespace) -> Iterator[Row]:
    goals = [f"--gate {gate} --error 1e-{k}" for gate in ("rzz", "cz") for k in range(3, 7)]
    for goal in "--gate rzz --error 2e-4", *goals, "--gate rzz --depth 20":
        yield {"Options": goal} | against_formulas(f"ising:n=50 --time 2 {goal}", settings)


def chains(settings: argparse.Namespace) -> Iterator[Row]:
    for name, (model, *both) in CHAINS.items():
        for time, gate in ((time, gate) for time in both for gate in ("cz", "rzz")):
            figures = against_formulas(
                f"{model} --time {time} --gate {gate} --error 1e-4", settings
            )
            del figures["Prototype runs"], figures["Gates"]
            yield {"Chain": name, "t": str(time), "Gate": gate} | figures


def states(settings: argparse.Namespace) -> Iterator[Row]:
    """Fits on product states, certified on the operator. The seed picks the states."""
    for (qubits, options), goal in STATE_GOALS.items():
        jobs = (
            f"ising:n={qubits} --time 2 --gate su4 --depth 7 --train product {options}"
            for _ in range(REPEATS)
        )
        reports, runs = zip(
            *(compiled(f"{job} --seed {seed}") for seed, job in enumerate(jobs)), strict=True
        )
        figures = {
            "States": [str(it["training"]["samples"]) for it in reports],
            "Training cost": [f"{it['training']['cost']:.2e}" for it in reports],
            "Product risk": [f"{it['product_risk']:.2e}" for it in reports],
            "Error": [f"{it['error']:.2e}" for it in reports],
        }
        row = {"Qubits": str(qubits), "Options": options, "Goal": goal}
        yield (
            row
            | {key: " / ".join(it) for key, it in figures.items()}
            | taken(statistics.median_low(runs), settings)
        )


def speed(settings: argparse.Namespace) -> Iterator[Row]:
    def row(job: str, run: Run) -> Row:
        return {"Job": job} | taken(run, settings)

    disordered = "ising:n=50,disorder=0.3"
    if unit := prototype_run(settings.prototype):
        yield row("The prototype: Ising, 9 layers, to 1e-5", unit)
    yield row("tncompile, the same", median_run([*TNCOMPILE, "compile", *HEADLINE.split()]))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([f"{folder}/bin/pip", "install", "--quiet", SCRIPTS.parent], check=True)
        first = timed([f"{folder}/bin/tncompile", "compile", *HEADLINE.split()])
        yield row("tncompile, the same, first run after install", first)
        if unit:
            np.save(
                terms := Path(folder, "terms.npy"),
                arrange(load_hamiltonian(disordered), 1).chain.bond_terms(),
            )
            peer = median_run(
                [
                    sys.executable,
                    SCRIPTS / "drive_prototype.py",
                    settings.prototype,
                    terms,
                    2,
                    9,
                    2e-5,
                ]
            )
            yield row("The prototype's functions: disorder=0.3, to 2e-5", peer)
    arguments = f"compile {disordered} --time 2 --gate su4 --depth 9 --error 2e-5"
    yield row("tncompile, the same", median_run([*TNCOMPILE, *arguments.split()]))
    for arguments in (
        "--help",
        "inspect ising:n=1000 --time 2",
        "compile ising:n=6 --time 1",
        "compile ising:n=200 --time 2 --gate rzz",
        "compile ising:n=1000 --time 2 --gate rzz",
    ):
        yield row(f"`{arguments}`", timed([*TNCOMPILE, *arguments.split()]))


def peer(settings: argparse.Namespace) -> Iterator[Row]:
    """rqcopt-mpo is handed the target, and its gates are certified like ours."""
    if not settings.rqcopt_mpo:
        return
    report, run = compiled(HEADLINE)
    yield {"Tool": "tncompile", "Error": f"{report['error']:.1e}"} | taken(run, settings)
    chain = arrange(load_hamiltonian("ising:n=50"), 2).chain
    with own_machine() as budget, tempfile.TemporaryDirectory() as folder:
        target, strang = Target(chain, budget), Formula(EVEN_FIRST, STRANG, 4).circuit(chain)
        tensors = {f"site{k}": it for k, it in enumerate(target.fine(1e-4).adjoint().tensors)}
        job, best = Path(folder, "job.npz"), Path(folder, "best.npy")
        np.savez(job, sites=chain.sites, steps=4, gates=strang.blocks, **tensors)
        driver = [settings.peer_python, SCRIPTS / "drive_rqcopt_mpo.py", settings.rqcopt_mpo]
        run = timed([*driver, job, settings.peer_seconds, best])
        error = OperatorJudge(target).certify(strang.with_blocks(np.load(best)), 1e-4).error
    tool = f"rqcopt-mpo, stopped after {run.output.strip()} iterations"
    yield {"Tool": tool, "Error": f"{error:.1e}"} | taken(run, settings)


# A child's peak memory counts this process's too, so the sections that raise that come last.
SECTIONS = {
    section.__name__: section
    for section in (
        *(speed, native, records, deep, chains, inputs, hubbard, states, times, lengths, neel),
        *(lattices, routes, peer, rings, reading, timing),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--save", action="store_true")
    parser.add_argument(
        "--prototype", type=Path, default=SCRIPTS.parents[1] / "shared/prototype.py"
    )
    parser.add_argument("--inputs", type=Path, default=SCRIPTS.parents[1] / "shared/inputs")
    parser.add_argument("--rqcopt-mpo", type=Path, help="a checkout of INMLe/rqcopt-mpo")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that can run it")
    parser.add_argument("--peer-seconds", type=float, default=120)
    parser.add_argument("--aqc-python", help="a Python with qiskit-addon-aqc-tensor[quimb-jax]")
    parser.add_argument("--aqc-seconds", type=float, default=20, help="for each of its fits")
    parser.add_argument("--task", default="", help="time only the tasks with this in their name")
    settings = parser.parse_args()
    if unknown := set(settings.sections) - SECTIONS.keys():
        parser.error(f"unknown section {unknown.pop()}")
    for name in settings.sections or SECTIONS:
        print(f"\n## {name}\n")
        rows: list[Row] = []
        for row in SECTIONS[name](settings):
            if not rows:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            print("|", " | ".join(row.values()), "|", flush=True)
            rows.append(row)
        if settings.save and rows:
            with open(SCRIPTS.parent / "data" / f"{name}.csv", "w", newline="") as file:
                writer = csv.DictWriter(file, rows[0], lineterminator="\n")
                writer.writeheader()
                writer.writerows(rows)


if __name__ == "__main__":
    main()
