"""Overlaps of pairs of states, by evolving them as MPS through a chain circuit's layers."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.targets.pairs import Pairs
from tncompile.tensors.evolving import Evolving, layer_share
from tncompile.tensors.machine import in_halves
from tncompile.tensors.matrices import Array, dagger
from tncompile.tensors.mpo import compress, overlap
from tncompile.tensors.mps import Mps, transitions

WORK_PER_BLOCK = 8e5  # multiply-adds that take as long as the calls for one block


class LayerwiseEngine:
    """Linear in the sites and in the depth. Each pass moves a state by about `tolerance`.

    `overlaps` holds that strictly, and leaves the root mean square of what it did in `deviation`.
    """

    def __init__(self, pairs: Pairs, wiring: Circuit, tolerance: float) -> None:
        members = zip(pairs.inputs.members, pairs.outputs.members, strict=True)
        self.pairs = [(compress(start, 0), compress(output, 0)) for start, output in members]
        self._bonds, self._layers = wiring.bonds, wiring.layer_indices
        self._tolerance, self.deviation = tolerance, 0.0

    @staticmethod
    def cost(sites: int, bond_dimension: float, layers: int) -> tuple[float, float]:
        """Multiply-adds and bytes for each pair, in one call of `environments`."""
        work = 200 * bond_dimension**3 + 4e3 * bond_dimension**2 + 2 * WORK_PER_BLOCK
        return work * layers * sites / 2, 32 * sites * bond_dimension**2

    def undone(self, output: Mps, blocks: Array) -> Iterator[Mps]:
        """The state as it is, and after each layer of V† in turn."""
        state = Evolving(output)
        yield output
        for layer in reversed(self._layers):
            share = self._tolerance / len(self._layers) ** 0.5
            state.apply_layer(self._bonds[layer], dagger(blocks[layer]), share)
            yield state.mpo()

    def echo(self, output: Mps, blocks: Array) -> Mps:
        """V†·output."""
        return deque(self.undone(output, blocks), maxlen=1)[0]

    def between(self, bras: list[Mps], ket: Mps, blocks: Array, tolerance: float) -> Array:
        """∂⟨output|V|ket⟩/∂blocks, given all that `undone` made of the output."""
        state, environments = Evolving(ket), np.empty_like(blocks)
        for layer, bra in zip(self._layers, bras[-2::-1], strict=True):
            state.apply_layer(
                self._bonds[layer], blocks[layer], tolerance / len(self._layers) ** 0.5
            )
            matrices = transitions(bra, state.mpo(), self._bonds[layer].tolist(), 2)
            environments[layer] = matrices @ blocks[layer].conj()
        return environments

    def _overlap(self, start: Mps, output: Mps, blocks: Array) -> tuple[complex, float]:
        state = Evolving(start)
        for done, layer in enumerate(self._layers):
            share = layer_share(self._tolerance - state.deviation, len(self._layers) - done)
            state.apply_layer(self._bonds[layer], blocks[layer], share)
        return overlap(output, state.mpo()), state.deviation

    def overlaps(self, blocks: Array) -> Array:
        found = in_halves(lambda pair: self._overlap(*pair, blocks), self.pairs)
        overlaps, deviations = np.transpose(found)
        self.deviation = float(np.sqrt(np.mean(abs(deviations) ** 2)))
        return np.asarray(overlaps)

    def environments(self, blocks: Array) -> tuple[Array, Array]:
        overlaps, environments = [], []
        for start, output in self.pairs:
            bras = list(self.undone(output, blocks))
            overlaps.append(overlap(bras[-1], start))
            environments.append(self.between(bras, start, blocks, self._tolerance))
        return np.array(overlaps), np.array(environments)
