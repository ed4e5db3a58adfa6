"""The Weyl (KAK) form of two-qubit blocks, and what a circuit costs in a native gate."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.tensors.matrices import Array, product_factors

ZERO_ANGLE = 1e-11  # well above the decomposition's rounding; dropping it adds an error of 1e-23


class Weyl(NamedTuple):
    """Each block, up to a phase, as after·exp(−i(α·XX + β·YY + γ·ZZ)/2)·before.

    `before` and `after` hold a 2×2 matrix per site, and π/2 ≥ α ≥ β ≥ |γ| are the `angles`.
    """

    before: Array
    angles: Array
    after: Array

    def gate_counts(self, gate: str) -> Array:
        """The fewest gates of this kind that make each block."""
        rotations = np.count_nonzero(abs(self.angles) > ZERO_ANGLE, axis=1)
        if gate == "su4":
            return np.asarray(np.minimum(rotations, 1))
        is_cz = self.angles[:, 0] > math.pi / 2 - ZERO_ANGLE
        return np.asarray(rotations + (gate == "cz") * ((rotations == 1) & ~is_cz))


def decompose(blocks: Array) -> Weyl:
    # Importing Qiskit takes longer than a small `inspect` does.
    from qiskit.synthesis import TwoQubitWeylDecomposition

    before, after = np.empty((2, len(blocks), 2, 2, 2), complex)
    angles = np.empty((len(blocks), 3))
    # Qiskit's exponent has the other sign. With any other `fidelity`, it drops small angles.
    seen: dict[bytes, int] = {}  # a uniform circuit has few distinct blocks
    firsts = [seen.setdefault(block.tobytes(), index) for index, block in enumerate(blocks)]
    for index in seen.values():
        block = blocks[index].conj()
        form = TwoQubitWeylDecomposition(block, fidelity=None)
        before[index], after[index] = (form.K2l, form.K2r), (form.K1l, form.K1r)
        angles[index] = form.a, form.b, form.c
    return Weyl(before[firsts].conj(), 2 * angles[firsts], after[firsts].conj())


def dissolved(circuit: Circuit, products: Array) -> list[tuple[tuple[int, ...], Array]]:
    """The circuit's gates, with each block that `products` marks as two one-qubit gates."""
    halves = iter(product_factors(circuit.blocks[products]))
    gates: list[tuple[tuple[int, ...], Array]] = []
    for pair, block, split in zip(circuit.pairs.tolist(), circuit.blocks, products, strict=True):
        gates += zip(zip(pair), next(halves), strict=True) if split else [(tuple(pair), block)]
    return gates


def simplify(circuit: Circuit) -> tuple[Circuit, Weyl]:
    """Dissolve the blocks that are products, and merge the blocks that this makes neighbours."""
    while True:
        weyl = decompose(circuit.blocks)
        entangling = weyl.gate_counts("su4")
        if entangling.all() and circuit.sites > 2:
            return circuit, weyl
        fused = fuse(circuit.sites, dissolved(circuit, entangling == 0))
        if len(fused.blocks) == len(circuit.blocks):
            return circuit, weyl
        circuit = fused


def two_qubit_depth(pairs: Iterable[Sequence[int]]) -> int:
    """The depth of gates on these pairs, each placed as early as it can be."""
    busy: Counter[int] = Counter()
    for first, second in pairs:
        busy[first] = busy[second] = max(busy[first], busy[second]) + 1
    return max(busy.values(), default=0)


def native_size(circuit: Circuit, gate: str) -> tuple[int, int]:
    """The two-qubit depth and gates, with each block in its fewest gates of this kind."""
    circuit, weyl = simplify(circuit)
    pairs = np.repeat(circuit.pairs, weyl.gate_counts(gate), axis=0).tolist()
    return two_qubit_depth(pairs), len(pairs)


def native_depth(circuit: Circuit, gate: str) -> int:
    return native_size(circuit, gate)[0]
