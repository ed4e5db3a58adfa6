"""Certified slices of the time, in the order in which they are joined.

Errors add at most as angles, so the slices' certificates give a bound on the whole. They mostly
add as squares, which a judge of the whole can show where one is affordable.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tncompile.angles import as_angle, as_error
from tncompile.circuits.circuit import Circuit, joined
from tncompile.circuits.framed import Framed
from tncompile.circuits.weyl import native_size, simplify
from tncompile.workflows.job import Candidate
from tncompile.workflows.slicing.long_times import check_blocks

COHERENCE = 1.15  # how far the whole's error usually is above the sum of the slices'


@dataclass(frozen=True)
class Assembly:
    """`parts`, one after another, make the `slices`."""

    parts: Sequence[Circuit]
    slices: Sequence[Candidate]
    gate: str

    @classmethod
    def repeated(cls, source: Candidate, count: int, gate: str, symmetric: bool) -> Assembly:
        """One slice again and again. If U is `symmetric`, the slice's transpose is as good, and
        where the two meet, their layers lie on the same bonds."""
        plain = cls([source.circuit] * count, [source] * count, gate)
        if not symmetric or source.formula:
            return plain
        inverse = source.circuit.inverse()
        both = [source.circuit, inverse.with_blocks(inverse.blocks.conj())]
        return min(plain, replace(plain, parts=(both * count)[:count]), key=lambda it: it.size)

    @classmethod
    def framed(cls, point: Framed, source: Candidate, count: int, gate: str) -> Assembly:
        frame, core = point.parts()
        return cls([frame, *[core] * count, frame.inverse()], [source] * count, gate)

    @property
    def source(self) -> Candidate:
        """The slice that says what kind of circuit this is: a fitted one, if there is any."""
        return max(self.slices, key=lambda it: (not it.formula, it.ansatz != "input", it.depth))

    @property
    def angle(self) -> float:
        angles = (as_angle(it.certificate.upper) for it in self.slices)
        return min(sum(angles), math.pi / 2)

    @property
    def phase(self) -> float:
        return sum(it.certificate.phase for it in self.slices)

    @property
    def bound(self) -> float:
        return as_error(self.angle)

    @property
    def likely(self) -> float:
        return min(COHERENCE * sum(it.certificate.upper for it in self.slices), self.bound)

    @cached_property
    def size(self) -> tuple[int, int]:
        """The depth and the gates. Repeats add the same each time."""
        first, *middle, last = self.parts
        if len(middle) < 6 or any(it is not middle[k % 2] for k, it in enumerate(middle)):
            return native_size(joined(self.parts), self.gate)
        least = 2 + len(middle) % 2
        few, more = (
            native_size(joined([first, *middle[:k], last]), self.gate) for k in (least, least + 2)
        )
        depth, gates = (
            a + (b - a) * (len(middle) - least) // 2 for a, b in zip(few, more, strict=True)
        )
        return depth, gates

    def circuit(self) -> Circuit:
        """The parts, with their seams merged."""
        check_blocks(sum(len(it.blocks) for it in self.parts))
        return simplify(joined(self.parts))[0]
