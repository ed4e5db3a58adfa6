"""Input states with the outputs that a unitary makes of them, and their file."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from tncompile.files import FilePath, check_outputs, write_files
from tncompile.targets.states import States
from tncompile.tensors.mpo import compress

PAIRS_FORMAT = 1
DENSE_QUBITS = 14  # up to which pairs are made and compared as vectors


@dataclass(frozen=True, eq=False)
class Pairs:
    """States ψ and U·ψ. The phase of an output carries no information."""

    inputs: States
    outputs: States

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, part: slice) -> Pairs:
        return Pairs(self.inputs[part], self.outputs[part])

    @property
    def qubits(self) -> int:
        return self.inputs.qubits

    @property
    def deviation(self) -> float:
        """The root mean square of the outputs' distances from the true ones."""
        return float(np.sqrt(np.mean([it.deviation**2 for it in self.outputs.members])))

    def compressed(self, tolerance: float) -> Pairs:
        outputs = tuple(compress(member, tolerance) for member in self.outputs.members)
        return Pairs(self.inputs, States(outputs))

    def save(self, path: FilePath) -> None:
        """Write the file that docs/learning.md describes."""
        arrays: dict[str, Any] = {"format": PAIRS_FORMAT}
        if self.inputs.ensemble:
            arrays["ensemble"] = self.inputs.ensemble
        for role, states in ("input", self.inputs), ("output", self.outputs):
            for index, tensors in enumerate(states.tensors()):
                arrays |= {f"{role}_{index}_{site}": it for site, it in enumerate(tensors)}
        check_outputs([path], inputs=[])
        np.savez(buffer := io.BytesIO(), **arrays)
        write_files({path: buffer.getvalue()})
