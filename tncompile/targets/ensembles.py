"""Random states, from the ensembles of Caro et al. and from two that are not locally scrambled."""

from collections.abc import Callable

import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.pauli_sum import check_size
from tncompile.options import choice, whole
from tncompile.targets.states import States, check_vector_size
from tncompile.tensors.evolving import Evolving
from tncompile.tensors.machine import available_memory, own_machine
from tncompile.tensors.matrices import PAULIS, Array
from tncompile.tensors.mpo import Mpo, from_dense
from tncompile.tensors.mps import Mps, product_state

Random = np.random.Generator

# The most that the error can be, as a multiple of the mean infidelity over the ensemble. Lemma 1
# of Caro et al. gives 2. A Pauli string P keeps a product state with the chance 3^−|P| ≤ ⅓, which
# gives 3/2. A 2-design has 1 + 2⁻ⁿ, which is at most that.
ERROR_OVER_RISK = {
    "product": 1.5,
    "stabiliser": 1.5,
    "blocks": 2.0,
    "haar": 1.5,
    "design": 1.5,
    "circuit": 2.0,
}


def haar_vectors(random: Random, count: int, size: int) -> Array:
    drawn = random.normal(size=(count, size, 2)) @ [1, 1j]
    return np.asarray(drawn / np.linalg.norm(drawn, axis=1, keepdims=True))


def haar_gates(random: Random, count: int) -> Array:
    bases, triangles = np.linalg.qr(haar_vectors(random, count, 16).reshape(-1, 4, 4))
    return np.asarray(bases * np.exp(1j * np.angle(triangles.diagonal(0, 1, 2)))[:, None])


def haar_product(random: Random, qubits: int, _: int = 0) -> Mps:
    return product_state(haar_vectors(random, qubits, 2))


def _stabiliser_product(random: Random, qubits: int, _: int) -> Mps:
    six = np.linalg.eigh(PAULIS[1:])[1].mT.reshape(6, 2)
    return product_state(random.choice(six, qubits))


def _basis(random: Random, qubits: int, _: int) -> Mps:
    return product_state(random.choice(np.eye(2), qubits))


def _haar(random: Random, qubits: int, _: int = 0) -> Mps:
    check_vector_size(qubits, "a Haar-random state")
    return from_dense(haar_vectors(random, 1, 2**qubits).T, 0)


def _blocks(random: Random, qubits: int, size: int) -> Mps:
    parts = (_haar(random, min(size, qubits - start)) for start in range(0, qubits, size))
    return Mpo(tuple(tensor for part in parts for tensor in part.tensors))


def _design(random: Random, qubits: int, _: int) -> Mps:
    from qiskit.quantum_info import Statevector, random_clifford

    check_vector_size(qubits, "a state from a 2-design")
    return from_dense(Statevector(random_clifford(qubits, random).to_circuit()).data[:, None], 0)


def _circuit(random: Random, qubits: int, layers: int) -> Mps:
    state = Evolving(haar_product(random, qubits))
    for layer in range(layers):
        bonds = np.arange(layer % 2, qubits - 1, 2)
        state.apply_layer(bonds, haar_gates(random, len(bonds)), 0)
    return state.mpo()


def _number(random: Random, qubits: int, particles: int) -> Mps:
    check_vector_size(qubits, "a state of fixed particle number")
    if particles > qubits:
        raise InputError(f"{particles} particles do not fit on {qubits} qubits")
    sector = np.bitwise_count(np.arange(2**qubits)) == particles
    vector = np.zeros((2**qubits, 1), complex)
    vector[sector] = haar_vectors(random, 1, int(sector.sum())).T
    return from_dense(vector, 0)


# name: (how to draw one, the keyword that it takes)
ENSEMBLES: dict[str, tuple[Callable[[Random, int, int], Mps], str | None]] = {
    "product": (haar_product, None),
    "stabiliser": (_stabiliser_product, None),
    "blocks": (_blocks, "block_size"),
    "haar": (_haar, None),
    "design": (_design, None),
    "circuit": (_circuit, "layers"),
    "number": (_number, "particles"),
    "basis": (_basis, None),
}


def sample_states(
    ensemble: str,
    qubits: int,
    count: int,
    *,
    block_size: int | None = None,
    layers: int | None = None,
    particles: int | None = None,
    seed: int = 0,
) -> States:
    """Draw independent states from an ensemble. docs/learning.md lists them."""
    ensemble, qubits = choice("ensemble", ensemble), whole("qubits", qubits, least=1)
    count, random = whole("count", count, least=1), np.random.default_rng(whole("seed", seed))
    check_size(qubits)
    draw, keyword = ENSEMBLES[ensemble]
    given = {"block_size": block_size, "layers": layers, "particles": particles}
    for name, value in given.items():
        if (value is None) == (name == keyword):
            verb = "needs" if value is None else "does not take"
            raise InputError(f"the ensemble {ensemble!r} {verb} {name}")
    setting = whole(keyword, given[keyword], int(keyword != "particles")) if keyword else 0
    bits = {"blocks": setting // 2, "circuit": setting, "haar": 10, "design": 10}.get(ensemble, 0)
    if 16 * count * qubits * (16 + 4 ** min(bits, qubits // 2, 50)) > available_memory():
        raise TooLargeError(f"{count} such states of {qubits} qubits do not fit in memory")
    with own_machine():
        return States(tuple(draw(random, qubits, setting) for _ in range(count)), ensemble)
