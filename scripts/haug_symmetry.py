"""Haug: an ansatz that conserves particles needs more states if they have that symmetry too."""

from itertools import product

import numpy as np
from experiments import Figure, Row, curve, grouped, reproduce
from paper_models import draw, learn_member, mean_infidelity, random_member, xy_ansatz

NAMES = {"number": "one-particle states", "product": "product states"}
MAX_DESCENTS = 5  # one that ends in a local minimum is repeated from another start

Case = tuple[int, str, int, int]


def cases(quick: bool) -> list[Case]:
    if quick:
        return list(product([4], NAMES, [2], [0]))
    return [(n, *rest) for n in (4, 6, 8) for rest in product(NAMES, range(1, n + 2), range(3))]


def trial(case: Case, tested_on: str) -> Row:
    """Learn a random member of the XY ansatz, with twice the parameters that any data needs."""
    qubits, ensemble, count, seed = case
    ansatz = xy_ansatz(qubits, 8 * qubits)
    target = random_member(ansatz, seed)
    inputs = draw(ensemble, qubits, count, seed)
    for descent in range(MAX_DESCENTS):
        cost, learned = learn_member(ansatz, target, inputs, seed + 100 * descent)
        if cost < 1e-8:
            break
    test = mean_infidelity(target, learned, draw(tested_on, qubits, 100, 1000 + seed))
    return {
        "qubits": qubits,
        "trained_on": ensemble,
        "states": count,
        "descents": descent + 1,
        "training_cost": cost,
        "test_error": test,
    }


def run(case: Case) -> list[Row]:
    return [trial(case, tested_on=case[1])]


def plot(rows: list[Row], figure: Figure) -> None:
    panels = grouped(rows, "qubits")
    for axes, (qubits, panel) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        for ensemble, group in grouped(panel, "trained_on").items():
            axes.semilogy(
                *curve(group, "states", "test_error", np.median),
                "o-",
                label=f"trained on {NAMES[ensemble]}",
            )
        axes.set(xlabel="training states L", ylabel="median test error", title=f"n = {qubits}")
    axes.legend()


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
