"""The exact overlap of a chain circuit of rank-two blocks, such as single RZZ or CZ gates.

Each block is cut in two, G = Σₛ Aₛ ⊗ Bₛ, so the boundary has one leg of size two for each of the
m blocks on a bond: 2^(L/2) entries per state of the target's bond, for L layers. A site's wire
meets a half from the near bond and one from the far bond in turn, and closes through the target:

      s₃ ──B            The wire is opened at the first near half. Each step then takes a far
           A── r₂       half and the next near half, and so trades a leg s for a leg r.
      s₂ ──B            The one far half that is left over joins the target's tensor, which
           A── r₁       closes the wire. It is the wire's last half on every other site, and
      s₁ ──B            its first on the rest.
    bond ──U── bond
"""

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.sideways import THREADED_WORK
from tncompile.tensors.backend import Backend, backend_for
from tncompile.tensors.machine import side_by_side
from tncompile.tensors.matrices import Array, dagger, realigned, upright
from tncompile.tensors.mpo import Mpo

LEAST_VALUE = 1e-30  # stands in for a zero singular value, so that it can be divided out again


def _legs(layers: int) -> int:
    return max((layers + 1) // 2, 2)


class _Steps:
    """The small matrices that the halves of blocks make, for all sites.

    `near[site, j]` and `far[site, j]` have the legs (cut, input, output). `late[site]` says
    whether the far halves come after the near ones.
    """

    def __init__(self, near: Array, far: Array, late: Array) -> None:
        self._near, self._late = near, late[:, None, None, None, None]
        # The far half that closes the wire goes first. In its place, step 0 copies the wire's
        # start to a leg r₀.
        self._far = np.where(self._late, np.roll(far, 1, axis=1), far)
        closing = np.where(self._late[:, 0], self._far[:, 0], self._far[:, 0].mT)
        self._far[:, 0] = [[[1, 0], [0, 0]], [[0, 1], [0, 0]]]
        # r: the far leg; s: the near leg; a, b, c: the wire, in time order.
        self._singles = np.einsum("gjrab,gjsbc->gjrcas", self._far, near)
        lower, upper = self._singles[:, :-1:2], self._singles[:, 1::2]
        # Two steps in one: an 8×8 GEMM takes no more work than two 4×4, and runs faster.
        doubles = np.einsum("gjrbas,gjqcbt->gjrqcast", lower, upper, order="C")
        self.matrices = (
            closing.reshape(len(late), 4, 2),
            doubles.reshape(len(late), -1, 8, 8),
            self._singles[:, -1].reshape(len(late), 4, 4),
        )

    def derivatives(
        self, by_closing: Array, by_first: Array, *by_later: Array
    ) -> tuple[Array, Array]:
        """∂T/∂near and ∂T/∂far, from ∂T/∂closing and the same for each step of the climb."""
        singles, by_doubles = self._singles, np.zeros_like(self.matrices[1])
        by_singles = np.zeros_like(singles)
        by_doubles[:, 0, :, :4] = by_first
        for index, by_step in enumerate(by_later, 1):
            if index < by_doubles.shape[1]:
                by_doubles[:, index] = by_step
            else:
                by_singles[:, -1] = by_step.reshape(-1, 2, 2, 2, 2)
        legs = by_doubles.reshape(*by_doubles.shape[:2], *(2,) * 6)
        by_singles[:, :-1:2] = np.einsum("gjrqcast,gjqcbt->gjrbas", legs, singles[:, 1::2])
        by_singles[:, 1::2] = np.einsum("gjrqcast,gjrbas->gjqcbt", legs, singles[:, :-1:2])
        by_far = np.einsum("gjrcas,gjsbc->gjrab", by_singles, self._near)
        by_closing = by_closing.reshape(-1, 2, 2, 2)
        by_far[:, 0] = np.where(self._late[:, 0], by_closing, by_closing.mT)
        by_far = np.where(self._late, np.roll(by_far, -1, axis=1), by_far)
        return np.einsum("gjrcas,gjrab->gjsbc", by_singles, self._far), by_far


class _Half:
    """One sweep from an end of the chain to its middle, and back.

    A tensor's first leg meets the closing half. Then come the near bond, the wire's other end and
    the far bond. The boundary has the legs (s₁ … sₘ, bond).
    """

    def __init__(self, backend: Backend, tensors: list[Array], late: Array, start: Array) -> None:
        self._backend, self._tensors, self._late, self._start = backend, tensors, late, start
        self._odd = (start.size.bit_length() - 1) % 2

    def _steps(self, doubles: Array, single: Array) -> list[Array]:
        steps = [doubles[index] for index in range(1, len(doubles))]
        return [doubles[0, :, :4], *steps, *[single] * self._odd]

    def _climb(self, boundary: Array, steps: list[Array], inputs: list[Array]) -> Array:
        """Carry the wire's open end up through the legs, noting each step's input."""
        passed = 1
        for step in steps:
            inputs.append(boundary.reshape(passed, step.shape[1], -1))
            boundary = self._backend.matmul(step, inputs[-1])
            passed *= len(step) // 2
        return boundary

    def inward(self, matrices: list[Array], tape: list[tuple[Array, Array]] | None) -> Array:
        """The boundary at the middle."""
        (halves, doubles, singles), matmul, boundary = matrices, self._backend.matmul, self._start
        for site, (tensor, late) in enumerate(zip(self._tensors, self._late, strict=True)):
            bond = tensor.shape[1]
            closing = matmul(halves[site], tensor.reshape(2, -1)).reshape(2, 2, bond, 2, -1)
            closing = closing.transpose((3, 1, 2, 0, 4) if late else (1, 3, 2, 0, 4))
            closing = closing.reshape(2, 2 * bond, -1)
            if tape is not None:
                tape.append((boundary, closing))
            climbed = self._climb(boundary, self._steps(doubles[site], singles[site]), [])
            climbed = climbed.reshape(2, -1, 2 * bond)
            closed = matmul(climbed[0], closing[0])
            closed += matmul(climbed[1], closing[1])
            if not late:
                closed = closed.reshape(len(closed), 2, -1).swapaxes(0, 1)
            boundary = closed.ravel()
        return boundary

    def outward(
        self, matrices: list[Array], tape: list[tuple[Array, Array]], cotangent: Array
    ) -> list[Array]:
        """∂T/∂closing and the same for each step, given the boundary of the other half."""
        (_, doubles, singles), matmul, found = matrices, self._backend.matmul, []
        for site in reversed(range(len(self._tensors))):
            tensor, late = self._tensors[site], self._late[site]
            steps, inputs = self._steps(doubles[site], singles[site]), list[Array]()
            boundary, closing = tape.pop()
            climbed = self._climb(boundary, steps, inputs).reshape(2, -1, closing.shape[1])
            if not late:
                cotangent = cotangent.reshape(2, climbed.shape[1], -1).swapaxes(0, 1)
            cotangent = cotangent.reshape(climbed.shape[1], -1)
            by_matrix = matmul(climbed.mT, cotangent).reshape(2, 2, tensor.shape[1], 2, -1)
            by_matrix = by_matrix.transpose((3, 1, 2, 0, 4) if late else (3, 0, 2, 1, 4))
            cotangent, by_steps = matmul(cotangent, closing.mT), []
            for step in reversed(steps):
                taken = inputs.pop()
                cotangent = cotangent.reshape(len(taken), len(step), -1)
                by_steps.append(matmul(cotangent, taken.mT).sum(axis=0))
                cotangent = matmul(step.T, cotangent)
            by_closing = matmul(by_matrix.reshape(4, -1), tensor.reshape(2, -1).T)
            found.append([by_closing, *by_steps[::-1]])
        return [self._backend.xp.stack(it) for it in zip(*found[::-1], strict=True)]


class RankTwoEngine:
    """Linear in the sites and exponential in half of the layers. Nothing is truncated."""

    def __init__(self, target: Mpo, wiring: Circuit) -> None:
        sites, legs, self._middle = target.sites, _legs(wiring.layers), target.sites // 2
        work = self.cost(1, target.bond_dimension, wiring.layers)[0]
        self._threaded = work > THREADED_WORK
        self._backend = backend_for(work)
        # The halves lie on a grid (bond + 1, leg), with idle bonds beyond both ends.
        self._slots = wiring.bonds + 1, wiring.brick_layers // 2
        self._idle = np.zeros((2, sites + 1, legs, 2, 4), complex)
        self._idle[..., 0, :] = np.eye(2).ravel()
        # Sites are listed from the left end to the middle, then from the right end.
        self._order = np.r_[: self._middle, sites - 1 : self._middle - 1 : -1]
        self._mirrored = np.arange(sites) >= self._middle
        # Whether a site's far bond has the later layer of each two.
        self._late = (self._order + wiring.bonds[:1].sum() + self._mirrored) % 2 == 1
        tensors, known = [], {}
        for site, late, mirror in zip(self._order, self._late, self._mirrored, strict=True):
            tensor = target.tensors[site]
            if (key := (id(tensor), late, mirror)) not in known:
                tensor = np.moveaxis(tensor.swapaxes(0, 3 if mirror else 0), 1 if late else 2, 0)
                known[key] = self._backend.put(np.conj(tensor / np.sqrt(2), order="C"))
            tensors.append(known[key])
        start = self._backend.put(np.eye(1, 2**legs, dtype=complex))
        self._left, self._right = (
            _Half(self._backend, tensors[part], self._late[part], start)
            for part in (slice(self._middle), slice(self._middle, None))
        )

    @staticmethod
    def cost(sites: int, bond_dimension: float, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for one call of `environments`."""
        legs = _legs(layers)
        entries = bond_dimension * 2.0 ** min(legs, 200)
        work = entries * (12 * bond_dimension + 48 * legs) + 100 * bond_dimension**2
        stored = entries * (sites + 4 * legs + 16) + 12 * sites * bond_dimension**2
        return work * sites, 16 * stored

    def _steps(self, firsts: Array, seconds: Array) -> _Steps:
        grid = self._idle.copy()
        grid[0][self._slots], grid[1][self._slots] = firsts, seconds
        on_right, on_left = (
            halves[self._order].reshape(len(self._order), -1, 2, 2, 2)
            for halves in (grid[0, 1:], grid[1, :-1])
        )
        return _Steps(*self._mirror(on_left, on_right), self._late)

    def _mirror(self, first: Array, second: Array) -> tuple[Array, Array]:
        """From left and right to near and far, or back."""
        mirrored = self._mirrored[:, None, None, None, None]
        return np.where(mirrored, second, first), np.where(mirrored, first, second)

    def _sweep(self, matrices: tuple[Array, ...], back: bool) -> list[Array]:
        lefts, rights = (
            [it[: self._middle] for it in matrices],
            [it[self._middle :] for it in matrices],
        )
        left_tape, right_tape = (list[tuple[Array, Array]]() for _ in range(2))
        left, right = side_by_side(
            lambda: self._left.inward(lefts, left_tape if back else None),
            lambda: self._right.inward(rights, right_tape if back else None),
            self._threaded,
        )
        overlaps = self._backend.matmul(left[None], right[:, None]).ravel()
        if not back:
            return [overlaps]
        first, second = side_by_side(
            lambda: self._left.outward(lefts, left_tape, right),
            lambda: self._right.outward(rights, right_tape, left),
            self._threaded,
        )
        return [overlaps, *first, *second]

    def _there(self, *matrices: Array) -> list[Array]:
        return self._sweep(matrices, False)

    def _there_and_back(self, *matrices: Array) -> list[Array]:
        return self._sweep(matrices, True)

    @staticmethod
    def _cut(blocks: Array) -> tuple[Array, Array, Array]:
        """Two orthonormal operators for each site of each block, and the roots of their weights."""
        firsts, values, seconds = np.linalg.svd(realigned(blocks))
        roots = np.sqrt(np.maximum(values[:, :2, None], LEAST_VALUE))
        return firsts.swapaxes(1, 2)[:, :2], roots, seconds[:, :2]

    def overlaps(self, blocks: Array) -> Array:
        firsts, roots, seconds = self._cut(blocks)
        steps = self._steps(roots * firsts, roots * seconds)
        return self._backend.run(self._there, *steps.matrices)[0]

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        firsts, roots, seconds = self._cut(blocks)
        steps = self._steps(roots * firsts, roots * seconds)
        overlaps, *found = self._backend.run(self._there_and_back, *steps.matrices)
        halves = zip(found[: len(found) // 2], found[len(found) // 2 :], strict=True)
        on_left, on_right = self._mirror(*steps.derivatives(*map(np.concatenate, halves)))
        rows, legs = self._slots  # the order of the sites is its own inverse
        by_firsts = on_right[self._order[rows - 1], legs].reshape(-1, 2, 4) / roots
        by_seconds = on_left[self._order[rows], legs].reshape(-1, 2, 4) / roots
        # These are the environment E times either site's operators. What E has outside both
        # spans would raise the rank, and is left out.
        by_firsts -= by_firsts @ firsts.swapaxes(1, 2) @ firsts.conj()
        environments = dagger(firsts) @ by_seconds + by_firsts.swapaxes(1, 2) @ seconds.conj()
        return overlaps, upright(environments)[None]
