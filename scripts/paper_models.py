"""The Hamiltonian of Caro et al., and the ansätze of Haug."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import XXPlusYYGate
from qiskit.quantum_info import Operator, SparsePauliOp

import tncompile


class CaroChain:
    """Eq. 12: Σ ZZ, which is known, and Σ p·XX + Σ q·X + Σ r·Z, which is to be learned."""

    time = 0.1

    def __init__(self, qubits: int) -> None:
        self.qubits, k = qubits, np.arange(1, qubits + 1) * np.pi / qubits
        bonds = [[site, site + 1] for site in range(qubits - 1)]
        self._terms = [("XX", bond) for bond in bonds]
        self._terms += [(letter, [site]) for letter in "XZ" for site in range(qubits)]
        self.terms = [" ".join(map("{}{}".format, *term, strict=True)) for term in self._terms]
        self.coefficients = np.concatenate([np.sin(k[:-1] / 2), np.sin(k), np.cos(k)])
        self.known = SparsePauliOp.from_sparse_list([("ZZ", bond, 1) for bond in bonds], qubits)
        self.hamiltonian = self.known + self.part(self.coefficients, "XZ")

    def part(self, coefficients: Sequence[float], letters: str) -> SparsePauliOp:
        """The unknown terms that are made of these letters."""
        terms = zip(self._terms, coefficients, strict=True)
        chosen = [(*term, value) for term, value in terms if term[0][0] in letters]
        return SparsePauliOp.from_sparse_list(chosen, self.qubits)


def hardware_efficient(qubits: int, layers: int) -> QuantumCircuit:
    """Each layer is Ry and Rz on every qubit, and then a ring of CNOTs."""
    circuit, angles = QuantumCircuit(qubits), iter(ParameterVector("a", 2 * qubits * layers))
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.ry(next(angles), qubit)
            circuit.rz(next(angles), qubit)
        for qubit in range(qubits):
            circuit.cx(qubit, (qubit + 1) % qubits)
    return circuit


def xy_ansatz(qubits: int, layers: int) -> QuantumCircuit:
    """Each layer is Rz on the even qubits, and then √iSWAP on alternate bonds of a ring."""
    circuit = QuantumCircuit(qubits)
    for layer in range(layers):
        for qubit in range(0, qubits, 2):
            circuit.rz(Parameter(f"a{circuit.num_parameters:04}"), qubit)
        for qubit in range(layer % 2, qubits, 2):
            circuit.append(XXPlusYYGate(-np.pi / 2), [qubit, (qubit + 1) % qubits])
    return circuit


def draw(ensemble: str, qubits: int, count: int, seed: int) -> np.ndarray:
    """Vectors of random product states, or of random states of one particle."""
    particles = 1 if ensemble == "number" else None
    return tncompile.sample_states(
        ensemble, qubits, count, particles=particles, seed=seed
    ).vectors()


def learn_member(
    ansatz: QuantumCircuit, target: np.ndarray, inputs: np.ndarray, seed: int
) -> tuple[float, np.ndarray]:
    """One descent from random angles: the training cost, and the matrix that was learned."""
    start = np.random.default_rng([seed, 1]).uniform(0, 2 * np.pi, ansatz.num_parameters)
    learned = tncompile.learn(inputs, inputs @ target.T, ansatz=ansatz, start=start, held_out=0)
    return learned.training_cost, Operator(ansatz.assign_parameters(learned.parameters)).data


def random_member(ansatz: QuantumCircuit, seed: int) -> np.ndarray:
    angles = np.random.default_rng([seed, 2]).uniform(0, 2 * np.pi, ansatz.num_parameters)
    return Operator(ansatz.assign_parameters(angles)).data


def mean_infidelity(target: np.ndarray, learned: np.ndarray, states: np.ndarray) -> float:
    overlaps = ((states @ target.T).conj() * (states @ learned.T)).sum(axis=1)
    return max(float(np.mean(1 - abs(overlaps) ** 2)), 1e-16)
