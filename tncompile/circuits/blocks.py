"""Ansätze whose blocks take a given number of native gates.

A block is a core between one-qubit gates. The core moves in the largest group that its gates
can make: diagonal matrices for one RZZ, matchgates for two RZZ or two CZ, and SU(4) for three.
"""

import math
from dataclasses import dataclass

import numpy as np

from tncompile.circuits.ansatz import Ansatz, ends_wires
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import Splitting, Stages, formula_circuit, splittings
from tncompile.circuits.network import System
from tncompile.circuits.padding import padded
from tncompile.circuits.weyl import decompose
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.matrices import HADAMARD, Array, evolve, from_pauli_pairs, kron, pauli_rows

PHASES, TILTS = ("ZI", "IZ"), ("XI", "YI", "IX", "IY")
HOPS = ("XX+YY", "XY-YX")
# The directions of the core, for 0, 1, 2 and 3 gates.
CORES = (
    PHASES,
    (*PHASES, "ZZ"),
    (*PHASES, "XX", "YY", "XY", "YX"),
    (*PHASES, *TILTS, *(a + b for a in "XYZ" for b in "XYZ")),
)
CONSERVING_CORES = (PHASES, (*PHASES, "ZZ"), (*PHASES, *HOPS), (*PHASES, *HOPS, "ZZ"))
# A block that is exactly a product has no axes to turn about. This small angle gives it some.
LEAST_ANGLE = 1e-7


def _directions(cores: tuple[tuple[str, ...], ...], counts: Array) -> Array:
    table = np.zeros((len(cores), len(cores[-1]), 16))
    for rows, labels in zip(table, cores, strict=True):
        rows[: len(labels)] = pauli_rows(*labels)
    return np.asarray(table[counts, : len(cores[counts.max()])])


def _rotations(labels: tuple[str, ...], angles: Array) -> Array:
    return evolve(from_pauli_pairs(angles @ pauli_rows(*labels)), 0.5)


def _general(
    circuit: Circuit, counts: Array, fixed: bool
) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """Factors and directions, after dropping the smallest Weyl angles."""
    before, angles, after = decompose(circuit.blocks)
    angles[np.arange(3) >= counts[:, None]] = 0
    single = counts == 1
    angles[single, 2] = math.pi / 2 if fixed else np.maximum(angles[single, 0], LEAST_ANGLE)
    angles[single, 0] = 0
    before[single], after[single] = HADAMARD @ before[single], after[single] @ HADAMARD
    factors = (
        kron(before[:, 0], before[:, 1]),
        _rotations(("XX", "YY", "ZZ"), angles),
        kron(after[:, 0], after[:, 1]),
    )
    # One-qubit gates after a block are those before the next, unless the wire ends there.
    tilts = (counts < 3)[:, None, None] * pauli_rows(*TILTS)
    ending = ends_wires(circuit.sites, circuit.pairs) & (counts < 3)[:, None]
    final = np.repeat(ending, 3, axis=1)[:, :, None] * pauli_rows(
        "XI", "YI", "ZI", "IX", "IY", "IZ"
    )
    cores = (PHASES, PHASES, *CORES[2:]) if fixed else CORES
    return factors, (tilts, _directions(cores, counts), final)


def _conserving(
    circuit: Circuit, counts: Array, fixed: bool
) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """Factors and directions, after dropping the hopping or the ZZ angle that does not fit."""
    blocks = circuit.blocks.copy()
    phases = np.exp(1j * np.angle(blocks[counts < 2].diagonal(0, 1, 2)))
    blocks[counts < 2] = phases[:, :, None] * np.eye(4)
    angles = np.angle(np.linalg.det(blocks[:, 1:3, 1:3]) / (blocks[:, 0, 0] * blocks[:, 3, 3])) / 2
    wanted = np.where(counts % 2, angles, 0)
    single = counts == 1
    wanted[single] = math.pi / 2 if fixed else wanted[single] + LEAST_ANGLE
    blocks = _rotations(("ZZ",), (wanted - angles)[:, None]) @ blocks
    cores = (PHASES, PHASES, *CONSERVING_CORES[2:]) if fixed else CONSERVING_CORES
    return (blocks,), (_directions(cores, counts),)


@dataclass(frozen=True)
class BlockShape:
    """A brickwork with `counts[l]` native gates in each block of layer l. An su4 counts as three.

    `kind` is the count that the shape would have throughout, if the depth were a multiple of it.
    """

    kind: int
    counts: tuple[int, ...]
    gate: str
    conserving: bool

    @property
    def layers(self) -> int:
        return len(self.counts)

    @property
    def rank(self) -> int:
        return 2 if max(self.counts) < 2 else 4

    def splittings(self, chain: Chain) -> list[Splitting]:
        return splittings(chain, self.conserving)

    def formula_layers(self, splitting: Splitting, stages: Stages) -> int:
        return splitting.layers(stages, merge=self.kind > 1)

    def block_counts(self, system: System, circuit: Circuit) -> Array:
        """Each block's native gates. A pair that the system does not couple gets none."""
        counts = np.pad(self.counts, (0, circuit.layers))
        return np.asarray(counts[circuit.brick_layers] * system.couples(circuit.pairs))

    def lay(self, circuit: Circuit, counts: Array) -> Ansatz:
        """The ansatz nearest to a brickwork, with `counts[i]` native gates in block i."""
        rank = 2 if counts.max() < 2 else 4
        if counts.min() == 3 and not self.conserving:
            factors, directions = (circuit.blocks,), (_directions(CORES, counts),)
            return Ansatz(circuit.sites, circuit.pairs, factors, directions, rank)
        project = _conserving if self.conserving else _general
        return Ansatz(
            circuit.sites, circuit.pairs, *project(circuit, counts, self.gate == "cz"), rank
        )

    def from_circuit(self, system: System, circuit: Circuit, share_before: float = 0.5) -> Ansatz:
        """The same for a circuit with fewer layers, padded with blocks near the identity."""
        filled = padded(system, circuit, self.layers, share_before)
        return self.lay(filled, self.block_counts(system, filled))

    def from_formula(self, chain: Chain, splitting: Splitting, stages: Stages) -> Ansatz:
        circuit = formula_circuit(splitting.groups(chain), stages, merge=self.kind > 1)
        return self.from_circuit(chain, circuit)


def freed(circuit: Circuit, gate: str, conserving: bool = False) -> Ansatz:
    """The circuit as an ansatz in which each block keeps its number of native gates."""
    counts = decompose(circuit.blocks).gate_counts(gate) * (3 if gate == "su4" else 1)
    if conserving:  # a lone rotation that is not diagonal would break the symmetry
        counts = np.maximum(counts, 2 * (abs(circuit.blocks[:, 1, 2]) > 1e-12))
    return BlockShape(1, (), gate, conserving).lay(circuit, counts)


def block_shapes(depth: int, gate: str, conserving: bool) -> list[BlockShape]:
    """The ways to spend a depth on blocks of one, two or three gates, the fuller ones inside."""

    def spread(total: int, layers: int) -> tuple[int, ...]:
        least, fuller = divmod(total, max(layers, 1))
        outside = (layers - fuller) // 2
        counts = [least + (outside <= layer < outside + fuller) for layer in range(layers)]
        return (*counts, *[0] * (2 - layers))

    if gate == "su4":
        return [BlockShape(3, spread(3 * depth, depth), gate, conserving)]
    options = [(1, depth), (2, depth // 2), (3, -(-depth // 3))]
    if gate == "rzz":  # a lone RZZ can be weak, and so can open or close a circuit; a CZ cannot
        options.append((2, depth // 2 + 1))
    shapes: dict[tuple[int, ...], BlockShape] = {}
    for kind, layers in options:
        counts = spread(depth, layers)
        if sum(counts) == depth and max(counts) <= 3:
            shapes.setdefault(counts, BlockShape(kind, counts, gate, conserving))
    return list(shapes.values())
