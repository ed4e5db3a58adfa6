"""The benchmark's sections on long times, long chains and one start state."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from processes import TNCOMPILE, Row, compiled, taken, timed

LONG_TIMES = (
    "ising:n=50 --time 4 --gate su4 --error 1e-4",
    "ising:n=50 --time 10 --gate rzz --error 1e-2",
    "ising:n=50 --time 100 --gate rzz --error 1e-2",
    "heisenberg:n=50 --time 2 --gate su4 --error 1e-2",
    "ising:n=50 --time 8 --gate su4 --depth 41",
    "ising:n=50 --time 6 --gate rzz --error 1e-2 --train product --certify product",
)
LONG_CHAINS = (
    "ising:n=50 --time 2 --gate su4 --depth 9",
    "ising:n=1000 --time 2 --gate su4 --depth 9",
    "ising:n=50,disorder=0.3 --time 2 --gate su4 --depth 7",
    "ising:n=500,disorder=0.3 --time 2 --gate su4 --depth 7",
)
NEEL = "heisenberg:n=50,Jx=.5,Jy=.5,Jz=.5,hx=0 --state neel"
NEEL_GOAL, SERIES = 8.3e-3, [round(0.3 * k, 1) for k in range(1, 11)]
SAME_INFIDELITY = 1.02  # the peer may stop this far above ours


def _jobs(jobs: tuple[str, ...], settings: argparse.Namespace) -> Iterator[Row]:
    for job in jobs:
        report, run = compiled(job)
        formula = report["baseline"]["equal_error"]
        yield {
            "Target": job,
            "Slices": str(report["slices"]),
            "Depth": str(report["two_qubit_depth"]),
            "Error": f"{report['error']:.2e} ({report['error_kind']})",
            "Formula's depth": str(formula["two_qubit_depth"]) if formula else "",
        } | taken(run, settings)


def times(settings: argparse.Namespace) -> Iterator[Row]:
    return _jobs(LONG_TIMES, settings)


def lengths(settings: argparse.Namespace) -> Iterator[Row]:
    return _jobs(LONG_CHAINS, settings)


def neel(settings: argparse.Namespace) -> Iterator[Row]:
    """qiskit-addon-aqc-tensor gets our infidelities as its goals. Both are whole processes."""
    if not settings.aqc_python:
        return
    driver = [settings.aqc_python, Path(__file__).with_name("drive_aqc_tensor.py")]
    for name, moments, goal in ("t = 1", [1], f"--error {NEEL_GOAL}"), ("10 times", SERIES, ""):
        with tempfile.TemporaryDirectory() as folder:
            listed, report = ",".join(map(str, moments)), Path(folder, "report.json")
            job = f"compile {NEEL} --gate su4 --depth 5 --times {listed} {goal} --quiet".split()
            ours = timed([*TNCOMPILE, *job, "-o", folder, "--report", report])
            errors = [it["error"] for it in json.loads(report.read_text())["results"]]
            # Where the infidelity nears one, it is the fidelity that is compared.
            goals = [NEEL_GOAL] if goal else [1 - (1 - it) ** SAME_INFIDELITY for it in errors]
            asked = "--times", listed, "--goals", ",".join(map(str, goals))
            peer = timed([*driver, folder, *asked, "--max-seconds", settings.aqc_seconds])
        points = json.loads(peer.output)
        compiling = sum(it["compile_seconds"] for it in points)
        yield {
            "Job": name,
            "Our infidelities": " ".join(f"{it:.3g}" for it in errors),
            "The peer's": " ".join(f"{it['infidelity']:.3g}" for it in points),
            "Our seconds": f"{ours.seconds:.1f}",
            "The peer's seconds": f"{peer.seconds:.0f}",
            "Of which compiling": f"{compiling:.0f}",
            "Ratio": f"{peer.seconds / ours.seconds:.1f}",
            "Without compiling": f"{(peer.seconds - compiling) / ours.seconds:.1f}",
        }
