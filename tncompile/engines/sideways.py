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
from tncompile.tensors.backend import Backend, backend_for
from tncompile.tensors.machine import side_by_side
from tncompile.tensors.matrices import Array, realigned, upright
from tncompile.tensors.mpo import IDENTITY_SITE, Mpo

# Multiply-adds per cell below which a second thread costs more in hand-overs than it gains.
THREADED_WORK = 2e6


def _odd_layers(layers: int) -> int:
    return max(3, layers | 1)


class _Half:
    """One sweep from an end of the chain to its middle, and back.

    `outer[cell]` is the first block times the last. `maps[cell, layer]` lists the other blocks,
    with the legs (input, output) of the nearer site, then of the farther one.
    Between cells the boundary has the legs (s₂ … s_{L−1}, s₁, bond).
    """

    def __init__(
        self,
        backend: Backend,
        cells: list[Array],
        outer: Array,
        maps: Array,
        end: Array,
        taped: bool,
    ) -> None:
        self._cells, self._maps, self._matmul = cells, maps, backend.matmul
        # Per cell: the merged matrix, and the boundary before and after it. The rest of the
        # cell is cheap to redo on the way back, and L times as much to store.
        self._tape: list[tuple[Array, Array, Array]] = []
        batch, matmul, self.boundary = len(end), backend.matmul, end
        for index, cell in enumerate(cells):
            near, far = cell.shape[2:]
            merged = matmul(outer[index], cell.reshape(batch, 16, -1))
            merged = merged.reshape(batch, 4, 4, near, far).swapaxes(2, 3)
            merged = merged.reshape(batch, 4 * near, 4 * far)
            before = self.boundary.reshape(batch, -1, 4 * near)
            after = matmul(merged.mT, before.mT)
            if taped:
                self._tape.append((merged, before, after))
            crossed = self._cross_blocks(index, after, None).reshape(batch, 2, -1, far)
            self.boundary = crossed.swapaxes(1, 2).reshape(batch, -1)

    def _cross(self, boundary: Array, maps: Array, inputs: list[Array] | None) -> Array:
        """Apply 4×4 maps to the boundary's last legs, the last map first, noting their inputs."""
        for layer in reversed(range(len(maps))):
            boundary = boundary.reshape(len(boundary), -1, 4)
            if inputs is not None:
                inputs.append(boundary)
            boundary = self._matmul(maps[layer].T, boundary.mT)
        return boundary

    def _cross_back(
        self, cotangent: Array, maps: Array, inputs: list[Array], found: list[Array]
    ) -> Array:
        """The reverse pass of `_cross`, which notes the transposed derivative for each map."""
        for layer in range(len(maps)):
            cotangent = cotangent.reshape(len(cotangent), 4, -1)
            found.append(self._matmul(cotangent, inputs.pop()))
            cotangent = self._matmul(cotangent.mT, maps[layer].T)
        return cotangent

    def _cross_blocks(self, index: int, boundary: Array, inputs: list[Array] | None) -> Array:
        far = self._cells[index].shape[3]
        boundary = self._cross(boundary, self._maps[index, 1::2], inputs)
        turned = boundary.reshape(len(boundary), -1, 2, far).swapaxes(1, 3)
        return self._cross(turned, self._maps[index, ::2], inputs)

    def derivatives(self, cotangent: Array) -> tuple[list[Array], list[Array]]:
        """∂T/∂outer and ∂T/∂maps, given the boundary of the other half.

        The latter are transposed, and a cell lists its even maps before its odd ones.
        """
        batch, matmul = len(cotangent), self._matmul
        by_outer, by_maps = list[Array](), list[Array]()
        for index in reversed(range(len(self._cells))):
            cell, maps = self._cells[index], self._maps[index]
            near, far = cell.shape[2:]
            merged, before, after = self._tape.pop()
            self._cross_blocks(index, after, inputs := list[Array]())
            cotangent = cotangent.reshape(batch, -1, 2, far).swapaxes(1, 2)
            cotangent = self._cross_back(cotangent, maps[::2], inputs, found := list[Array]())
            cotangent = cotangent.reshape(batch, far, 2, -1).swapaxes(1, 3)
            cotangent = self._cross_back(cotangent, maps[1::2], inputs, found)
            cotangent = cotangent.reshape(batch, 4 * far, -1)
            by_merged = matmul(before.mT, cotangent.mT).reshape(batch, 4, near, 4, far)
            by_merged = by_merged.swapaxes(2, 3).reshape(batch, 16, -1)
            by_outer.append(matmul(by_merged, cell.reshape(batch, 16, -1).mT))
            by_maps[:0] = found
            cotangent = matmul(cotangent.mT, merged.mT)
        return by_outer[::-1], by_maps


def _cell(pairs: list[list[Array]], mirror: bool) -> Array:
    """Each target's two tensors, conjugated, with the legs (target, outputs × inputs, near, far).

    Bonds are padded with zeros to the largest in the batch.
    """
    legs = (3, 1, 4, 2, 5, 0) if mirror else (1, 3, 2, 4, 0, 5)
    merged = [np.tensordot(first, second, 1).transpose(legs) for first, second in pairs]
    cell = np.zeros((len(pairs), 16, *np.max([it.shape[4:] for it in merged], axis=0)), complex)
    for padded, own in zip(cell, merged, strict=True):
        near, far = own.shape[4:]
        padded[:, :near, :far] = own.reshape(16, near, far).conj() / 2
    return cell


def _cells(backend: Backend, chains: list[list[Array]], starts: range) -> list[Array]:
    """The cells from these sites. Those made of the same tensor objects are one array."""
    cells, known = [], {}
    for start in starts:
        pairs = [tensors[start : start + 2] for tensors in chains]
        if (key := tuple(id(tensor) for pair in pairs for tensor in pair)) not in known:
            known[key] = backend.put(_cell(pairs, mirror=starts.step < 0))
        cells.append(known[key])
    return cells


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
        work = sum(self.cost(2, it.bond_dimension, layers)[0] for it in targets)
        self._threaded = work > THREADED_WORK
        self._backend = backend_for(work)
        self._cells = (
            _cells(self._backend, chains, range(0, middle, 2)),
            _cells(self._backend, chains, range(sites - 2, middle - 1, -2)),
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
        self._end = self._backend.put(np.tile(end.reshape(2, -1).T.ravel(), (len(targets), 1)))

    @staticmethod
    def cost(sites: int, bond_dimension: float, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for one call of `environments`."""
        layers = _odd_layers(layers)
        entries = bond_dimension * 2.0 ** min(layers - 1, 200)
        # A GEMM with four columns runs at about half the speed of a square one.
        work = entries * (12 * bond_dimension + 32 * layers) + 600 * bond_dimension**2
        stored = entries * (sites + 4 * layers) + 20 * sites * bond_dimension**2
        return work * sites / 2, 16 * stored

    def _mirror(self, maps: Array) -> Array:
        return np.where(self._mirrored[:, None, None], maps.mT, maps)

    def _laid_out(self, blocks: Array) -> tuple[Array, Array, Array, Array]:
        """Each cell's first and last block, their product, and the blocks between them."""
        maps = self._empty.copy()
        maps[self._slots] = self._mirror(realigned(blocks))
        first, last = (maps[:, layer].reshape(-1, 2, 2, 2, 2) for layer in (0, -1))
        # i, j: the target's inputs; o, p: its outputs; a, b: s₁; c, d: s_{L−1}.
        outer = np.einsum("giajb,gcodp->gcadbopij", first, last).reshape(-1, 16, 16)
        return first, last, outer, maps[:, 1:-1]

    def _sweep_inward(self, outer: Array, maps: Array, taped: bool) -> tuple[_Half, _Half, Array]:
        backend, cells, count = self._backend, self._cells, len(self._cells[0])
        left, right = side_by_side(
            lambda: _Half(backend, cells[0], outer[:count], maps[:count], self._end, taped),
            lambda: _Half(backend, cells[1], outer[count:], maps[count:], self._end, taped),
            self._threaded,
        )
        return left, right, backend.matmul(left.boundary[:, None], right.boundary[:, :, None])

    def _there(self, outer: Array, maps: Array) -> list[Array]:
        return [self._sweep_inward(outer, maps, False)[2]]

    def _there_and_back(self, outer: Array, maps: Array) -> list[Array]:
        left, right, overlaps = self._sweep_inward(outer, maps, True)
        stack = self._backend.xp.stack
        first, second = side_by_side(
            lambda: [stack(it) for it in left.derivatives(right.boundary)],
            lambda: [stack(it) for it in right.derivatives(left.boundary)],
            self._threaded,
        )
        return [overlaps, *first, *second]

    def overlaps(self, blocks: Array) -> Array:
        return self._backend.run(self._there, *self._laid_out(blocks)[2:])[0].ravel()

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        first, last, outer, maps = self._laid_out(blocks)
        overlaps, *halves = self._backend.run(self._there_and_back, outer, maps)
        cells, batch, layers = len(maps), len(overlaps), self._empty.shape[1]
        by_maps = np.empty((cells, layers, batch, 4, 4), complex)
        by_inner = np.concatenate(halves[1::2]).reshape(cells, -1, batch, 4, 4).mT
        by_maps[:, 1::2], by_maps[:, 2:-1:2] = np.split(by_inner, [layers // 2], axis=1)
        # From (cell, target, c, a, d, b, o, p, i, j) to (cell, target, iajb, codp).
        legs = np.concatenate(halves[::2]).reshape(cells, batch, *(2,) * 8)
        by_both = legs.transpose(0, 1, 8, 3, 9, 5, 2, 6, 4, 7).reshape(cells, batch, 16, 16)
        by_maps[:, 0] = (by_both @ last.reshape(-1, 1, 16, 1)).reshape(cells, batch, 4, 4)
        by_maps[:, -1] = (first.reshape(-1, 1, 1, 16) @ by_both).reshape(cells, batch, 4, 4)
        sideways = self._mirror(by_maps[self._slots].swapaxes(0, 1))
        return overlaps.ravel(), upright(sideways).reshape(sideways.shape)
