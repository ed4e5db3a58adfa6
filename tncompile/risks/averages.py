"""Mean infidelities over states, from the Pauli weights |w_P|² of W = U†V = Σ w_P·P.

Over all states the mean is 2ⁿ/(2ⁿ + 1)·(1 − |w_I|²). Over random product states it is
1 − Σ 3^−|P|·|w_P|². For one site of those, it is ⅔ of the weight of the strings that act there.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from tncompile.errors import InputError
from tncompile.tensors.evolving import Evolving
from tncompile.tensors.matrices import PAULIS, Array, checked_unitary, dagger
from tncompile.tensors.mpo import Mpo, compress


def haar_risk(error: float, qubits: int) -> float:
    """The mean infidelity over all states: 2ⁿ/(2ⁿ + 1) times the error."""
    return error / (1 + 0.5**qubits)


def damped_weight(mpo: Mpo) -> float:
    """Σ 3^−|P|·|w_P|² over the Pauli strings P other than the identity."""
    weighted = PAULIS.conj().reshape(4, 4) * np.sqrt([[1 / 2], [1 / 6], [1 / 6], [1 / 6]])
    # The strings that are the identity so far are kept apart, so that nothing has to cancel.
    identity, others = np.ones(1, complex), np.zeros((1, 1), complex)
    for tensor in mpo.tensors:
        letters = weighted @ tensor.reshape(len(tensor), 4, -1)
        started = np.tensordot(identity, letters, 1)
        carried = np.tensordot(others, letters, 1).reshape(-1, tensor.shape[3])
        others = (
            dagger(letters.reshape(carried.shape)) @ carried + dagger(started[1:]) @ started[1:]
        )
        identity = started[0]
    return float(others.real.item())


def site_weights(mpo: Mpo) -> Array:
    """For each site, Σ |w_P|² over the Pauli strings that act on it."""
    canonical = Evolving(compress(mpo, 0))
    letters = PAULIS[1:].conj().reshape(3, 4) / np.sqrt(2)
    parts = (abs(letters @ it.reshape(len(it), 4, -1)) ** 2 for it in canonical.tensors)
    return np.array(
        [it**2 @ part.sum(axis=(1, 2)) for it, part in zip(canonical.values, parts, strict=True)]
    )


@dataclass(frozen=True)
class UnitaryRisks:
    """Exact figures for two matrices. They mean what they mean in a `Verification`."""

    error: float
    haar_risk: float
    product_risk: float
    local_risk: float
    local_errors: tuple[float, ...]


def unitary_risks(target: Any, circuit: Any) -> UnitaryRisks:
    """The risks of one unitary matrix against another, in Qiskit's qubit order."""
    target, circuit = checked_unitary(target, "target"), checked_unitary(circuit, "circuit")
    if target.shape != circuit.shape:
        raise InputError(f"the target has {len(target)} rows, but the circuit has {len(circuit)}")
    return mismatch_risks(dagger(target) @ circuit)


def mismatch_risks(mismatch: Array) -> UnitaryRisks:
    """The same from U†V."""
    qubits = len(mismatch).bit_length() - 1
    legs = np.arange(2 * qubits).reshape(2, qubits).T[::-1].ravel()
    amplitudes = mismatch.reshape((2,) * 2 * qubits).transpose(legs)
    for _ in range(qubits):
        amplitudes = amplitudes.reshape(4, -1).T @ PAULIS.conj().reshape(4, 4).T / 2
    weights = abs(amplitudes.ravel()) ** 2
    weights[0] = 0
    error, kept = float(weights.sum()), reduce(np.kron, [np.array([3, 1, 1, 1]) / 3] * qubits)
    local = [2 / 3 * float(weights.reshape(4**k, 4, -1)[:, 1:].sum()) for k in range(qubits)]
    return UnitaryRisks(
        error,
        haar_risk(error, qubits),
        error - float(weights @ kept),
        sum(local) / qubits,
        tuple(local),
    )
