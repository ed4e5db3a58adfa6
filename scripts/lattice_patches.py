"""Check the lattice engine's error figures against state vectors, on random patches with loops.

Each job is compiled with the engine forced. Its QASM is then run by Qiskit on random states,
beside SciPy's evolution. With --save, the rows replace data/lattice_patches.csv.
"""

import argparse
import csv
import math
import sys
from pathlib import Path

import numpy as np
import rustworkx
from qiskit import qasm2
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.sparse.linalg import expm_multiply

import tncompile
from tncompile.hamiltonians.load import load_hamiltonian

# Couplings, fields, and the longest time at degree four.
MODELS = {
    "ising": ({"ZZ": 1}, {"X": 1}, 0.6),
    "tilted ising": ({"ZZ": 1}, {"X": 0.75, "Z": 0.6}, 0.5),
    "xy": ({"XX": 1, "YY": 1}, {"Z": 0.5}, 0.15),
    "heisenberg": ({"XX": 1, "YY": 1, "ZZ": -0.5}, {"X": 0.75}, 0.15),
}
GRAPHS = ("square", "heavy-hex", "holed square", "honeycomb", "braced square")


def patch(kind: str, random: np.random.Generator) -> list[tuple[int, int]]:
    """Edges on 12 to 20 qubits, with at least one loop."""
    if kind == "honeycomb":
        rows, columns = [(1, 3), (2, 2), (1, 4)][random.integers(3)]
        return list(rustworkx.generators.hexagonal_lattice_graph(rows, columns).edge_list())
    shape = ["3x4", "3x5", "4x4", "3x6", "4x5"][random.integers(5)]
    name = f"heavy-hex-{random.integers(13, 21)}" if kind == "heavy-hex" else f"square-{shape}"
    terms = load_hamiltonian(f"ising:lattice={name},g=0,h=0").terms
    edges = [(first, second) for (first, _), (second, _) in terms]
    if kind == "holed square":
        del edges[random.integers(len(edges))], edges[random.integers(len(edges))]
    if kind == "braced square":  # a diagonal makes two triangles
        edges.append((0, int(shape[0]) + 1))
    return edges


def hamiltonian(model: str, edges: list, disorder: float, random: np.random.Generator):
    (couplings, fields, _), qubits = MODELS[model], int(np.max(edges)) + 1
    terms = [(label, edge, value) for edge in edges for label, value in couplings.items()]
    terms += [(label, [k], value) for k in range(qubits) for label, value in fields.items()]
    shaken = [(*it[:2], it[2] * random.uniform(1 - disorder, 1 + disorder)) for it in terms]
    return SparsePauliOp.from_sparse_list(shaken, qubits)


def state_vector_error(operator, time: float, qasm: str, random: np.random.Generator) -> float:
    """The mean infidelity of random states. One scatters by about 2^(−n/2) of its value."""
    circuit = qasm2.loads(qasm, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    size = 2**operator.num_qubits
    states = random.normal(size=(size, 2 * max(2**17 // size, 1))).view(complex)
    states /= np.linalg.norm(states, axis=0)
    wanted = expm_multiply(-1j * time * operator.to_matrix(sparse=True), states)
    found = np.transpose([Statevector(it).evolve(circuit).data for it in states.T])
    return float(np.mean(1 - abs((wanted.conj() * found).sum(axis=0)) ** 2))


def job(seed: int) -> dict:
    random = np.random.default_rng(seed)
    kind, model = GRAPHS[seed % len(GRAPHS)], list(MODELS)[seed % len(MODELS)]
    edges, disorder = patch(kind, random), random.choice([0, 0.3])
    operator = hamiltonian(model, edges, disorder, random)
    time = round(MODELS[model][2] * random.uniform(0.5, 1) * (1 if "square" in kind else 1.6), 3)
    goal, gate = float(random.choice([3e-2, 1e-2, 1e-3])), str(random.choice(["cz", "rzz", "su4"]))
    result = tncompile.compile(operator, time, error=goal, gate=gate, engine="lattice")
    checks = result.error_checks or {}
    return {
        "graph": kind,
        "qubits": result.qubits,
        "model": model,
        "disorder": disorder,
        "time": time,
        "gate": gate,
        "ansatz": result.ansatz,
        "depth": result.two_qubit_depth,
        "kind": result.error_kind,
        "error": f"{result.error:.4e}",
        "uncertainty": f"{result.error_uncertainty:.2e}",
        "state_vector": f"{state_vector_error(operator, time, result.to_qasm(), random):.4e}",
        "without_loops": f"{checks.get('without loops', math.nan):.4e}",
        "pauli": f"{checks.get('Pauli propagation', math.nan):.4e}",
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 40), metavar=("FIRST", "END"))
    parser.add_argument("--save", action="store_true")
    arguments, rows = parser.parse_args(), []
    for seed in range(*arguments.seeds):
        rows.append(row := job(seed))
        print(seed, *row.values(), sep=", ", flush=True)
    error, uncertainty, true, *others = (
        np.array([float(row[name]) for row in rows])
        for name in ("error", "uncertainty", "state_vector", "without_loops", "pauli")
    )
    for name, values in zip(("reported", "without loops", "Pauli"), (error, *others), strict=True):
        gaps = abs(values / true - 1)
        print(f"{name}: off by {np.median(gaps):.1%} in the median, and {gaps.max():.1%} at most")
    inside = abs(error - true) <= uncertainty
    print(f"{inside.sum()} of {len(rows)} inside their uncertainty")
    if arguments.save:
        with (Path(__file__).parents[1] / "data/lattice_patches.csv").open("w") as file:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
    return int(not inside.all() or abs(error / true - 1).max() > 0.1)


if __name__ == "__main__":
    sys.exit(main())
