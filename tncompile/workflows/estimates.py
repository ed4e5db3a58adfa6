"""Quick estimates of every product formula's depth and error, to decide which ones to measure."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

import numpy as np

from tncompile.circuits.formulas import LIE, SCHEMES, STRANG, Formula, Scheme, Splitting, splittings
from tncompile.circuits.weyl import native_depth
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.matrices import dagger, evolve

WINDOW = 6  # sites
MAX_WINDOWS = 4
MAX_BLOCKS = 300_000  # in a formula that is still built and measured


class _Window:
    """The formulas on a few sites, by dense algebra."""

    def __init__(self, chain: Chain) -> None:
        self.load = chain.load()
        self._inverse = evolve(chain.to_dense(), -1)
        self._spectra = cache(
            lambda splitting: [
                np.linalg.eigh(group.to_dense()) for group in splitting.groups(chain)
            ]
        )

    def cost(self, formula: Formula) -> float:
        spectra = self._spectra(formula.splitting)
        identity = np.eye(len(self._inverse))
        step = identity
        for group, weight in formula.scheme.stages(len(spectra)):
            energies, states = spectra[group]
            step = (states * np.exp(-1j * weight / formula.steps * energies)) @ (
                dagger(states) @ step
            )
        mismatch = self._inverse @ np.linalg.matrix_power(step, formula.steps)
        error = np.linalg.norm(mismatch - mismatch.diagonal().mean() * identity) ** 2 / len(
            identity
        )
        return -math.log1p(-min(error, 1 - 1e-9))


@dataclass(frozen=True)
class Ladder:
    """One splitting and scheme, at any number of steps. Its depth is affine from two steps on."""

    splitting: Splitting
    scheme: Scheme
    first_depth: int
    second_depth: int
    rise: int
    max_steps: int

    def formula(self, steps: int) -> Formula:
        return Formula(self.splitting, self.scheme, steps)

    def depth(self, steps: int) -> int:
        return self.first_depth if steps == 1 else self.second_depth + self.rise * (steps - 2)

    def steps_within(self, depth: float) -> int:
        return bisect_left(range(1, self.max_steps + 1), True, key=lambda k: self.depth(k) > depth)


def _ladders(chain: Chain, gate: str, conserving: bool) -> list[Ladder]:
    present = Chain(1.0 * (chain.couplings != 0), 1.0 * (chain.fields != 0))
    sites = WINDOW + chain.sites % 2
    alike = chain.sites > sites and present.shortened(sites) is not None
    sample = chain.window(0, sites) if alike else chain
    # Longer formulas are counted at an angle at which no block is special by accident.
    generic = sample.scaled(min(0.937, 0.937 / max(abs(sample.bond_terms()).max(), 1e-9)))
    ladders = []
    for splitting in splittings(chain, conserving):
        depths = {
            scheme: [
                native_depth(Formula(splitting, scheme, steps).circuit(scaled), gate)
                for steps, scaled in ((1, sample), (2, generic), (3, generic))
            ]
            for scheme in (LIE, STRANG)
        }
        for scheme in SCHEMES:
            first, second, third = depths.get(scheme, depths[STRANG])
            cycles, rise = len(scheme.weights) // 2, third - second
            if cycles > 1:
                first, second = second + (cycles - 2) * rise, second + (2 * cycles - 2) * rise
            blocks = splitting.layers(scheme.stages(len(splitting.parts))) * chain.sites // 2
            steps = max(MAX_BLOCKS // blocks, 1) if rise else 1
            ladders.append(Ladder(splitting, scheme, first, second, rise * cycles, steps))
    return sorted(ladders, key=lambda ladder: -ladder.scheme.order)


class Estimates:
    """The cost f = −log(1 − error) of formulas on a chain, scaled up from windows of it.

    `slack` is the factor by which an estimate may be too high.
    """

    def __init__(self, chain: Chain, gate: str, conserving: bool) -> None:
        self.ladders = _ladders(chain, gate, conserving)
        self.cost = cache(self._cost)
        if chain.sites <= WINDOW:
            self._terms, self.slack = [(1.0, _Window(chain))], 1.001
        elif chain.shortened(WINDOW + chain.sites % 2):
            # What two more sites add to a window, they add to the chain.
            cells = (chain.sites - WINDOW) / 2
            long, short = (_Window(chain.window(0, sites)) for sites in (WINDOW, WINDOW - 2))
            self._terms, self.slack = [(1 + cells, long), (-cells, short)], 1.3
        else:
            count = min(MAX_WINDOWS, chain.sites // WINDOW)
            starts = np.linspace(0, chain.sites, count + 1)[:-1].astype(int) // 2 * 2
            parts = zip(starts, np.diff(starts, append=chain.sites), strict=True)
            self._terms, self.slack = [], 2.0
            for part in (chain.window(start, sites) for start, sites in parts):
                window = _Window(part.hardest_window(WINDOW))
                self._terms.append((part.load() / window.load if window.load else 1.0, window))

    def _cost(self, formula: Formula) -> float:
        costs = [(weight, window.cost(formula)) for weight, window in self._terms]
        return max(sum(weight * cost for weight, cost in costs), costs[0][1])

    def steps_for(self, ladder: Ladder, cost: float, least: int, most: int) -> int | None:
        """The fewest steps from `least` to `most` whose estimate is at most `cost`."""
        if least > most or self.cost(ladder.formula(most)) > cost:
            return None
        low = high = least
        while self.cost(ladder.formula(high)) > cost:
            low, high = high + 1, min(2 * high, most)
        return low + bisect_left(
            range(low, high), True, key=lambda k: self.cost(ladder.formula(k)) <= cost
        )
