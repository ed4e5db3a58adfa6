"""Caro et al., Fig. C2: a fast scrambler learned from product states, from random starts."""

from itertools import combinations, product

import numpy as np
from experiments import Figure, Row, column, curve, grouped, reproduce
from paper_models import draw, learn_member
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Operator

import tncompile

Case = tuple[int, int, int, int]


def cases(quick: bool) -> list[Case]:
    if quick:
        return list(product([3], [2], (1, 6), [0]))
    return list(product([8], (3, 4, 5, 7), (1, 2, 3, 6, 15), range(12)))


def scrambler(qubits: int, steps: int) -> QuantumCircuit:
    """Eq. C5 with g = 1."""
    circuit, angles = QuantumCircuit(qubits), iter(ParameterVector("a", 3 * qubits * steps))
    for _ in range(steps):
        for pair in combinations(range(qubits), 2):
            circuit.rzz(qubits**-0.5, *pair)
        for qubit in range(qubits):
            circuit.u(next(angles), next(angles), next(angles), qubit)
    return circuit


def run(case: Case) -> list[Row]:
    qubits, steps, count, _ = case
    ansatz, random = scrambler(qubits, steps), np.random.default_rng(case)
    angles = random.uniform(0, 2 * np.pi, (qubits * steps, 3))
    angles[:, 0] = np.arccos(angles[:, 0] / np.pi - 1)  # which makes each gate Haar-random
    target, seed = (
        Operator(ansatz.assign_parameters(angles.ravel())).data,
        int(random.integers(2**30)),
    )
    cost, learned = learn_member(ansatz, target, draw("product", qubits, count, seed), seed)
    risk = tncompile.unitary_risks(target, learned).haar_risk
    return [
        {
            "steps": steps,
            "states": count,
            "training_cost": cost,
            "haar_risk": risk,
            "gap": risk - cost,
        }
    ]


def plot(rows: list[Row], figure: Figure) -> None:
    scatter, *panels = figure.subplots(1, 3)
    for count, group in grouped(rows, "states").items():
        scatter.plot(
            column(group, "training_cost"), column(group, "haar_risk"), ".", label=f"N = {count}"
        )
    scatter.set(xlabel="training cost", ylabel="Haar risk")
    scatter.legend(fontsize=8)
    chosen = {
        "all runs": rows,
        "runs with cost < 0.5": [it for it in rows if it["training_cost"] < 0.5],
    }
    for axes, (title, part) in zip(panels, chosen.items(), strict=True):
        for steps, group in grouped(part, "steps").items():
            axes.plot(*curve(group, "states", "gap", np.mean), "o-", label=f"t = {steps}")
        axes.plot(counts := np.arange(1, 16), counts**-0.5, "k", label="1/√N")
        axes.set(xscale="log", xlabel="training states N", ylabel="mean risk − cost", title=title)
    axes.legend(fontsize=8)


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
