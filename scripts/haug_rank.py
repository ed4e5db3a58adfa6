"""Haug: the rank of the data Fisher metric against the parameters and the training states."""

import numpy as np
from experiments import Figure, Row, column, curve, grouped, reproduce
from paper_models import draw, hardware_efficient, xy_ansatz

import tncompile

# name: (ansatz, qubits, layers, ensemble, states)
MODELS = {
    "hardware-efficient, n = 3": (hardware_efficient, 3, 14, "product", 9),
    "XY, n = 6, one particle": (xy_ansatz, 6, 24, "number", 7),
    "XY, n = 6, product states": (xy_ansatz, 6, 40, "product", 3),
}


def cases(quick: bool) -> list[str]:
    return list(MODELS)[: 1 if quick else None]


def run(name: str) -> list[Row]:
    build, qubits, layers, ensemble, most = MODELS[name]
    ansatz, states = build(qubits, layers), draw(ensemble, qubits, most, seed=0)
    algebra, rows = tncompile.lie_algebra_dimension(ansatz), []
    for count in range(1, most + 1):
        metric = tncompile.data_fisher_metric(ansatz, states[:count])
        for size in range(3, len(metric) + 1, 3):
            rank = int(np.linalg.matrix_rank(metric[:size, :size], tol=1e-11, hermitian=True))
            rows.append(
                {
                    "model": name,
                    "states": count,
                    "parameters": size,
                    "rank": rank,
                    "algebra": algebra,
                }
            )
    return rows


def plot(rows: list[Row], figure: Figure) -> None:
    *panels, last = figure.subplots(1, 4)
    for axes, (name, model) in zip(panels, grouped(rows, "model").items(), strict=False):
        for group in grouped(model, "states").values():
            axes.plot(column(group, "parameters"), column(group, "rank"))
        axes.axhline(model[0]["algebra"], color="k", linestyle=":")
        axes.set(xlabel="parameters M", ylabel="rank, for L = 1, 2, … (dotted: algebra)")
        axes.set_title(name, fontsize=10)
        last.plot(*curve(model, "states", "rank", max), "o-", label=name)
    last.set(xlabel="training states L", ylabel="greatest rank")
    last.legend(fontsize=7)


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
