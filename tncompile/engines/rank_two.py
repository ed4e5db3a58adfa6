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
from tncompile.tensors.machine import side_by_side
from tncompile.tensors.matrices import Array, dagger, realigned, upright
from tncompile.tensors.mpo import Mpo, mirrored

LEAST_VALUE = 1e-30  # stands in for a zero singular value, so that it can be divided out again


def _legs(layers: int) -> int:
    return max((layers + 1) // 2, 2)


def _climb(boundary: Array, steps: list[Array], inputs: list[Array]) -> Array:
    """Carry the wire's open end up through the legs, noting each step's input."""
    passed = 1
    for step in steps:
        inputs.append(boundary.reshape(passed, step.shape[1], -1))
        boundary = step @ inputs[-1]
        passed *= len(step) // 2
    return boundary


class _Half:
    """One sweep from an end of the chain to its middle, and back.

    `near[site, j]` and `far[site, j]` have the legs (cut, input, output). `late[site]` says
    whether the far halves come after the near ones. The boundary has the legs (s₁ … sₘ, bond).
    """

    def __init__(self, tensors: list[Array], near: Array, far: Array, late: Array) -> None:
        self._tensors, self._near, self._late = tensors, near, late
        # The far half that closes the wire goes first. In its place, step 0 copies the wire's
        # start to a leg r₀.
        self._far = np.where(late[:, None, None, None, None], np.roll(far, 1, axis=1), far)
        self._closing = self._far[:, 0].copy()
        self._far[:, 0] = [[[1, 0], [0, 0]], [[0, 1], [0, 0]]]
        # r: the far leg; s: the near leg; a, b, c: the wire, in time order.
        self._singles = np.einsum("gjrab,gjsbc->gjrcas", self._far, near)
        lower, upper = self._singles[:, :-1:2], self._singles[:, 1::2]
        # Two steps in one: an 8×8 GEMM takes no more work than two 4×4, and runs faster.
        self._doubles = np.einsum("gjrbas,gjqcbt->gjrqcast", lower, upper, order="C")
        self._tape: list[tuple[Array, Array]] = []
        self.boundary = np.eye(1, 2 ** near.shape[1], dtype=complex)
        for site, tensor in enumerate(tensors):
            bond = len(tensor)
            half = (
                self._closing[site].reshape(4, 2)
                if late[site]
                else self._closing[site].swapaxes(1, 2).reshape(4, 2)
            )
            closing = np.tensordot(half, tensor, (1, 1 if late[site] else 2)).reshape(
                2, 2, bond, 2, -1
            )
            closing = closing.transpose((3, 1, 2, 0, 4) if late[site] else (1, 3, 2, 0, 4)).reshape(
                2, 2 * bond, -1
            )
            self._tape.append((self.boundary, closing))
            climbed = _climb(self.boundary, self._steps(site), []).reshape(2, -1, 2 * bond)
            closed = climbed[0] @ closing[0]
            closed += climbed[1] @ closing[1]
            if not late[site]:
                closed = closed.reshape(len(closed), 2, -1).swapaxes(0, 1)
            self.boundary = closed.ravel()

    def _steps(self, site: int) -> list[Array]:
        steps = list(self._doubles[site].reshape(-1, 8, 8))
        steps[0] = steps[0][:, :4]
        if self._near.shape[1] % 2:
            steps.append(self._singles[site, -1].reshape(4, 4))
        return steps

    def derivatives(self, cotangent: Array) -> tuple[Array, Array]:
        """∂T/∂near and ∂T/∂far, given the boundary of the other half."""
        by_singles, by_closing = np.zeros_like(self._singles), np.empty_like(self._closing)
        by_doubles = np.zeros((*self._doubles.shape[:2], 8, 8), complex)
        for site in reversed(range(len(self._tensors))):
            tensor, late, steps, inputs = (
                self._tensors[site],
                self._late[site],
                self._steps(site),
                list[Array](),
            )
            boundary, closing = self._tape.pop()
            climbed = _climb(boundary, steps, inputs).reshape(2, -1, closing.shape[1])
            if not late:
                cotangent = cotangent.reshape(2, climbed.shape[1], -1).swapaxes(0, 1)
            cotangent = cotangent.reshape(climbed.shape[1], -1)
            by_matrix = (climbed.swapaxes(1, 2) @ cotangent).reshape(2, 2, len(tensor), 2, -1)
            by_half = np.tensordot(
                by_matrix, tensor, ((2, 0, 4), (0, 2, 3)) if late else ((2, 1, 4), (0, 1, 3))
            )
            by_closing[site] = by_half.transpose((1, 0, 2) if late else (1, 2, 0))
            cotangent = cotangent @ closing.swapaxes(1, 2)
            for index in reversed(range(len(steps))):
                step, taken = steps[index], inputs.pop()
                cotangent = cotangent.reshape(len(taken), len(step), -1)
                by_step = (cotangent @ taken.swapaxes(1, 2)).sum(axis=0)
                if len(step) == 8:
                    by_doubles[site, index, :, : step.shape[1]] = by_step
                else:
                    by_singles[site, -1] = by_step.reshape(2, 2, 2, 2)
                cotangent = step.T @ cotangent
        legs, singles = by_doubles.reshape(self._doubles.shape), self._singles
        by_singles[:, :-1:2] = np.einsum("gjrqcast,gjqcbt->gjrbas", legs, singles[:, 1::2])
        by_singles[:, 1::2] = np.einsum("gjrqcast,gjrbas->gjqcbt", legs, singles[:, :-1:2])
        by_far = np.einsum("gjrcas,gjsbc->gjrab", by_singles, self._near)
        by_far[:, 0] = by_closing
        by_far = np.where(
            self._late[:, None, None, None, None], np.roll(by_far, -1, axis=1), by_far
        )
        return np.einsum("gjrcas,gjrab->gjsbc", by_singles, self._far), by_far


class RankTwoEngine:
    """Linear in the sites and exponential in half of the layers. Nothing is truncated."""

    def __init__(self, target: Mpo, wiring: Circuit) -> None:
        tensors = [tensor.conj() / np.sqrt(2) for tensor in target.tensors]
        self._middle = target.sites // 2
        self._tensors = tensors[: self._middle], mirrored(tensors[self._middle :])
        # The halves lie on a grid (bond + 1, leg), with idle bonds beyond both ends.
        self._slots = wiring.bonds + 1, wiring.brick_layers // 2
        self._idle = np.zeros((2, target.sites + 1, _legs(wiring.layers), 2, 4), complex)
        self._idle[..., 0, :] = np.eye(2).ravel()
        # Whether a site's right bond has the later layer of each two.
        self._late = (np.arange(target.sites) + wiring.bonds[:1].sum()) % 2 == 1
        self._threaded = self.cost(1, target.bond_dimension, wiring.layers)[0] > THREADED_WORK

    @staticmethod
    def cost(sites: int, bond_dimension: float, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for one call of `environments`."""
        legs = _legs(layers)
        entries = bond_dimension * 2.0 ** min(legs, 200)
        work = entries * (12 * bond_dimension + 48 * legs) + 100 * bond_dimension**2
        stored = entries * (sites + 4 * legs + 16) + 12 * sites * bond_dimension**2
        return work * sites, 16 * stored

    def _sweep_inward(self, firsts: Array, seconds: Array) -> tuple[_Half, _Half]:
        grid = self._idle.copy()
        grid[0][self._slots], grid[1][self._slots] = firsts, seconds
        on_right, on_left = (
            halves.reshape(len(self._late), -1, 2, 2, 2) for halves in (grid[0, 1:], grid[1, :-1])
        )
        left, right = slice(self._middle), slice(None, self._middle - 1, -1)
        return side_by_side(
            lambda: _Half(self._tensors[0], on_left[left], on_right[left], self._late[left]),
            lambda: _Half(self._tensors[1], on_right[right], on_left[right], ~self._late[right]),
            self._threaded,
        )

    @staticmethod
    def _cut(blocks: Array) -> tuple[Array, Array, Array]:
        """Two orthonormal operators for each site of each block, and the roots of their weights."""
        firsts, values, seconds = np.linalg.svd(realigned(blocks))
        roots = np.sqrt(np.maximum(values[:, :2, None], LEAST_VALUE))
        return firsts.swapaxes(1, 2)[:, :2], roots, seconds[:, :2]

    def overlaps(self, blocks: Array) -> Array:
        firsts, roots, seconds = self._cut(blocks)
        left, right = self._sweep_inward(roots * firsts, roots * seconds)
        return np.array([left.boundary @ right.boundary])

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        firsts, roots, seconds = self._cut(blocks)
        left, right = self._sweep_inward(roots * firsts, roots * seconds)
        (left_near, left_far), (right_near, right_far) = side_by_side(
            lambda: left.derivatives(right.boundary),
            lambda: right.derivatives(left.boundary),
            self._threaded,
        )
        rows, legs = self._slots
        by_firsts = (
            np.concatenate([left_far, right_near[::-1]])[rows - 1, legs].reshape(-1, 2, 4) / roots
        )
        by_seconds = (
            np.concatenate([left_near, right_far[::-1]])[rows, legs].reshape(-1, 2, 4) / roots
        )
        # These are the environment E times either site's operators. What E has outside both
        # spans would raise the rank, and is left out.
        by_firsts -= by_firsts @ firsts.swapaxes(1, 2) @ firsts.conj()
        environments = dagger(firsts) @ by_seconds + by_firsts.swapaxes(1, 2) @ seconds.conj()
        return np.array([left.boundary @ right.boundary]), upright(environments)[None]
