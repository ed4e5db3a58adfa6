"""How often the held-out interval holds the exact error, over seeded random jobs."""

import numpy as np
from experiments import Figure, Row, column, grouped, reproduce
from qiskit import qasm2
from qiskit.quantum_info import Operator, SparsePauliOp
from scipy.linalg import expm

import tncompile


def cases(quick: bool) -> range:
    return range(5 if quick else 400)


def trial(seed: int) -> Row:
    """A fit on few states, a product formula, or a near-exact circuit with one qubit turned.

    In the last, the error is 3/2 of the product risk, which is the edge of the interval.
    """
    random, kind = np.random.default_rng(seed), ("formula", "fit", "turned")[seed % 3]
    qubits, time = int(random.integers(2, 7 if kind == "fit" else 10)), random.uniform(-1, 1)
    labels = [*random.choice(["XX", "YY", "ZZ", "XZ"], 2), *random.choice(list("XYZ"), 2)]
    terms = [
        (label, range(site, site + len(label)), random.normal())
        for label in labels
        for site in range(qubits + 1 - len(label))
    ]
    hamiltonian = SparsePauliOp.from_sparse_list(terms, qubits)
    settings = {"gate": "su4", "certify": "product", "seed": seed}
    if kind == "fit":
        settings |= {"depth": int(random.integers(2, 5)), "samples": int(random.integers(2, 12))}
    else:
        settings |= {"ansatz": "formula", "depth": int(random.integers(3, 14))}
    if kind == "turned":
        time, settings["certify"] = time / 10, "operator"
    result = tncompile.compile(hamiltonian, time, **settings)
    circuit = qasm2.loads(result.to_qasm())
    if kind == "turned":
        circuit.rx(random.uniform(0.02, 1), int(random.integers(qubits)))
        result = tncompile.verify(hamiltonian, circuit, time, certify="product", seed=seed)
    mismatch = expm(1j * time * hamiltonian.to_matrix()) @ Operator(circuit).data
    exact = (
        float(np.linalg.norm(mismatch - np.eye(2**qubits) * mismatch.diagonal().mean()) ** 2)
        / 2**qubits
    )
    row = {"seed": seed, "kind": kind, "qubits": qubits, "exact": exact, "estimate": result.error}
    spread = result.error_uncertainty
    return row | {"uncertainty": spread, "held": abs(exact - result.error) <= spread}


def run(seed: int) -> list[Row]:
    return [trial(seed)]


def plot(rows: list[Row], figure: Figure) -> None:
    axes = figure.subplots()
    for kind, group in grouped(rows, "kind").items():
        places = [(it["exact"] - it["estimate"]) / it["uncertainty"] for it in group]
        axes.semilogx(np.maximum(column(group, "exact"), 1e-15), places, ".", label=kind)
    axes.axhspan(-1, 1, color="0.92", zorder=0)
    title = f"{sum(column(rows, 'held'))} of {len(rows)} intervals hold the exact error"
    axes.set(xlabel="exact error", ylabel="(exact − estimate) / uncertainty", title=title)
    axes.legend()


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
