"""Lay a Hamiltonian's qubits along a chain."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.pauli_sum import PauliSum, label

MAX_ANGLE = 1e6  # past this, rounding in a term's angle reaches the errors that are certified
ONLY_CHAINS = "only nearest-neighbour open chains are supported so far"


@dataclass(frozen=True)
class Evolution:
    """exp(−iHt) = e^{i·phase}·exp(−i·chain), where site k of the chain is qubit `layout[k]`.

    A single qubit is followed by an idle site, which `layout` does not list.
    """

    chain: Chain
    layout: tuple[int, ...]
    phase: float


def path_order(qubits: int, edges: Iterable[tuple[int, ...]], subject: str) -> tuple[int, ...]:
    """The qubits in an order in which every edge joins neighbours."""
    neighbours: list[set[int]] = [set() for _ in range(qubits)]
    for first, second in edges:
        neighbours[first].add(second)
        neighbours[second].add(first)
    for qubit, others in enumerate(neighbours):
        if len(others) > 2:
            listed = ", ".join(map(str, sorted(others)[:6]))
            raise InputError(f"{subject} couples qubit {qubit} to qubits {listed}; {ONLY_CHAINS}")
    order: dict[int, None] = {}
    for end in range(qubits):
        ahead = {end} if len(neighbours[end]) < 2 and end not in order else set()
        while ahead:
            order[qubit := ahead.pop()] = None
            ahead = {other for other in neighbours[qubit] if other not in order}
    if len(order) < qubits:
        member = min(set(range(qubits)) - order.keys())
        raise InputError(f"{subject} has a ring through qubit {member}; {ONLY_CHAINS}")
    return tuple(order)


def couplings(hamiltonian: PauliSum) -> list[tuple[int, ...]]:
    """The pairs of qubits that the terms join."""
    for string in hamiltonian.terms:
        if len(string) > 2:
            raise InputError(
                f"the term {label(string)} acts on {len(string)} qubits; {ONLY_CHAINS}"
            )
    return [(string[0][0], string[1][0]) for string in hamiltonian.terms if len(string) == 2]


def arrange(
    hamiltonian: PauliSum, time: float, circuit_pairs: Iterable[tuple[int, ...]] = ()
) -> Evolution:
    """The evolution on a chain that also makes neighbours of all `circuit_pairs`."""
    qubits, edges = hamiltonian.qubits, couplings(hamiltonian)
    path_order(qubits, edges, "the Hamiltonian")
    layout = path_order(qubits, [*edges, *circuit_pairs], "the circuit, with the Hamiltonian,")
    site_of, sites = np.argsort(layout), max(qubits, 2)
    chain = Chain(np.zeros((sites - 1, 3, 3)), np.zeros((sites, 3)))
    for string, coefficient in hamiltonian.terms.items():
        angle = coefficient * time
        if abs(angle) > (MAX_ANGLE if string else 1e300):
            raise TooLargeError(
                f"the term {label(string)} turns by {abs(angle):.3g} radians in this time, past "
                f"the limit of {MAX_ANGLE:.0e}; check the units of the time and the coefficients"
            )
        if placed := sorted((site_of[qubit], "XYZ".index(letter)) for qubit, letter in string):
            index = (placed[0][0], *(axis for _, axis in placed))
            (chain.fields if len(placed) == 1 else chain.couplings)[index] = angle
    return Evolution(chain, layout, -hamiltonian.terms.get((), 0.0) * time)
