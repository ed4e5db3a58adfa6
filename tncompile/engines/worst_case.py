"""The worst-case error of a circuit on a few sites, and a smooth cost that stands for it."""

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.vectors import VectorEngine
from tncompile.tensors.matrices import Array, dagger


def _mismatch(target: Array, circuit: Circuit) -> tuple[Array, complex]:
    """U†V without the phase of its trace, and that phase."""
    product = dagger(target) @ circuit.to_dense()
    phase = complex(np.exp(1j * np.angle(product.trace())))
    return product / phase, phase


def spectral_distance(target: Array, circuit: Circuit) -> float:
    """‖U − e^{iφ}·V‖₂, at the φ that is reported as the global phase."""
    return float(np.linalg.norm(_mismatch(target, circuit)[0] - np.eye(len(target)), 2))


class WorstCaseCost:
    """f = (mean |ε|ᵖ)^(2/p) over the sines ε of the eigenphases of U†V.

    At p = 2 that is about the error. As p grows, it tends to the squared spectral distance.
    """

    def __init__(self, target: Array, wiring: Circuit, power: int) -> None:
        self._target, self._wiring, self._power = target, wiring, power

    def value(self, blocks: Array) -> float:
        return self.derivatives(blocks)[0]

    def derivatives(self, blocks: Array) -> tuple[float, Array]:
        mismatch, phase = _mismatch(self._target, self._wiring.with_blocks(blocks))
        sines, states = np.linalg.eigh((mismatch - dagger(mismatch)) / 2j)
        largest = max(float(abs(sines).max()), 1e-100)
        mean = max(((sines / largest) ** self._power).mean(), 1e-100)
        value = largest**2 * mean ** (2 / self._power)
        slopes = 2 * value / mean / largest * (sines / largest) ** (self._power - 1) / len(sines)
        # The phase follows the trace, and so takes away the mean of any change.
        pull = 1j * phase * self._target @ (states * (slopes - slopes.mean())) @ dagger(states)
        inputs = np.eye(len(sines), dtype=complex).reshape(1, -1)
        engine = VectorEngine(inputs, pull.reshape(1, -1), self._wiring)
        return float(value), engine.environments(blocks)[1][0]
