"""Mean infidelities over states: Haar risk and product risk."""

import math

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.risks.certificate import Certificate
from tncompile.targets.circuit_mpo import circuit_factors
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import PAULIS, dagger
from tncompile.tensors.mpo import Mpo, compress, from_dense
from tncompile.tensors.product import multiply

DENSE_SITES = 9
TOLERANCE_RATIO = 0.05  # of the error's angle


def haar_risk(error: float, qubits: int) -> float:
    """The mean infidelity over all states: 2ⁿ/(2ⁿ + 1) times the error."""
    return error / (1 + 0.5**qubits)


def _damped_weight(mpo: Mpo) -> float:
    """Σ 3^−|P|·|w_P|² over the Pauli strings P other than the identity, where W = Σ w_P·P."""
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


def product_risk(target: Mpo, circuit: Circuit, certificate: Certificate) -> tuple[float, float]:
    """The mean infidelity over Haar-random product states, and its uncertainty.

    With W = U†V = Σ w_P·P it is 1 − Σ 3^−|P|·|w_P|². The identity's share is the certified
    error. The rest is at most a third of that, so a coarse W is enough for it.
    """
    error = certificate.measured
    tolerance = max(TOLERANCE_RATIO * math.sqrt(error), 1e-7)
    if circuit.sites <= DENSE_SITES:
        mismatch = from_dense(dagger(target.to_dense()) @ circuit.to_dense(), 0, target.deviation)
    else:
        hurried = Budget(max_seconds=0)  # a circuit far from its target makes W large
        later, earlier = circuit_factors(circuit, tolerance / 4, hurried)
        rest = compress(target, tolerance / 4).adjoint()
        for factor in (later, earlier):
            rest = multiply(rest, factor, tolerance / 4, 0.7 * rest.bond_dimension, hurried)
        mismatch = rest
    amplitude, spread = math.sqrt(_damped_weight(mismatch)), mismatch.deviation / math.sqrt(3)
    least = min(max(amplitude - spread, 0) ** 2, error / 3)
    most = min((amplitude + spread) ** 2, error / 3)
    weight = min(amplitude**2, most)
    return error - weight, max(most - weight, weight - least) + certificate.uncertainty
