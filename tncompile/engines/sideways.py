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

Every step is one GEMM that takes the boundary's last legs and puts its result in front. All
arrays that depend on the target have a leading axis, which runs over a batch of targets.
"""

from collections.abc import Sequence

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
        inputs.append(boundary.reshape(len(boundary), -1, 4))
        boundary = matrix.T @ inputs[-1].mT
    return boundary


def _cross_back(cotangent: Array, maps: Array, inputs: list[Array], derivatives: Array) -> Array:
    """The reverse pass of `_cross`, which fills in the derivative for each map."""
    for matrix, derivative in zip(maps, derivatives, strict=True):
        cotangent = cotangent.reshape(len(cotangent), 4, -1)
        derivative[:] = (cotangent @ inputs.pop()).mT
        cotangent = cotangent.mT @ matrix.T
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
        batch = len(cells[0])
        self.boundary = np.tile(end, (batch, 1))
        for index, cell in enumerate(cells):
            near, far = cell.shape[2:]
            merged = (outer[index] @ cell.reshape(batch, 16, -1)).reshape(batch, 4, 4, near, far)
            merged = merged.swapaxes(2, 3).reshape(batch, 4 * near, 4 * far)
            before = self.boundary.reshape(batch, -1, 4 * near)
            after = merged.mT @ before.mT
            self._tape.append((merged, before, after))
            crossed = self._cross_blocks(index, after, []).reshape(batch, 2, -1, far)
            self.boundary = crossed.swapaxes(1, 2).reshape(batch, -1)

    def _cross_blocks(self, index: int, boundary: Array, inputs: list[Array]) -> Array:
        far = self._cells[index].shape[3]
        boundary = _cross(boundary, self._maps[index, 2:-1:2], inputs)
        turned = boundary.reshape(len(boundary), -1, 2, far).swapaxes(1, 3)
        return _cross(turned, self._maps[index, 1::2], inputs)

    def derivatives(self, cotangent: Array) -> Array:
        """∂T/∂maps as (cell, layer, target, 4, 4), given the boundary of the other half."""
        batch = len(cotangent)
        result = np.empty((*self._maps.shape[:2], batch, 4, 4), complex)
        outer = np.empty((len(self._cells), batch, 16, 16), complex)
        for index in reversed(range(len(self._cells))):
            cell, maps, inputs = self._cells[index], self._maps[index], list[Array]()
            near, far = cell.shape[2:]
            merged, before, after = self._tape.pop()
            self._cross_blocks(index, after, inputs)
            cotangent = cotangent.reshape(batch, -1, 2, far).swapaxes(1, 2)
            cotangent = _cross_back(cotangent, maps[1::2], inputs, result[index, 1::2])
            cotangent = cotangent.reshape(batch, far, 2, -1).swapaxes(1, 3)
            cotangent = _cross_back(cotangent, maps[2:-1:2], inputs, result[index, 2:-1:2])
            cotangent = cotangent.reshape(batch, 4 * far, -1)
            by_merged = (before.mT @ cotangent.mT).reshape(batch, 4, near, 4, far).swapaxes(2, 3)
            outer[index] = by_merged.reshape(batch, 16, -1) @ cell.reshape(batch, 16, -1).mT
            cotangent = cotangent.mT @ merged.mT
        legs, shape = outer.reshape(-1, batch, *(2,) * 8), result[:, 0].shape
        result[:, 0] = np.einsum("gtcadbopij,gcodp->gtiajb", legs, self._last).reshape(shape)
        result[:, -1] = np.einsum("gtcadbopij,giajb->gtcodp", legs, self._first).reshape(shape)
        return result


def _cells(targets: list[list[Array]]) -> list[Array]:
    """Pairs of tensors, conjugated, with the legs (target, outputs × inputs, near, far).

    Bonds are padded with zeros to the largest in the batch.
    """
    cells = []
    for site in range(0, len(targets[0]), 2):
        merged = [np.tensordot(tensors[site], tensors[site + 1], 1) for tensors in targets]
        bonds = np.max([cell.shape[::5] for cell in merged], axis=0)
        cells.append(np.zeros((len(targets), 16, *bonds), complex))
        for padded, cell in zip(cells[-1], merged, strict=True):
            near, far = cell.shape[::5]
            padded[:, :near, :far] = cell.transpose(1, 3, 2, 4, 0, 5).reshape(16, near, far)
    return [cell.conj() / 2 for cell in cells]


class SidewaysEngine:
    """Linear in the sites and exponential in the layers. Nothing is truncated."""

    def __init__(self, target: Mpo | Sequence[Mpo], wiring: Circuit) -> None:
        targets = [target] if isinstance(target, Mpo) else target
        layers = _odd_layers(wiring.layers)
        shift = int(wiring.bonds[0]) % 2 if len(wiring.bonds) else 0
        used = shift + wiring.sites
        sites = max(used + used % 2, 4)
        middle, idle = sites // 4 * 2, [IDENTITY_SITE]
        chains = [idle * shift + list(it.tensors) + idle * (sites - used) for it in targets]
        self._cells = (
            _cells([tensors[:middle] for tensors in chains]),
            _cells([mirrored(tensors[middle:]) for tensors in chains]),
        )
        # Each half is a grid (cell, layer), which lists a cell's own bond and the one after it.
        # The left half takes the bond between the halves.
        bonds = wiring.bonds + shift
        self._mirrored = bonds >= middle
        rows = np.where(self._mirrored, middle + sites - 2 - bonds, bonds) // 2
        self._slots = rows, wiring.brick_layers
        wire = np.eye(2, dtype=complex).ravel()
        self._empty = np.tile(np.outer(wire, wire), (sites // 2, layers, 1, 1))
        self._empty[-1, 1::2] = np.eye(4)
        end = np.ones(1, complex)
        for _ in range(layers // 2):
            end = np.kron(end, wire)
        self._end = end.reshape(2, -1).T.ravel()
        work = sum(self.cost(2, it.bond_dimension, layers)[0] for it in targets)
        self._threaded = work > THREADED_WORK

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
        return np.where(self._mirrored[:, None, None], maps.mT, maps)

    def overlaps(self, blocks: Array) -> Array:
        left, right = self._sweep_inward(blocks)
        return np.asarray((left.boundary * right.boundary).sum(axis=1))

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        left, right = self._sweep_inward(blocks)
        halves = side_by_side(
            lambda: left.derivatives(right.boundary),
            lambda: right.derivatives(left.boundary),
            self._threaded,
        )
        sideways = self._mirror(np.concatenate(halves)[self._slots].swapaxes(0, 1))
        overlaps = (left.boundary * right.boundary).sum(axis=1)
        return overlaps, upright(sideways).reshape(sideways.shape)
