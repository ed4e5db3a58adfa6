"""Haug: training converges from M_c parameters on, and generalises from L_c states on."""

from itertools import product

import numpy as np
from experiments import Figure, Row, curve, grouped, reproduce
from paper_models import draw, hardware_efficient, learn_member, mean_infidelity
from qiskit.quantum_info import random_unitary

import tncompile

Case = tuple[int, int, int, int]


def cases(quick: bool) -> list[Case]:
    if quick:
        return list(product([2], (2, 6), (1, 4), [0]))
    return list(product([3], range(1, 15), range(1, 11), range(5)))


def run(case: Case) -> list[Row]:
    qubits, layers, count, seed = case
    ansatz, target = hardware_efficient(qubits, layers), random_unitary(2**qubits, seed).data
    inputs = draw("product", qubits, count, seed)
    cost, learned = learn_member(ansatz, target, inputs, seed)
    found = tncompile.capacity(hardware_efficient(qubits, 14), draw("product", qubits, 10, seed))
    test = mean_infidelity(target, learned, draw("product", qubits, 200, 1000 + seed))
    row = {
        "parameters": ansatz.num_parameters,
        "states": count,
        "training_cost": max(cost, 1e-16),
        "test_error": test,
    }
    return [
        row
        | {
            "critical_parameters": found.critical_parameters[count - 1],
            "critical_states": found.critical_states,
        }
    ]


def plot(rows: list[Row], figure: Figure) -> None:
    sizes, by_states = list(grouped(rows, "parameters")), grouped(rows, "states")
    for axes, key in zip(figure.subplots(1, 2), ("training_cost", "test_error"), strict=True):
        grid = [curve(group, "parameters", key, np.median)[1] for group in by_states.values()]
        mesh = axes.pcolormesh(sizes, list(by_states), np.log10(grid), vmin=-12, vmax=0)
        counts, critical = curve(rows, "states", "critical_parameters", np.median)
        axes.plot(critical, counts, "r.-", label="M_c")
        axes.axhline(rows[0]["critical_states"], color="r", linestyle="--", label="L_c")
        axes.set(xlabel="parameters M", ylabel="training states L", title=key.replace("_", " "))
        axes.legend(loc="upper left")
    figure.colorbar(mesh, label="log₁₀ of the median")


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
