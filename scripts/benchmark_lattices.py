"""The benchmark's sections on two-dimensional lattices."""

import argparse
import math
import time
from collections.abc import Iterator

import numpy as np
import rustworkx
from lattice_patches import hamiltonian
from processes import Row, compiled, taken
from qiskit.quantum_info import Operator
from scipy.linalg import expm

import tncompile
from tncompile.circuits.grid import Grid
from tncompile.engines.lattice import LatticeEngine
from tncompile.export.qasm_reader import load_circuit
from tncompile.options import Options
from tncompile.risks.echo import echoes
from tncompile.tensors.machine import own_machine
from tncompile.workflows.lattices import as_lattice, lattice_target
from tncompile.workflows.problem import read_problem

LATTICES = (
    "ising:lattice=heavy-hex-127,g=1,h=0 --time 1 --gate rzz",
    "ising:lattice=heavy-hex-127,g=1,h=0,disorder=0.3 --time 1 --gate rzz",
    "ising:lattice=heavy-hex-156,g=1,h=0 --time 1 --gate cz",
    "hamlib_tfim_grid_5x15.json --time 0.3 --gate rzz",
    "hamlib_tfim_grid_5x15.json --time 0.3 --gate cz",
    "heisenberg:lattice=square-7x7 --time 0.1 --gate cz",
    "heisenberg:lattice=square-7x7 --time 0.1 --gate su4",
    "ising:lattice=square-10x10 --time 0.5 --gate rzz",
    "ising:lattice=square-30x30 --time 0.5 --gate rzz",
    "qopt_ising_125.csv.txt --time 1 --gate rzz --qubit-order right --error 1e-11",
    "benchpress_square_heisenberg_N49.qasm",
    "tracker_loschmidt_echo_49q.qasm",
    "tracker_anderson_trotter_3.qasm",
)
HEXAGONS = list(rustworkx.generators.hexagonal_lattice_graph(1, 2).edge_list())
PATCHES = {"3 × 3": list(Grid.in_rows((3, 3)).edges), "two hexagons": HEXAGONS}


def lattices(settings: argparse.Namespace) -> Iterator[Row]:
    for job in LATTICES:
        folder = "" if ":" in job else f"{settings.inputs}/"
        if folder and not settings.inputs.exists():
            continue
        report, run = compiled(folder + job + " --error 1e-2" * ("--error" not in job))
        formula = report["baseline"] and report["baseline"]["equal_error"]
        depth = formula["two_qubit_depth"] if formula else report["input_depth"]
        kind = report["error_kind"]
        spread = f"± {report['error_uncertainty']:.1e}" if kind == "estimate" else f"({kind})"
        yield {
            "Target": f"`{job}`",
            "Depth": str(report["two_qubit_depth"]),
            "Error": f"{report['error']:.2e} {spread}",
            "Baseline": f"{formula['scheme']} × {formula['steps']}" if formula else "the input",
            "Its depth": str(depth),
            "Depth ratio": f"{depth / report['two_qubit_depth']:.2f}",
        } | taken(run, settings)


def _routes(edges: list, model: str, duration: float) -> Row:
    operator = hamiltonian(model, edges, 0.3, np.random.default_rng(0))
    result = tncompile.compile(operator, duration, error=1e-3, gate="rzz", engine="lattice")
    target = expm(-1j * duration * operator.to_matrix())
    dense = tncompile.unitary_risks(target, Operator(result.to_qiskit()).data).error
    options = Options.checked(time=duration, gate="rzz", engine="lattice")
    with own_machine() as budget:
        problem = read_problem(operator, options)
        lattice = lattice_target(as_lattice(problem.system, options, budget), options, budget)
        circuit = load_circuit(result.to_qasm()).on_sites(np.argsort(problem.layout).tolist())
        engine = LatticeEngine(lattice.coarse(dense), circuit, circuit.ranks, 1e-5)
        formula, began = lattice.circuit(0.1 * math.sqrt(dense)), time.perf_counter()
        engine.environments(circuit.blocks)
        middle = time.perf_counter()
        echoes(formula, circuit, 0.004 * math.sqrt(dense / circuit.sites), midway=True)
    names = {"without loops": "Beliefs", "belief propagation": "With loops"}
    names["Pauli propagation"] = "Paulis"
    return (
        {"Dense error": f"{dense:.3e}"}
        | {it: f"{result.error_checks[key] / dense - 1:+.1%}" for key, it in names.items()}
        | {
            "Beliefs, with gradient (ms)": f"{1000 * (middle - began):.0f}",
            "Paulis, without (ms)": f"{1000 * (time.perf_counter() - middle):.0f}",
        }
    )


def routes(settings: argparse.Namespace) -> Iterator[Row]:
    """Each way to contract a patch, beside dense matrices."""
    for name, edges in PATCHES.items():
        for model, duration in ("ising", 0.6), ("heisenberg", 0.15):
            yield {"Patch": name, "Model": model} | _routes(edges, model, duration)
