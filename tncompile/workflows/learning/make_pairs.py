"""Training data from a Hamiltonian."""

from typing import Any

import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.hamiltonians.pauli_sum import PauliSum
from tncompile.options import evolution_time, real
from tncompile.targets.pairs import DENSE_QUBITS, Pairs
from tncompile.targets.state_evolution import Stepper, forecast_states
from tncompile.targets.states import States, read_states
from tncompile.tensors.machine import own_machine
from tncompile.tensors.mpo import Mpo

MAX_TOTAL_ANGLE = 1e5  # the work on vectors grows with it


def _on_vectors(hamiltonian: PauliSum, time: float, states: States) -> States:
    from qiskit.quantum_info import SparsePauliOp
    from scipy.sparse.linalg import expm_multiply

    if (angle := abs(time) * sum(map(abs, hamiltonian.terms.values()))) > MAX_TOTAL_ANGLE:
        raise TooLargeError(
            f"the terms turn by {angle:.3g} radians, past the limit of {MAX_TOTAL_ANGLE:.0e}"
        )
    terms = [
        ("".join(letter for _, letter in string), [qubit for qubit, _ in string], value)
        for string, value in hamiltonian.terms.items()
    ]
    matrix = SparsePauliOp.from_sparse_list(terms, states.qubits).to_matrix(sparse=True)
    return read_states(expm_multiply(-1j * time * matrix, states.vectors().T).T)


def make_pairs(
    target: object,
    time: float,
    states: Any,
    *,
    tolerance: float = 1e-6,
    qubit_order: str | None = None,
    key: str | None = None,
) -> Pairs:
    """Each state with what exp(−i·target·time) makes of it, to within about `tolerance`.

    Past 14 qubits they are evolved as MPS, on a chain whose qubits are numbered in order.
    """
    time, tolerance = evolution_time(time), real("tolerance", tolerance, above=1e-9, below=1)
    with own_machine() as budget:
        hamiltonian = load_hamiltonian(target, qubit_order=qubit_order, key=key)
        inputs = read_states(states)
        if hamiltonian.qubits > inputs.qubits:
            raise InputError(
                f"the Hamiltonian has {hamiltonian.qubits} qubits, and the states {inputs.qubits}"
            )
        if inputs.qubits <= DENSE_QUBITS:
            return Pairs(inputs, _on_vectors(hamiltonian, time, inputs))
        evolution = arrange(PauliSum(inputs.qubits, hamiltonian.terms), time)
        if evolution.layout != tuple(range(inputs.qubits)):
            raise InputError("number the qubits in their order along the chain")
        expected = forecast_states(evolution.chain, len(inputs), tolerance, budget)
        if expected.memory * inputs.bond_dimension**2 > budget.memory:
            raise TooLargeError(expected.refusal(budget))
        evolved = Stepper(evolution.chain, tolerance, budget).evolve(inputs.members)
        turn = np.exp(1j * evolution.phase)
        outputs = (Mpo((turn * it.tensors[0], *it.tensors[1:]), it.deviation) for it in evolved)
        return Pairs(inputs, States(tuple(outputs)))
