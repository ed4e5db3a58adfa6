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


class Echoes(NamedTuple):
    """For each site: p, and its shares of f and of the same for the product risk."""

    weights: Array
    costs: Array
    product_costs: Array


def _layers(circuit: Circuit) -> list[Layer]:
    return transfer_layers(circuit.pairs, transfer_matrices(circuit.blocks), circuit.layer_indices)


def _echo(site: int, layers: list[Layer], threshold: float) -> tuple[float, float, float]:
    cloud = PauliCloud([site], np.eye(4)[:, 1:], threshold)
    cloud.carry(layers)
    lengths = cloud.weights()
    unchanged = (lengths == 1)[:, None] & (cloud.letters(site)[:, None] == np.arange(1, 4))
    kept, strays = (cloud.values * unchanged).sum(axis=0), (cloud.values * ~unchanged) ** 2
    # Dropped strings are missing from what is kept, so near one that is read off the strays.
    stray = np.minimum(strays.sum(axis=0), 1)
    lost = np.where(kept > 0.7, stray / (1 + np.sqrt(1 - stray)), 1 - kept)
    weight = min(float(lost.sum()) / 4, 1 - 1e-16)
    shares = strays.sum(axis=1) / lengths * -math.log1p(-weight) / max(strays.sum(), 1e-300)
    return weight, float(shares.sum()), float(shares @ (1 - 3.0 ** -lengths.astype(int)))


def echoes(target: Circuit, circuit: Circuit, sites: Iterable[int], threshold: float) -> Echoes:
    """Strings below `threshold` are dropped on the way."""
    layers = _layers(circuit) + _layers(target.inverse())
    return Echoes(*np.array([_echo(site, layers, threshold) for site in sites]).T)
