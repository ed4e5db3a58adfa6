"""Caro et al., Fig. 3: a Hamiltonian learned from two product states, on up to 100 qubits."""

from experiments import Figure, Row, column, grouped, reproduce
from paper_models import CaroChain

import tncompile


def cases(quick: bool) -> list[tuple[int, int]]:
    sizes, steps = ((4, 16), (2,)) if quick else ((4, 6, 8, 10, 12, 50, 100), (2, 3, 4, 5))
    return [(qubits, count) for qubits in sizes for count in steps]


def run(case: tuple[int, int]) -> list[Row]:
    qubits, steps = case
    chain, states = CaroChain(qubits), tncompile.sample_states("product", qubits, 2, seed=qubits)
    pairs = tncompile.make_pairs(chain.hamiltonian, chain.time, states, tolerance=1e-7)
    learned = tncompile.learn(
        pairs, terms=chain.terms, known=chain.known, time=chain.time, steps=steps
    )
    checked = tncompile.verify(chain.hamiltonian, learned.to_qasm(), chain.time)
    row = {"qubits": qubits, "steps": steps, "training_cost": learned.training_cost}
    worst = float(abs(chain.coefficients - learned.parameters).max())
    return [
        row
        | {
            "product_risk": checked.product_risk,
            "haar_risk": checked.haar_risk,
            "coefficient_error": worst,
        }
    ]


def plot(rows: list[Row], figure: Figure) -> None:
    for axes, risk in zip(figure.subplots(1, 2, sharey=True), ("product", "haar"), strict=True):
        for qubits, group in grouped(rows, "qubits").items():
            axes.loglog(
                column(group, "training_cost"),
                column(group, f"{risk}_risk"),
                "o-",
                label=f"n = {qubits}",
            )
        costs = sorted(column(rows, "training_cost"))
        axes.plot(costs, costs, "k:", label="risk = cost")
        axes.set(xlabel="training cost on 2 product states", ylabel=f"{risk.title()} risk")
    axes.legend(ncols=2)


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
