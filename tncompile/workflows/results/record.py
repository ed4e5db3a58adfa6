"""What a result keeps of its run, for its plots and its page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from tncompile import __version__
from tncompile.hamiltonians.ordering import Edge
from tncompile.risks.certificate import Certificate

if TYPE_CHECKING:
    from tncompile.workflows.job import Progress

MAX_STEPS = 2000
WORKING, FORECAST = "working", "forecast"  # the kinds of figures that were not measured


class Point(NamedTuple):
    """An error at a two-qubit depth. `kind` is an `error_kind` if it was measured."""

    depth: int
    error: float
    kind: str

    @classmethod
    def measured(cls, depth: int, certificate: Certificate) -> Point:
        return cls(depth, certificate.error, certificate.kind)


class Step(NamedTuple):
    """A working figure of the search."""

    seconds: float
    stage: str
    depth: int | None
    error: float


@dataclass(frozen=True)
class Record:
    """`edges` is the coupling. `gates` holds each gate's qubits, if the result has no circuit."""

    command: str = ""
    edges: tuple[Edge, ...] = ()
    steps: tuple[Step, ...] = ()
    tried: tuple[Point, ...] = ()
    gates: tuple[tuple[int, ...], ...] = ()
    steady: bool = False  # whether the target is the evolution under a constant Hamiltonian
    version: str = __version__


def thinned(told: Iterable[Progress]) -> tuple[Step, ...]:
    """At most `MAX_STEPS` of those with a figure, the last among them."""
    steps = [Step(it.seconds, it.stage, it.depth, it.error) for it in told if it.error is not None]
    return tuple(steps[:: -1 - len(steps) // MAX_STEPS][::-1])


@dataclass
class Log:
    """What a job has told and measured. `heard` also has what the jobs for its slices told.

    `formulas` gives the product formulas' curve, at some cost. `of_formulas` holds the certificates
    among `measured` that are theirs.
    """

    command: str = ""
    listener: Callable[[Progress], None] | None = None
    told: list[Progress] = field(default_factory=list)
    heard: list[Progress] = field(default_factory=list)
    measured: list[tuple[int, Certificate]] = field(default_factory=list)
    of_formulas: list[Certificate] = field(default_factory=list)
    formulas: Callable[[], Iterable[Point]] = tuple

    def hear(self, progress: Progress) -> None:
        self.heard.append(progress)
        if self.listener:
            self.listener(progress)

    def tried(self) -> tuple[Point, ...]:
        """The fits that were measured and, at each other depth, the best working figure."""
        formulas = set(map(id, self.of_formulas))
        points = [Point.measured(*it) for it in self.measured if id(it[1]) not in formulas]
        lowest: dict[int, float] = {}
        for it in self.told:
            if it.depth is not None and it.error is not None:
                lowest[it.depth] = min(it.error, lowest.get(it.depth, 1.0))
        unmeasured = sorted(lowest.keys() - {it.depth for it in points})
        return (*points, *(Point(depth, lowest[depth], WORKING) for depth in unmeasured))
