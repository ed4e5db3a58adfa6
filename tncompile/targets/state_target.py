"""The pairs of states that a fit trains on."""

from dataclasses import dataclass, field, replace

from tncompile.hamiltonians.chain import Chain
from tncompile.targets.pairs import Pairs
from tncompile.targets.state_evolution import PairSource
from tncompile.targets.target import fitting_tolerance
from tncompile.tensors.machine import Budget

MAX_FRESH = 16


@dataclass
class StateTarget:
    """`count` pairs of a source, from `first` on. The count may grow to `most`.

    `system` is where starts come from. With `local`, the cost is the local one. With `tied`, the
    gates along the chain's bulk are the same.
    """

    system: Chain
    budget: Budget
    source: PairSource
    count: int
    most: int
    local: bool = False
    tied: bool = False
    first: int = 0
    _copies: dict[tuple[float, int], Pairs] = field(default_factory=dict)

    def coarse(self, error: float) -> Pairs:
        """The pairs with small bonds, good enough to fit at this error."""
        key = tolerance, _ = fitting_tolerance(error), self.count
        if key not in self._copies:
            numbers = range(self.first, self.first + self.count)
            self._copies[key] = self.source(numbers, tolerance).compressed(tolerance)
        return self._copies[key]

    def fresh(self) -> StateTarget:
        """The next pairs of the source, which no fit has seen."""
        return replace(self, first=self.count, count=min(self.count, MAX_FRESH), _copies={})

    def grow(self) -> None:
        self.count = min(2 * self.count, self.most)
        self._copies.clear()
