"""Caro et al., Fig. C1: Lemma 1 on random shallow circuits, scaled from the identity outward."""

import numpy as np
from experiments import Figure, Row, column, grouped, reproduce
from qiskit.quantum_info import Operator, random_hermitian
from scipy.linalg import expm

import tncompile


def cases(quick: bool) -> list[tuple[int, int, int]]:
    sizes, draws = ((2, 4), 1) if quick else (range(2, 11), 4)
    return [
        (qubits, layers, seed) for qubits in sizes for layers in (1, 2, 3) for seed in range(draws)
    ]


def run(case: tuple[int, int, int]) -> list[Row]:
    qubits, layers, _ = case
    random, identity = np.random.default_rng(case), np.eye(2**qubits)
    bonds = [*range(0, qubits - 1, 2), *range(1, qubits - 1, 2)] * layers
    generators = [random_hermitian(4, seed=random).data for _ in bonds]
    rows = []
    for scale in np.geomspace(0.003, 1, 12).tolist():
        circuit = Operator(identity)
        for bond, generator in zip(bonds, generators, strict=True):
            circuit = circuit.compose(expm(-1j * scale * generator), [bond, bond + 1])
        risks = tncompile.unitary_risks(identity, circuit.data)
        rows.append(
            {
                "qubits": qubits,
                "layers": layers,
                "product_risk": risks.product_risk,
                "error": risks.error,
            }
        )
    return rows


def plot(rows: list[Row], figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    for qubits, group in grouped(rows, "qubits").items():
        risks, errors = (np.array(column(group, key)) for key in ("product_risk", "error"))
        left.plot(risks, errors, ".", label=f"n = {qubits}")
        right.semilogx(risks, errors / risks, ".")
    for factor, style, label in (1, "-", "Lemma 1"), (2, "-", None), (1.5, "--", "3/2"):
        left.plot([0, 1 / factor], [0, 1], "k" + style, linewidth=1, label=label)
        right.axhline(factor, color="k", linestyle=style, linewidth=1)
    left.set(xlabel="product risk", ylabel="error = (d + 1)/d × Haar risk")
    right.set(xlabel="product risk", ylabel="error / product risk")
    left.legend(ncols=2, fontsize=8)


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
