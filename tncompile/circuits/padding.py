"""Add layers near the identity to a circuit."""

from collections.abc import Iterable

import numpy as np

from tncompile.circuits.circuit import Circuit, chain_circuit, fuse
from tncompile.circuits.network import Network, System
from tncompile.circuits.weyl import dissolved
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.ordering import Edge
from tncompile.tensors.matrices import evolve, from_pauli_pairs, pauli_rows

PADDING_WEIGHT = 1e-4  # a block that is exactly a product has no axes to turn about
WEAK_BLOCK = evolve(from_pauli_pairs([1, 1, 0.7] @ pauli_rows("XX", "YY", "ZZ")), PADDING_WEIGHT)


def _on_chain(chain: Chain, circuit: Circuit, layers: int, share_before: float) -> Circuit:
    before = int(share_before * (layers - circuit.layers))
    parities = (circuit.bonds[0] + np.arange(-before, layers - before)) % 2
    rows = [np.arange(parity, circuit.sites - 1, 2) for parity in parities]
    bonds, first = np.concatenate(rows), sum(map(len, rows[:before]))
    couplings = Chain(chain.couplings, 0 * chain.fields).bond_terms()
    blocks = evolve(couplings, PADDING_WEIGHT)[bonds]
    blocks[first : first + len(circuit.blocks)] = circuit.blocks
    return chain_circuit(circuit.sites, bonds, blocks)


def _following(network: Network, pairs: Iterable[Edge], layers: int) -> list[Edge]:
    """Layers to follow these pairs. Each is the colour that has waited longest."""
    last = {pair: index for index, pair in enumerate(pairs)}
    queue = sorted(network.colours, key=lambda it: np.mean([last.get(edge, -1) for edge in it]))
    return [edge for layer in range(layers * bool(queue)) for edge in queue[layer % len(queue)]]


def _on_network(network: Network, circuit: Circuit, layers: int, share_before: float) -> Circuit:
    gates = dissolved(circuit, ~network.couples(circuit.pairs) | (circuit.rank == 1))
    pairs = [(where[0], where[1]) for where, _ in gates if len(where) == 2]
    missing = layers - (circuit.layers if pairs else 0)
    while True:
        before = _following(network, pairs[::-1], int(share_before * missing))[::-1]
        after = _following(network, before + pairs, missing - int(share_before * missing))
        opening, closing = ([(edge, WEAK_BLOCK) for edge in it] for it in (before, after))
        filled = fuse(network.sites, [*opening, *gates, *closing])
        if filled.layers <= layers or missing <= 0:
            return filled
        missing -= 1


def padded(system: System, circuit: Circuit, layers: int, share_before: float) -> Circuit:
    """The circuit with so many layers in all, and that share of the new ones at its start."""
    if isinstance(system, Chain):
        return _on_chain(system, circuit, layers, share_before)
    return _on_network(system, circuit, layers, share_before)
