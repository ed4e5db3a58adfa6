"""Whether training states determine a circuit, by the rank of their mean Fisher metric.

That metric is the Hessian of the training cost at a perfect fit. A direction that it misses, but
that changes the unitary, is one that no training on these states can fix.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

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


def _plenty(tangents: Tangents, random: np.random.Generator) -> Restriction:
    """Enough entangled states to show every direction in which the unitary can move."""

    def on(low: int, high: int) -> Array:
        size = 2 ** (high - low)
        parameters = len(tangents.window(low, high).parameters)
        return haar_vectors(random, min(size, math.isqrt(parameters) + 2) + 1, size)[:, :, None]

    return on


@dataclass(frozen=True)
class _Test:
    """States pass if they give `measure` the rank `full`."""

    measure: Callable[[Restriction], Array]
    full: int

    def passes(self, states: States) -> bool:
        return rank(self.measure(restriction(states))) >= self.full


class Coverage:
    """The tests that states must pass to determine a circuit. On a long chain, passing them is
    necessary but may not be enough.

    If blocks share parameters, one test covers them all. Otherwise each
    window of the chain tests the gates whose past lies within it.
    """

    def __init__(self, point: Ansatz | Template, random: np.random.Generator) -> None:
        # The ranks are those at generic parameters, where they are the highest.
        size = len(Tangents.of(point).parameters)
        tangents = Tangents.of(point.moved(random.uniform(-1, 1, size)))
        self._sites, self._random = tangents.circuit.sites, random
        self._tests = []
        if tangents.shares_parameters:
            full = rank(summed_metric(tangents, _plenty(tangents, random)))
            self._tests.append(_Test(lambda states: summed_metric(tangents, states), full))
            return
        for low, high in _windows(tangents):
            part = tangents.window(low, high, causal=True)

            def measure(
                states: Restriction, at: tuple[Tangents, int, int] = (part, low, high)
            ) -> Array:
                return at[0].metric(states(*at[1:]))

            full = rank(part.metric(_plenty(part, random)(0, high - low)))
            self._tests.append(_Test(measure, full))

    def is_determined_by(self, states: States) -> bool:
        return all(test.passes(states) for test in self._tests)

    def least_states(self) -> int:
        """The fewest random product states that pass: a lower bound on what training needs."""
        drawn = [haar_product(self._random, self._sites)]

        def passes(test: _Test, count: int) -> bool:
            drawn.extend(haar_product(self._random, self._sites) for _ in range(len(drawn), count))
            return count >= MAX_STATES or test.passes(States(tuple(drawn[:count])))

        least = 1
        # Along a long brickwork the windows repeat, so those near its ends say it all.
        for test in self._tests[:3] + self._tests[3:][-2:]:
            while not passes(test, least):
                least += 1
        return least
