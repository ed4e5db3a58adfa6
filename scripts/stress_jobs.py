"""Seeded random jobs, each with its true unitary from SciPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import rustworkx
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector, random_statevector
from scipy.integrate import solve_ivp
from scipy.linalg import expm

Random = np.random.Generator
Support = tuple[int, ...]

GRAPHS: dict[str, Callable[[int], Any]] = {
    "chain": lambda n: pairwise(range(n)),
    "ring": lambda n: pairwise([*range(n), *[0] * (n > 2)]),
    "ladder": lambda n: rustworkx.generators.grid_graph(n, 2).edge_list(),
    "lattice": lambda n: rustworkx.generators.grid_graph(n, 3).edge_list(),
    "star": lambda n: [(0, k) for k in range(1, n)],
    "all-to-all": lambda n: combinations(range(n), 2),
}
GEOMETRIES = ("chain", "chain", *GRAPHS, "k-local", "circuit", "pieces", "driven", "unitary")
SIZE_WEIGHTS = np.array([1, 3, 5, 6, 5, 4, 2, 2, 1, 1])  # of 1 to 10 qubits
MOST_QUBITS = {"all-to-all": 6, "driven": 5, "unitary": 3, "k-local": 8}
MODES = ("plain", "plain", "state", "times", "conserve", "ansatz", "product")


@dataclass(frozen=True)
class Job:
    """`unitary` takes the time. `edges` are where gates may sit, if the job decides that."""

    geometry: str
    qubits: int
    target: Any
    options: dict[str, Any]
    unitary: Callable[[float], np.ndarray]
    edges: set[Support] | None
    state: np.ndarray | None

    def __str__(self) -> str:
        shown = {
            name: it if isinstance(it, str | float | int | list) else type(it).__name__
            for name, it in self.options.items()
        }
        return f"{self.geometry} on {self.qubits} qubits, {shown}"


def pick(random: Random, *choices: Any) -> Any:
    return choices[random.integers(len(choices))]


def _supports(random: Random, geometry: str, qubits: int) -> list[Support]:
    """On qubits that are shuffled half of the time, with a few bonds missing."""
    order = random.permutation(qubits) if random.random() < 0.5 else np.arange(qubits)
    if geometry == "k-local":
        weights = random.integers(1, min(qubits, 4) + 1, qubits)
        return [tuple(random.choice(qubits, it, replace=False).tolist()) for it in weights]
    graph = GRAPHS.get(geometry) or GRAPHS[pick(random, "chain", "ring")]
    kept = [it for it in graph(qubits) if max(it) < qubits and random.random() < 0.95]
    return [tuple(order[list(it)].tolist()) for it in kept]


def _hamiltonian(
    random: Random, supports: list[Support], qubits: int, conserving: bool
) -> SparsePauliOp:
    """Uniform, disordered, or with coefficients that span six orders of magnitude."""
    kinds = [["ZZ"], ["XX YY"], ["XX YY", "ZZ"]]
    if not conserving:
        kinds += [["ZZ"], ["XX", "YY", "ZZ"], ["XZ"], ["XY", "ZX", "YY"]]
    couplings = pick(random, *kinds)
    fields = pick(random, "", "Z") if conserving else pick(random, "", "X", "Z", "XZ", "XYZ")
    spread, terms = pick(random, "uniform", "disordered", "disordered", "wide"), []
    groups = [(kind, [it for it in supports if len(it) == 2]) for kind in couplings]
    groups += [(letter, [(k,) for k in range(qubits)]) for letter in fields]
    groups += [
        ("".join(random.choice(list("XYZ"), len(it))), [it]) for it in supports if len(it) != 2
    ]
    for kind, places in groups:
        values = random.uniform(-1, 1, len(places))
        if spread == "uniform":
            values[:] = pick(random, 1, -1, 0.5)
        elif spread == "wide":
            values *= 10.0 ** random.integers(-6, 1, len(places))
        for place, value in zip(places, values, strict=True):
            terms += [(letters, place, value) for letters in kind.split()]
    return SparsePauliOp.from_sparse_list([*terms, ("", [], random.normal())], qubits)


def _driven(steady: np.ndarray, varying: np.ndarray, pulse: Any, time: float) -> np.ndarray:
    def slope(share: float, flat: np.ndarray) -> np.ndarray:
        hamiltonian = steady + pulse(share * time) * varying
        return (-1j * time * hamiltonian @ flat.reshape(steady.shape)).ravel()

    start = np.eye(len(steady), dtype=complex).ravel()
    found = solve_ivp(slope, (0, 1), start, "DOP853", t_eval=[1], rtol=1e-12, atol=1e-13)
    return found.y.reshape(steady.shape)


def _goal(random: Random) -> dict[str, Any]:
    error, depth = pick(random, 0.3, 1e-2, 1e-3, 1e-5, 1e-11), pick(random, 0, 1, 2, 3, 6, 12, 24)
    noise = {"gate_error": pick(random, 1e-2, 1e-4)}
    goals = [{"error": error}] * 4 + [{"depth": depth}] * 2 + [{"error": error, "depth": depth}]
    return pick(random, *goals, {}, noise, noise | pick(random, *goals))


def _gates(random: Random) -> dict[str, Any]:
    basis, gate = pick(
        random,
        *(("portable", it) for it in ("cz", "rzz", "su4", "su4")),
        ("ibm", "cz"),
        ("ibm", "rzz"),
        ("quantinuum", "rzz"),
    )
    return {"basis": basis, "gate": gate, "format": pick(random, "qasm2", "qasm2", "qasm3")}


def _state(random: Random, qubits: int, seed: int) -> tuple[Any, np.ndarray]:
    bits = "".join(random.choice(["0", "1"], qubits))
    kind = pick(random, "bits", "bits", "circuit", "vector" if qubits < 5 else "bits")
    if kind == "bits":
        return bits, Statevector.from_label(bits[::-1]).data
    if kind == "circuit":
        circuit = random_circuit(qubits, 2, max_operands=2, seed=seed)
        return circuit, Statevector(circuit).data
    vector = random_statevector(2**qubits, seed=seed).data
    return vector, vector


def _target(
    random: Random, geometry: str, qubits: int, conserving: bool, scale: float, time: float
) -> tuple[Any, Callable[[float], np.ndarray], list[Support]]:
    """The target, its unitary at a time, and the qubits that its terms join."""
    if geometry == "circuit":
        seed = int(random.integers(2**31))
        circuit = random_circuit(qubits, pick(random, 1, 3, 8), max_operands=3, seed=seed)
        circuit.global_phase = random.normal()
        supports = [tuple(circuit.find_bit(q).index for q in it.qubits) for it in circuit.data]
        return circuit, lambda _: Operator(circuit).data, supports
    supports = _supports(random, geometry, qubits)
    first, second = (_hamiltonian(random, supports, qubits, conserving) * scale for _ in range(2))
    matrix = first.to_matrix()
    if geometry == "unitary":
        return (unitary := expm(-1j * time * matrix)), lambda _: unitary, []
    if geometry == "pieces":
        pieces = [(first, time / 2), (second, -time / 3), (first, time / 4)]
        factors = [expm(-1j * duration * it.to_matrix()) for it, duration in pieces]
        return pieces, lambda _: reduce(np.matmul, factors[::-1]), supports
    if geometry == "driven":
        pulse = pick(random, lambda t: np.cos(3 * t * scale), lambda t: t * scale)
        parts = [first, (second, pulse)]
        return parts, lambda t: _driven(matrix, second.to_matrix(), pulse, t), supports
    return first, lambda t: expm(-1j * t * matrix), supports


def draw(seed: int, most_qubits: int = 10) -> Job:
    """A job that is valid input, though it may be out of reach."""
    random = np.random.default_rng(seed)
    geometry = pick(random, *GEOMETRIES)
    weights = SIZE_WEIGHTS[: min(most_qubits, MOST_QUBITS.get(geometry, most_qubits))]
    qubits = 1 + int(random.choice(len(weights), p=weights / weights.sum()))
    modes = {pick(random, *MODES), pick(random, *MODES)}
    timed = geometry not in ("circuit", "unitary", "pieces")
    if not timed:
        modes -= {"times"} if geometry == "pieces" else {"times", "conserve", "ansatz"}
    if geometry == "k-local":
        modes -= {"conserve"}
    if geometry != "chain" or "state" in modes:
        modes -= {"product"}

    scale = pick(random, 1.0, 1.0, 1.0, 1e-7, 1e9)
    turns = [0.0, 1e-8, 1e-3, 0.05, 0.2, 0.2, 0.5, 0.5, np.pi / 4]
    turns += [1.5, np.pi] * (qubits < 6) + [40.0] * (qubits < 4 and geometry != "driven")
    turns += [6.0] * (geometry == "chain")
    time = pick(random, 1, -1) * pick(random, *turns) / scale
    target, unitary, supports = _target(random, geometry, qubits, "conserve" in modes, scale, time)

    options, state = _goal(random) | _gates(random) | {"seed": seed}, None
    if timed:
        options |= {"times": [time, -time / 3, time / 2]} if "times" in modes else {"time": time}
    if "state" in modes:
        options["state"], state = _state(random, qubits, seed)
    if "conserve" in modes:
        options["conserve"] = "number"
    if "ansatz" in modes:
        options["ansatz"] = pick(random, "trotter", "formula")
    coupling, edges = pick(random, None, None, "line", "graph", "tree"), None
    if "product" in modes:
        options["train"] = "product"
        options |= pick(random, {}, {"samples": 4}, {"cost": "local"}, {"certify": "product"})
    elif coupling == "tree" and qubits > 1:
        edges = {(int(random.integers(k)), k) for k in range(1, qubits)}
        options["coupling"] = sorted(edges)
    elif coupling == "line":
        options["coupling"] = coupling
    elif (
        coupling == "graph" and geometry != "unitary" and not hasattr(options.get("state"), "data")
    ):
        edges = {pair for it in supports for pair in combinations(sorted(it), 2)}
        options["coupling"] = coupling
    if not modes & {"state", "product"}:
        plain = "depth" in options and not {"error", "gate_error"} & set(options)
        if plain and qubits <= 8 and not modes & {"conserve", "ansatz"} and random.random() < 0.4:
            options["worst_case"] = True
        elif geometry == "chain" and "coupling" not in options and random.random() < 0.3:
            options["certify"] = "product"
        elif geometry in GRAPHS and coupling == "graph" and random.random() < 0.7:
            options["engine"] = "lattice"
    return Job(geometry, qubits, target, options, unitary, edges, state)
