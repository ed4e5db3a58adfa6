"""A circuit's error by Pauli propagation, which shares no contraction with a tensor network.

W = U†V takes the Paulis on one site to sums of strings. Their change gives the weight p of the
strings of W that act on that site, whatever loops the graph has. While p is small, it also gives
their lengths. A string of length k is counted on k sites, so f = −log(1 − error) is the sum over
sites of p/k.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.matrices import Array, transfer_matrices
from tncompile.tensors.pauli_cloud import Layer, PauliCloud, transfer_layers

SAMPLE, ROUGHER = 10, 10


class Echoes(NamedTuple):
    """For each site: p, and its shares of f and of the same for the product risk."""

    weights: Array
    costs: Array
    product_costs: Array


def _layers(circuit: Circuit, threshold: float) -> list[Layer]:
    transfers = transfer_matrices(circuit.blocks)
    return transfer_layers(circuit.pairs, transfers, circuit.layer_indices, threshold)


def _echo(site: int, layers: list[Layer], threshold: float) -> tuple[float, float, float]:
    cloud = PauliCloud([site], np.eye(4)[:, 1:], threshold)
    cloud.carry(layers)
    lengths = cloud.weights()
    unchanged = (lengths == 1)[:, None] & (cloud.letters(site)[:, None] == np.arange(1, 4))
    values = cloud.values.astype(float)
    kept, strays = (values * unchanged).sum(axis=0), (values * ~unchanged) ** 2
    # Dropped strings are missing from what is kept, so near one that is read off the strays.
    stray = np.minimum(strays.sum(axis=0), 1)
    lost = np.where(kept > 0.7, stray / (1 + np.sqrt(1 - stray)), 1 - kept)
    weight = min(float(lost.sum()) / 4, 1 - 1e-16)
    shares = strays.sum(axis=1) / lengths * -math.log1p(-weight) / max(strays.sum(), 1e-300)
    return weight, float(shares.sum()), float(shares @ (1 - 3.0 ** -lengths.astype(int)))


def _halves(circuit: Circuit) -> tuple[Circuit, Circuit]:
    early = circuit.brick_layers < circuit.layers // 2
    return circuit.part(early), circuit.part(~early)


def echoes(target: Circuit, circuit: Circuit, threshold: float, midway: bool) -> Echoes:
    """Strings below `threshold` are dropped on the way.

    With `midway`, W is moved to the middle of the time, as V₁U₁†·U₂†V₂. That has the same f, and
    strings spread for only half as long. Many sites are taken at a rough threshold. With `midway`,
    a sample at this one then shows by what factor that is off.
    """
    (early, late), inverse = _halves(circuit), target.inverse()
    parts = (late, inverse, early) if midway else (circuit, inverse)

    def on(sites: Iterable[int], threshold: float) -> Array:
        layers = [layer for part in parts for layer in _layers(part, threshold)]
        return np.array([_echo(site, layers, threshold) for site in sites]).T

    if circuit.sites <= 2 * SAMPLE:
        return Echoes(*on(range(circuit.sites), threshold))
    rough = on(range(circuit.sites), ROUGHER * threshold)
    if not midway:
        return Echoes(*rough)
    # Each site of the sample stands for an equal share of f.
    order = np.argsort(rough[1])
    totals = np.cumsum(rough[1, order] + 1e-300)
    sample = order[np.searchsorted(totals, (np.arange(SAMPLE) + 0.5) / SAMPLE * totals[-1])]
    ratios = (on(sample.tolist(), threshold) + threshold**2) / (rough[:, sample] + threshold**2)
    return Echoes(*(rough * ratios.mean(axis=1, keepdims=True)))
