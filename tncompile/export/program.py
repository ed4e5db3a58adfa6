"""A circuit as the list of gates that a file holds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.circuits.weyl import two_qubit_depth
from tncompile.export.gates import GATES
from tncompile.tensors.matrices import Array


class Instruction(NamedTuple):
    name: str
    sites: tuple[int, ...]
    angles: tuple[float, ...] = ()


class Readout(NamedTuple):
    """Classical registers as (name, size), and final measurements as (qubit, register, bit)."""

    registers: tuple[tuple[str, int], ...] = ()
    measurements: tuple[tuple[int, int, int], ...] = ()


@dataclass(frozen=True)
class Program:
    """Gates in time order, on sites. The `readout` that follows them is on the user's qubits."""

    sites: int
    instructions: tuple[Instruction, ...]
    readout: Readout | None = None

    @cached_property
    def pairs(self) -> list[tuple[int, ...]]:
        return [sites for _, sites, _ in self.instructions if len(sites) == 2]

    @cached_property
    def depth(self) -> int:
        return two_qubit_depth(self.pairs)

    def to_circuit(self) -> Circuit:
        """The blocks that these very gates make, with their angles as they are written."""
        by_name = defaultdict(list)
        for name, _, angles in self.instructions:
            by_name[name].append(angles)
        matrices = {}
        for name, rows in by_name.items():
            stack: Array = GATES[name].matrix(*np.transpose(rows))
            matrices[name] = iter(np.broadcast_to(stack, (len(rows), *stack.shape[-2:])))
        return fuse(
            self.sites, ((sites, next(matrices[name])) for name, sites, _ in self.instructions)
        )
