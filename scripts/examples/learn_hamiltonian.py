"""Learn a chain's couplings and fields from what it makes of a few random product states."""

import numpy as np
from qiskit.quantum_info import SparsePauliOp
from scipy.linalg import expm

import tncompile

QUBITS, TIME, STATES = 6, 0.4, 2
TERMS = [(axis * 2, [k, k + 1]) for k in range(QUBITS - 1) for axis in "XYZ"]
TERMS += [("Z", [k]) for k in range(QUBITS)]


def name(letters: str, qubits: list[int]) -> str:
    return " ".join(f"{letter}{qubit}" for letter, qubit in zip(letters, qubits, strict=True))


def main() -> tuple[dict[str, float], dict[str, float]]:
    """The true coefficients and those that were learned, by term."""
    hidden = np.random.default_rng(0).uniform(-1, 1, len(TERMS))
    hamiltonian = SparsePauliOp.from_sparse_list(
        [(*term, value) for term, value in zip(TERMS, hidden, strict=True)], QUBITS
    )
    inputs = tncompile.sample_states("product", qubits=QUBITS, count=STATES).vectors()
    outputs = inputs @ expm(-1j * TIME * hamiltonian.to_matrix()).T  # the experiment

    true = {name(*term): value for term, value in zip(TERMS, hidden, strict=True)}
    found = tncompile.learn(inputs, outputs, terms=list(true), time=TIME).coefficients
    for term, value in true.items():
        print(f"{term:6} true {value:+.6f}  learned {found[term]:+.6f}")
    worst = max(abs(found[term] - value) for term, value in true.items())
    print(f"{len(true)} coefficients from {STATES} product states, all within {worst:.0e}")
    return true, found


if __name__ == "__main__":
    main()
