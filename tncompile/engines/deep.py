"""The overlap of a deep circuit, at a cost that is linear in its depth.

The layers are cut into windows. For each, the rest of the circuit is folded into the target,

    E = V_after† · U · V_before†,

and the window is contracted with E exactly. Near a good fit, E is about the window itself, so its
bond does not grow with the depth. Each product is truncated, and what it drops is added up.
"""

from collections.abc import Callable, Iterator

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.protocol import Engine
from tncompile.targets.circuit_mpo import SLICE_BOND, circuit_factors, time_slices
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import Array
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.product import likely_width, multiply, overlap_with_product, product_cost

WORK_PER_BLOCK = 3e6  # multiply-adds that take as long as adding a block to an MPO
LAYERS_PER_PRODUCT = 3
WINDOW_BOND = 48  # about the least that E has


def window_layers(circuit: Circuit) -> int:
    """The most layers that an exact engine takes with ease."""
    return 4 if not circuit.is_chain else 7 if circuit.rank > 2 else 14


class DeepEngine:
    """Each pass moves the target by about `tolerance`, and leaves what it did in `deviation`.

    `exact` makes the engine for a window.
    """

    def __init__(
        self,
        target: Mpo,
        wiring: Circuit,
        tolerance: float,
        budget: Budget,
        exact: Callable[[Mpo, Circuit], Engine],
    ) -> None:
        self._target, self._wiring, self._budget = Mpo(target.tensors), wiring, budget
        self._tolerance, self._exact, self.deviation = tolerance, exact, 0.0

    @staticmethod
    def cost(sites: int, bond_dimension: float, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for one pass through the windows."""
        bond = max(bond_dimension, WINDOW_BOND)
        work, size = product_cost(sites, SLICE_BOND, bond, likely_width(bond))
        return layers * (3 * work / LAYERS_PER_PRODUCT + WORK_PER_BLOCK * sites), size

    def overlaps(self, blocks: Array) -> Array:
        """From MPOs of the circuit's two halves, whose product need not be formed."""
        later, earlier = circuit_factors(
            self._wiring.with_blocks(blocks), self._tolerance, self._budget
        )
        self.deviation = later.deviation + earlier.deviation
        return np.array([overlap_with_product(self._target, later, earlier)])

    def _after(self, circuit: Circuit, operator: Mpo, tolerance: float) -> Mpo:
        """The circuit times the operator."""
        parts = time_slices(circuit, tolerance / 4, SLICE_BOND)
        for part in parts if len(circuit.blocks) else ():
            likely = max(operator.bond_dimension, part.bond_dimension)
            operator = multiply(part, operator, tolerance / len(parts), likely, self._budget)
        return operator

    def windows(self, blocks: Array, shifted: bool = False) -> Iterator[tuple[Array, Mpo]]:
        """The blocks of each window, with its E. The caller may change those blocks in place.

        `shifted` windows straddle the borders of the others.
        """
        circuit = self._wiring.with_blocks(blocks)
        count = -(-circuit.layers // window_layers(circuit))
        numbers = (circuit.brick_layers * count / circuit.layers + shifted / 2).astype(int)
        windows = [np.flatnonzero(numbers == it) for it in np.unique(numbers)]
        share = self._tolerance / len(windows)
        rest = circuit.part(numbers > numbers.min()).inverse()
        folded = self._after(rest, self._target, share)
        for window, following in zip(windows, [*windows[1:], None], strict=True):
            self.deviation = folded.deviation
            yield window, folded
            if following is not None:
                folded = self._after(circuit.part(window), folded.adjoint(), share / 2).adjoint()
                folded = self._after(circuit.part(following), folded, share / 2)

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        overlaps, environments = [], np.empty_like(blocks)
        for window, folded in self.windows(blocks):
            engine = self._exact(folded, self._wiring.with_blocks(blocks).part(window))
            overlap, (environments[window],) = engine.environments(blocks[window])
            overlaps.append(overlap)
        return overlaps[0], environments[None]
