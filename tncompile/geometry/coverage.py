"""Whether training states determine a circuit, by the rank of their mean Fisher metric.

That metric is the Hessian of the training cost at a perfect fit. A direction that it misses, but
that changes the unitary, is one that no training on these states can fix.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator

import numpy as np

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.template import Template
from tncompile.geometry.tangents import Tangents, rank
from tncompile.targets.ensembles import haar_product, haar_vectors
from tncompile.targets.states import States
from tncompile.tensors.matrices import Array
from tncompile.tensors.mps import Mps, transitions

WHOLE_SITES = 8  # a longer chain is looked at through windows
WINDOW = 6
MAX_STATES = 1024

# States on the sites low..high−1, as `Tangents.metric` takes them.
Restriction = Callable[[int, int], Array]


def restriction(states: States) -> Restriction:
    def on(low: int, high: int) -> Array:
        if high - low == states.qubits:
            return states.dense[:, :, None]
        if states.bond_dimension == 1:
            parts = (Mps(it.tensors[low:high]).to_dense() for it in states.members)
            return np.array([part / np.linalg.norm(part) for part in parts])
        densities = np.array([transitions(it, it, [low], high - low)[0].T for it in states.members])
        weights, vectors = np.linalg.eigh(densities)
        kept = weights.max(axis=0) > 1e-13
        return np.asarray(vectors * np.sqrt(np.where(weights > 1e-13, weights, 0))[:, None])[
            ..., kept
        ]

    return on


def _windows(tangents: Tangents) -> Iterator[tuple[int, int]]:
    sites = tangents.circuit.sites
    if sites <= WHOLE_SITES or not tangents.circuit.is_chain:
        yield 0, sites
    else:
        starts = sorted({*range(0, sites - WINDOW, WINDOW // 2), sites - WINDOW})
        yield from ((low, low + WINDOW) for low in starts)


def summed_metric(tangents: Tangents, states: Restriction) -> Array:
    """The mean Fisher metric or, on a long chain, a likeness of it summed over windows."""
    total, visits = np.zeros((len(tangents.parameters),) * 2), np.zeros(len(tangents.parameters))
    for low, high in _windows(tangents):
        part = tangents.window(low, high)
        total[np.ix_(part.parameters, part.parameters)] += part.metric(states(low, high))
        visits[part.parameters] += 1
    return total / np.sqrt(np.maximum(np.outer(visits, visits), 1))


class _Test:
    """States pass if they give `measure` as high a rank as any states can."""

    def __init__(
        self, measure: Callable[[Restriction], Array], size: int, random: np.random.Generator
    ) -> None:
        """`size` is a guess at the states that it takes."""

        def entangled(count: int) -> Array:
            return measure(
                lambda low, high: haar_vectors(random, count, 2 ** (high - low))[..., None]
            )

        self._measure, self._full, total = measure, -1, entangled(size)
        # Once more random states add nothing, none will.
        while (found := rank(total)) > self._full and found < len(total):
            self._full, total = found, total + entangled(size)
        self._full = found

    def passes(self, states: States) -> bool:
        return rank(self._measure(restriction(states))) >= self._full


class Coverage:
    """The tests that states must pass to determine a circuit. On a long chain, passing them is
    necessary but may not be enough.

    If blocks share parameters, one test covers them all. Otherwise each window of the chain tests
    the gates whose past lies within it.
    """

    def __init__(self, point: Ansatz | Template, random: np.random.Generator) -> None:
        # The ranks are those at generic parameters, where they are the highest.
        size = len(Tangents.of(point).parameters)
        tangents = Tangents.of(point.moved(random.uniform(-1, 1, size)))
        self._sites, self._random = tangents.circuit.sites, random

        def on_window(low: int, high: int) -> _Test:
            part = tangents.window(low, high, causal=True)
            guess = 2 + len(part.parameters) // 2 ** (high - low + 1)
            return _Test(lambda states: part.metric(states(low, high)), guess, random)

        if tangents.shares_parameters:
            self._tests = [_Test(lambda states: summed_metric(tangents, states), 2, random)]
        else:
            self._tests = [on_window(*window) for window in _windows(tangents)]

    def is_determined_by(self, states: States) -> bool:
        return all(test.passes(states) for test in self._tests)

    def least_states(self) -> int:
        """The fewest random product states that pass: a lower bound on what training needs."""
        drawn: list[Mps] = []

        def passes(count: int) -> bool:
            drawn.extend(haar_product(self._random, self._sites) for _ in range(len(drawn), count))
            # Along a long brickwork the windows repeat, so those near its ends say it all.
            tests = self._tests[:3] + self._tests[3:][-2:]
            return all(test.passes(States(tuple(drawn[:count]))) for test in tests)

        enough = 1
        while enough < MAX_STATES and not passes(enough):
            enough *= 2
        return bisect_left(range(enough), True, lo=enough // 2 + 1, key=passes)
