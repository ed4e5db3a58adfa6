"""The exact overlap of a shallow chain circuit, contracted along the chain.

The blocks are laid on a brickwork with an odd number L of layers, whose first and last layers
lie on the same bonds. Idle sites and identity blocks fill what the circuit leaves empty. The
boundary has one leg for the target's bond, and one for each of the L − 1 inner segments of a
wire. It crosses two sites, a cell, at a time:

      last ┌────┐
    s₄ ────┤    ├── s₄ ┌───┐──         The two target tensors and the first and last block
    s₃ ────┌────┐── s₃ └───┘──         merge into one matrix on (s₄, bond, s₁). That halves
    s₂ ────└────┘── s₂ ┌───┐──         the work on the target's bond, and the two outer
    s₁ ────┤    ├── s₁ └───┘──         segments never join the boundary. Seen sideways, every
     first └────┘                      other block is a 4×4 map on two segments.
    bond ──[U][U]── bond

Every step is one GEMM that takes the boundary's last legs and puts its result in front.
"""

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.machine import side_by_side
from tncompile.tensors.matrices import Array, realigned, upright
from tncompile.tensors.mpo import IDENTITY_SITE, Mpo, mirrored

# Multiply-adds per cell below which a second thread costs more in hand-overs than it gains.
THREADED_WORK = 2e6


def _odd_layers(layers: int) -> int:
    return max(3, layers | 1)


def _cross(boundary: Array, maps: Array, inputs: list[Array]) -> Array:
    """Apply 4×4 maps to the boundary's last legs, the last map first, noting each one's input."""
    for matrix in maps[::-1]:
        inputs.append(boundary.reshape(-1, 4))
        boundary = matrix.T @ inputs[-1].T
    return boundary


def _cross_back(cotangent: Array, maps: Array, inputs: list[Array], derivatives: Array) -> Array:
    """The reverse pass of `_cross`, which fills in the derivative for each map."""
    for matrix, derivative in zip(maps, derivatives, strict=True):
        cotangent = cotangent.reshape(4, -1)
        derivative[:] = (cotangent @ inputs.pop()).T
        cotangent = cotangent.T @ matrix.T
    return cotangent


class _Half:
    """One sweep from an end of the chain to its middle, and back.

    `maps[cell, layer]` has the legs (input, output) of the nearer site, then of the farther one.
    Between cells the boundary has the legs (s₂ … s_{L−1}, s₁, bond).
    """

    def __init__(self, cells: list[Array], maps: Array, end: Array) -> None:
        self._cells, self._maps = cells, maps
        self._first, self._last = (maps[:, layer].reshape(-1, 2, 2, 2, 2) for layer in (0, -1))
        # i, j: the target's inputs; o, p: its outputs; a, b: s₁; c, d: s_{L−1}.
        outer = np.einsum("giajb,gcodp->gcadbopij", self._first, self._last).reshape(-1, 16, 16)
        # Per cell: the merged matrix, and the boundary before and after it. The rest of the
        # cell is cheap to redo on the way back, and L times as much to store.
        self._tape: list[tuple[Array, Array, Array]] = []
        self.boundary = end
        for index, cell in enumerate(cells):
            _, near, far = cell.shape
            merged = (outer[index] @ cell.reshape(16, -1)).reshape(4, 4, near, far)
            merged = merged.swapaxes(1, 2).reshape(4 * near, 4 * far)
            before = self.boundary.reshape(-1, 4 * near)
            after = merged.T @ before.T
            self._tape.append((merged, before, after))
            self.boundary = self._cross_blocks(index, after, []).reshape(2, -1, far).swapaxes(0, 1)
            self.boundary = self.boundary.ravel()

    def _cross_blocks(self, index: int, boundary: Array, inputs: list[Array]) -> Array:
        far = self._cells[index].shape[2]
        boundary = _cross(boundary, self._maps[index, 2:-1:2], inputs)
        return _cross(boundary.reshape(-1, 2, far).T, self._maps[index, 1::2], inputs)

    def derivatives(self, cotangent: Array) -> Array:
        """∂T/∂maps, given the boundary of the other half."""
        result = np.empty_like(self._maps)
        outer = np.empty((len(self._cells), 16, 16), complex)
        for index in reversed(range(len(self._cells))):
            cell, maps, inputs = self._cells[index], self._maps[index], list[Array]()
            _, near, far = cell.shape
            merged, before, after = self._tape.pop()
            self._cross_blocks(index, after, inputs)
            cotangent = cotangent.reshape(-1, 2, far).swapaxes(0, 1)
            cotangent = _cross_back(cotangent, maps[1::2], inputs, result[index, 1::2])
            cotangent = cotangent.reshape(far, 2, -1).T
            cotangent = _cross_back(cotangent, maps[2:-1:2], inputs, result[index, 2:-1:2])
            cotangent = cotangent.reshape(4 * far, -1)
            by_merged = (before.T @ cotangent.T).reshape(4, near, 4, far).swapaxes(1, 2)
            outer[index] = by_merged.reshape(16, -1) @ cell.reshape(16, -1).T
            cotangent = cotangent.T @ merged.T
        legs = outer.reshape(-1, *(2,) * 8)
        result[:, 0] = np.einsum("gcadbopij,gcodp->giajb", legs, self._last).reshape(-1, 4, 4)
        result[:, -1] = np.einsum("gcadbopij,giajb->gcodp", legs, self._first).reshape(-1, 4, 4)
        return result


def _cells(tensors: list[Array]) -> list[Array]:
    """Pairs of the target's tensors, conjugated, with the legs (outputs × inputs, near, far)."""
    merged = (np.tensordot(a, b, 1) for a, b in zip(tensors[::2], tensors[1::2], strict=True))
    return [
        cell.transpose(1, 3, 2, 4, 0, 5).reshape(16, len(cell), -1).conj() / 2 for cell in merged
    ]


class SidewaysEngine:
    """Linear in the sites and exponential in the layers. Nothing is truncated."""

    def __init__(self, target: Mpo, wiring: Circuit) -> None:
        layers = _odd_layers(wiring.layers)
        shift = int(wiring.bonds[0]) % 2 if len(wiring.bonds) else 0
        tensors = [IDENTITY_SITE] * shift + list(target.tensors)
        tensors += [IDENTITY_SITE] * max(len(tensors) % 2, 4 - len(tensors))
        middle = len(tensors) // 4 * 2
        self._cells = _cells(tensors[:middle]), _cells(mirrored(tensors[middle:]))
        # Each half is a grid (cell, layer), which lists a cell's own bond and the one after it.
        # The left half takes the bond between the halves.
        bonds = wiring.bonds + shift
        self._mirrored = bonds >= middle
        rows = np.where(self._mirrored, middle + len(tensors) - 2 - bonds, bonds) // 2
        self._slots = rows, wiring.brick_layers
        wire = np.eye(2, dtype=complex).ravel()
        self._empty = np.tile(np.outer(wire, wire), (len(tensors) // 2, layers, 1, 1))
        self._empty[-1, 1::2] = np.eye(4)
        end = np.ones(1, complex)
        for _ in range(layers // 2):
            end = np.kron(end, wire)
        self._end = end.reshape(2, -1).T.ravel()
        self._threaded = self.cost(2, target.bond_dimension, layers)[0] > THREADED_WORK

    @staticmethod
    def cost(sites: int, bond_dimension: float, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for one call of `environments`."""
        layers = _odd_layers(layers)
        entries = bond_dimension * 2.0 ** min(layers - 1, 200)
        # A GEMM with four columns runs at about half the speed of a square one.
        work = entries * (12 * bond_dimension + 32 * layers) + 600 * bond_dimension**2
        stored = entries * (sites + 4 * layers) + 20 * sites * bond_dimension**2
        return work * sites / 2, 16 * stored

    def _sweep_inward(self, blocks: Array) -> tuple[_Half, _Half]:
        maps = self._empty.copy()
        maps[self._slots] = self._mirror(realigned(blocks))
        left, right = self._cells
        return side_by_side(
            lambda: _Half(left, maps[: len(left)], self._end),
            lambda: _Half(right, maps[len(left) :], self._end),
            self._threaded,
        )

    def _mirror(self, maps: Array) -> Array:
        return np.where(self._mirrored[:, None, None], maps.swapaxes(1, 2), maps)

    def overlap(self, blocks: Array) -> complex:
        left, right = self._sweep_inward(blocks)
        return complex(left.boundary @ right.boundary)

    def environments(self, blocks: Array) -> tuple[complex, Array]:
        left, right = self._sweep_inward(blocks)
        halves = side_by_side(
            lambda: left.derivatives(right.boundary),
            lambda: right.derivatives(left.boundary),
            self._threaded,
        )
        sideways = self._mirror(np.concatenate(halves)[self._slots])
        return complex(left.boundary @ right.boundary), upright(sideways)
