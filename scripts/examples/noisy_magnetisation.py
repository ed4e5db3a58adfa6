"""The melting of a Néel state on 12 noisy qubits: a fitted circuit and the best product formula."""

from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.sparse.linalg import expm_multiply

import tncompile

try:
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel, depolarizing_error
except ImportError:
    raise SystemExit('this example needs qiskit-aer: pip install ".[scripts]"') from None

QUBITS, TIMES, DEPTH = 12, (0.5, 1.0, 1.5), 3
GATE_ERROR = 0.005  # the chance of a Pauli error after each two-qubit gate
SHOTS = 250  # each is one run of the noise, on which the magnetisation is taken exactly

HAMILTONIAN = SparsePauliOp.from_sparse_list(
    [("ZZ", [k, k + 1], 1.0) for k in range(QUBITS - 1)]
    + [(axis, [k], field) for k in range(QUBITS) for axis, field in [("X", 0.75), ("Z", 0.6)]],
    QUBITS,
)
START = "01" * (QUBITS // 2)  # qubit 0 first
STAGGERED = SparsePauliOp.from_sparse_list(
    [("Z", [k], (-1) ** k / QUBITS) for k in range(QUBITS)], QUBITS
)


class Curves(NamedTuple):
    exact: np.ndarray
    fitted: np.ndarray
    formula: np.ndarray


def exact_magnetisation(time: float) -> float:
    start = Statevector.from_label(START[::-1]).data
    state = expm_multiply(-1j * time * HAMILTONIAN.to_matrix(sparse=True), start)
    return Statevector(state).expectation_value(STAGGERED).real


def noisy_magnetisation(result: tncompile.Result) -> float:
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(GATE_ERROR * 16 / 15, 2), "rzz")
    simulator = AerSimulator(method="statevector", noise_model=noise, seed_simulator=0)
    circuit = result.to_qiskit()
    circuit.save_expectation_value(STAGGERED, circuit.qubits)
    return simulator.run(circuit, shots=SHOTS).result().data()["expectation_value"]


def main() -> Curves:
    job = {"times": TIMES, "state": START, "gate": "rzz"}
    fitted = tncompile.compile(HAMILTONIAN, depth=DEPTH, **job)
    # At each time, the scheme and the number of steps with the least error, noise included.
    formulas = tncompile.compile(HAMILTONIAN, ansatz="formula", gate_error=GATE_ERROR, **job)
    curves = Curves(
        np.array([exact_magnetisation(time) for time in TIMES]),
        np.array([noisy_magnetisation(result) for result in fitted]),
        np.array([noisy_magnetisation(result) for result in formulas]),
    )
    print("time  exact  fitted (depth)  formula (depth)")
    for k, time in enumerate(TIMES):
        print(
            f"{time:4}  {curves.exact[k]:.3f}  {curves.fitted[k]:6.3f} "
            f"{fitted[k].two_qubit_depth:7}  {curves.formula[k]:7.3f} "
            f"{formulas[k].two_qubit_depth:7}"
        )
    ours, theirs = (np.abs(curve - curves.exact).mean() for curve in curves[1:])
    print(f"mean deviation: fitted {ours:.3f}, formula {theirs:.3f}")
    return curves


if __name__ == "__main__":
    main()
