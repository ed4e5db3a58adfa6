"""Caro et al., Corollary 2: the generalisation gap against the states N and the gates T."""

from itertools import product

import numpy as np
from experiments import Figure, Row, curve, grouped, reproduce

import tncompile

TIME, LAYERS = 1.0, 5


def cases(quick: bool) -> list[tuple[int, int, int]]:
    if quick:
        return list(product([4], (2, 16), [0]))
    return list(product((8, 20, 50), (1, 2, 4, 8, 16, 32, 64), range(2)))


def run(case: tuple[int, int, int]) -> list[Row]:
    qubits, samples, seed = case
    states = tncompile.sample_states("product", qubits, samples, seed=seed)
    pairs = tncompile.make_pairs(f"ising:n={qubits}", TIME, states, tolerance=1e-4)
    learned = tncompile.learn(pairs, held_out=0, depth=LAYERS, gate="su4", seed=seed)
    risk = tncompile.verify(f"ising:n={qubits}", learned.to_qasm(), TIME).haar_risk
    gates, cost = learned.two_qubit_gates, learned.training_cost
    row = {
        "qubits": qubits,
        "gates": gates,
        "states": samples,
        "training_cost": cost,
        "haar_risk": risk,
    }
    return [
        row | {"gap": risk - cost, "corollary_2": float(np.sqrt(gates * np.log(gates) / samples))}
    ]


def plot(rows: list[Row], figure: Figure) -> None:
    for axes, (x, by) in zip(
        figure.subplots(1, 2, sharey=True),
        [("states", "qubits"), ("qubits", "states")],
        strict=True,
    ):
        for index, (value, group) in enumerate(grouped(rows, by).items()):
            axes.loglog(
                *curve(group, x, "gap", np.mean), "o-", color=f"C{index}", label=f"{by}: {value}"
            )
            axes.loglog(*curve(group, x, "corollary_2", np.mean), ":", color=f"C{index}")
        axes.set(xlabel=x, ylabel="Haar risk − cost (dotted: √(T log T / N))")
        axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
