"""A network's unitary on few sites, known by what it does to dense vectors."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network, System, as_network
from tncompile.hamiltonians.drive import Drive
from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.targets.evolution import converged
from tncompile.targets.target import fitting_tolerance
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import Array, evolve
from tncompile.tensors.mpo import Mpo

TRAINING_AMPLITUDES = 2**12  # or the whole unitary, if that has fewer
MAX_DIAGONALISED = 12  # sites


class Columns(NamedTuple):
    """Orthogonal vectors of total norm one, and their images to within `deviation`.

    ⟨outputs|V|inputs⟩ is Tr(U†V)/2ⁿ if they are a whole basis, and else an estimate of it.
    """

    inputs: Array
    outputs: Array
    deviation: float


def pauli_action(sites: int, string: PauliString) -> tuple[int, Array]:
    """x and the phases p such that (P·ψ)[k] = p[k]·ψ[k xor x]."""
    flips, signs = (
        sum(1 << (sites - 1 - site) for site, letter in string if letter in letters)
        for letters in ("XY", "YZ")
    )
    odd = np.bitwise_count(np.arange(2**sites) & signs) & 1
    return flips, (-1j) ** (flips & signs).bit_count() * (1 - 2.0 * odd)


def _sparse(sites: int, drive: Drive, angles: Array) -> Any:
    rows: dict[int, Array] = {0: np.zeros(2**sites, complex)}
    for string, angle in zip(drive.strings, angles, strict=True):
        flips, phases = pauli_action(sites, string)
        rows[flips] = rows.get(flips, 0) + angle * phases
    columns = (np.arange(2**sites)[:, None] ^ list(rows)).ravel()
    entries = np.stack(list(rows.values()), axis=1).ravel()
    matrix = scipy.sparse.csr_array((entries, columns, np.arange(2**sites + 1) * len(rows)))
    matrix.eliminate_zeros()
    return matrix


def evolution_cost(network: Network, columns: int) -> tuple[float, float, bool]:
    """Multiply-adds and bytes to evolve vectors, and whether that is by diagonalising."""
    side, drive = 2.0**network.sites, network.drive
    if isinstance(network.unitary, Circuit):
        return 40 * side * columns * len(network.unitary.blocks), 100 * side * columns, False
    bands = len({tuple(site for site, letter in it if letter != "Z") for it in drive.strings})
    products = 3 * drive.sizes.sum() + 15 * len(drive.parts)
    work = products * (6 * side * columns * (bands + 4) + 3e5)
    if network.sites <= MAX_DIAGONALISED and (dense := 8 * side**3 * len(drive.parts)) < work:
        return dense, 100 * side**2, True
    return work, side * (80 * bands + 100 * columns), False


def _evolved(network: Network, vectors: Array, rows: Array) -> Array:
    from scipy.sparse.linalg import expm_multiply

    diagonalise = evolution_cost(network, vectors.shape[1])[2] and network.drive.pulses is None
    for angles in rows:
        matrix = _sparse(network.sites, network.drive, angles)
        if diagonalise or network.sites <= 5:
            vectors = evolve(matrix.toarray()) @ vectors
        else:
            vectors = expm_multiply(-1j * matrix, vectors)
    return vectors


def apply_target(network: Network, vectors: Array, tolerance: float) -> Columns:
    """The target's unitary times a matrix of norm one."""
    unitary, drive = network.unitary, network.drive
    if isinstance(unitary, Circuit):
        return Columns(vectors, unitary.apply(vectors), 1e-16 * len(unitary.blocks))
    if isinstance(unitary, Mpo):
        return Columns(vectors, unitary.apply(vectors), unitary.deviation)
    if unitary is not None:
        return Columns(vectors, unitary @ vectors, 1e-15)
    outputs, deviation = converged(
        drive,
        lambda rows: _evolved(network, vectors, rows),
        lambda first, second: float(np.linalg.norm(first - second)),
        tolerance,
    )
    return Columns(vectors, outputs, deviation + 1e-15 * (network.sites + float(drive.sizes.sum())))


def random_columns(sites: int, count: int, random: np.random.Generator) -> Array:
    """A whole basis, or fewer orthogonal vectors that are uniformly random."""
    if count >= 2**sites:
        return np.eye(2**sites, dtype=complex) / math.sqrt(2**sites)
    vectors = random.normal(size=(2**sites, 2 * count)).view(complex)
    return np.asarray(np.linalg.qr(vectors)[0] / math.sqrt(count))


class VectorTarget:
    """Hands out the same vectors, evolved as finely as an error needs."""

    def __init__(self, system: System, budget: Budget, seed: Any = 0, count: int = 0) -> None:
        self.system, self.budget, self._seed = as_network(system), budget, seed
        self.count = min(count or max(TRAINING_AMPLITUDES >> system.sites, 1), 2**system.sites)
        self._built: Columns | None = None
        self._asked = math.inf

    def shortened(self, sites: int) -> VectorTarget | None:
        system = self.system.shortened(sites)
        return VectorTarget(system, self.budget, self._seed) if system else None

    def fine(self, tolerance: float) -> Columns:
        if self._built is None or tolerance < min(self._asked, self._built.deviation):
            self._asked = min(tolerance, self._asked / 8)
            inputs = random_columns(
                self.system.sites, self.count, np.random.default_rng(self._seed)
            )
            self._built = apply_target(self.system, inputs, self._asked)
        return self._built

    def coarse(self, error: float) -> Columns:
        return self.fine(fitting_tolerance(error) / 4)
