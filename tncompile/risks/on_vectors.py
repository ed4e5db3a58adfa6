"""The error of a circuit on few sites, from dense vectors."""

import math

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network
from tncompile.risks.averages import mismatch_risks
from tncompile.risks.certificate import Certificate, Risks, within
from tncompile.risks.held_out import estimate, mean_interval
from tncompile.targets.ensembles import haar_product
from tncompile.targets.target import certifying_tolerance
from tncompile.targets.vector_target import Columns, VectorTarget, apply_target
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import from_dense
from tncompile.tensors.mps import flip_chances

EXACT_SITES = 10
PRODUCT_STATES = 16
HELD_OUT = 3  # a key that keeps these vectors apart from those of a fit


def vector_count(sites: int) -> int:
    """A whole basis, or a few random vectors: the infidelity of one scatters by about 2^(−n/2)."""
    return 2**sites if sites <= EXACT_SITES else min(max(2**18 >> sites, 8), 64)


def _infidelities(columns: Columns, moved: Array) -> Array:
    """Each vector's, in a form that keeps its digits when it is small."""
    wanted, count = columns.outputs, moved.shape[1]
    stray = moved - count * (wanted.conj() * moved).sum(axis=0) * wanted
    return np.asarray(np.minimum(count * (abs(stray) ** 2).sum(axis=0), 1))


class VectorJudge:
    """Exact on a whole basis. On random vectors, their mean infidelity is the Haar risk."""

    def __init__(self, network: Network, budget: Budget, seed: int) -> None:
        self._network, self._seed = network, [seed, HELD_OUT]
        self._target = VectorTarget(network, budget, self._seed, vector_count(network.sites))

    def prepare(self, error: float) -> None:
        self._target.fine(certifying_tolerance(error))

    def certify(self, circuit: Circuit, expected_error: float) -> Certificate:
        columns = self._target.fine(certifying_tolerance(expected_error))
        moved = circuit.apply(columns.inputs)
        for _ in range(3):
            overlap = complex(np.vdot(columns.outputs, moved))
            columns, last = (
                self._target.fine(certifying_tolerance(1 - min(abs(overlap), 1) ** 2)),
                columns,
            )
            if columns is last:
                break
        overlap = complex(np.vdot(columns.outputs, moved))
        if circuit.sites <= EXACT_SITES:
            return within(overlap, columns.deviation, circuit)
        stretch = 1 + 0.5**circuit.sites
        return estimate(_infidelities(columns, moved), columns.deviation, stretch, overlap, circuit)

    def risks(self, circuit: Circuit, certificate: Certificate) -> Risks:
        if circuit.sites <= EXACT_SITES:
            outputs = self._target.fine(math.inf).outputs * math.sqrt(2**circuit.sites)
            found = mismatch_risks(dagger(outputs) @ circuit.to_dense())
            return Risks(
                found.product_risk, certificate.uncertainty, np.array(found.local_errors[::-1])
            )
        random = np.random.default_rng(self._seed)
        states = [haar_product(random, circuit.sites) for _ in range(PRODUCT_STATES)]
        inputs = np.hstack([it.to_dense() for it in states]) / math.sqrt(len(states))
        columns = apply_target(self._network, inputs, certifying_tolerance(certificate.error))
        echoes = circuit.inverse().apply(columns.outputs)
        samples = _infidelities(columns._replace(outputs=inputs), echoes)
        flips = [
            flip_chances(from_dense(it[:, None], 1e-7), state)
            for it, state in zip(echoes.T, states, strict=True)
        ]
        (low, high), mean = mean_interval(samples), float(samples.mean())
        return Risks(mean, max(high - mean, mean - low), np.mean(flips, axis=0))
