"""Quick estimates of every product formula's depth and error, to decide which ones to measure."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from tncompile.circuits.formulas import LIE, SCHEMES, STRANG, Formula, Rule, Scheme, splittings
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.network import PERIOD, Network, System
from tncompile.circuits.routing import routings
from tncompile.circuits.weyl import native_depth
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import dagger, evolve
from tncompile.workflows.sweep_estimates import VectorWindow, stand_in

WINDOW = 6  # sites
MAX_WINDOWS = 4
LEAST_BLOCKS = 100  # that a step counts as, where all of its blocks may merge
SAMPLE_SITES = 24  # of a network that repeats a pattern, on which depths are counted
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

    splitting: Rule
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


def _ladders(sample: System, rules: Iterable[Rule], gate: str, copies: float) -> list[Ladder]:
    """The depths on a sample, which has one in `copies` of the whole's blocks."""
    # Longer formulas are counted at an angle at which no block is special by accident.
    angles = sample.bond_terms() if isinstance(sample, Chain) else sample.drive.sizes
    generic = sample.scaled(min(0.937, 0.937 / abs(angles).max(initial=1e-9)))
    ladders = []
    for rule in rules:
        for scheme in SCHEMES:
            if scheme in (LIE, STRANG):
                circuits = [
                    Formula(rule, scheme, k).circuit(generic if k > 1 else sample)
                    for k in (1, 2, 3)
                ]
                depths = [native_depth(it, gate) for it in circuits]
            first, second, third = depths
            cycles, rise = len(scheme.weights) // 2, max(third - second, 0)
            if cycles > 1:
                first, second = second + (cycles - 2) * rise, second + (2 * cycles - 2) * rise
            blocks = len(circuits[2].blocks) / 3 * cycles * copies
            # With no rise, more steps gain nothing unless the Hamiltonian changes with the time.
            timed = isinstance(sample, Network) and not sample.drive.is_constant
            steps = (
                max(int(MAX_BLOCKS / max(blocks, LEAST_BLOCKS * timed, 1)), 1)
                if rise or timed
                else 1
            )
            ladders.append(Ladder(rule, scheme, first, second, rise * cycles, steps))
    return sorted(ladders, key=lambda ladder: -ladder.scheme.order)


class Estimates:
    """The cost f = −log(1 − error) of formulas, scaled up from windows of the system.

    `slack` is the factor by which an estimate may be too high.
    """

    def __init__(self, system: System, gate: str, conserving: bool, budget: Budget) -> None:
        self.cost = cache(self._cost)
        self.ladders: list[Ladder] = []
        self._terms: list[tuple[float, _Window | VectorWindow]] = []
        self.slack = 2.0
        if isinstance(system, Chain):
            self._on_chain(system, gate, conserving)
        elif system.unitary is None:
            if isinstance(system, Lattice):
                sample: Network = system.hardest_window(2 * SAMPLE_SITES)
                rules = routings(sample, conserving)
            else:
                sample = system.shortened(SAMPLE_SITES + system.sites % PERIOD) or system
                rules = routings(system, conserving)
            self.ladders = _ladders(sample, rules, gate, system.sites / sample.sites)
            window = stand_in(system)
            scale = system.load() / window.load() if window.load() else 1.0
            self._terms, self.slack = (
                [(scale, VectorWindow(window, budget))],
                1.2 if window is system else 2.0,
            )

    def _on_chain(self, chain: Chain, gate: str, conserving: bool) -> None:
        present = Chain(1.0 * (chain.couplings != 0), 1.0 * (chain.fields != 0))
        sites = WINDOW + chain.sites % 2
        alike = chain.sites > sites and present.shortened(sites, 2) is not None
        sample = chain.window(0, sites) if alike else chain
        self.ladders = _ladders(
            sample, splittings(chain, conserving), gate, chain.sites / sample.sites
        )
        if chain.sites <= WINDOW:
            self._terms, self.slack = [(1.0, _Window(chain))], 1.001
        elif chain.shortened(WINDOW + chain.sites % 2, 2):
            # What two more sites add to a window, they add to the chain.
            cells = (chain.sites - WINDOW) / 2
            long, short = (_Window(chain.window(0, sites)) for sites in (WINDOW, WINDOW - 2))
            self._terms, self.slack = [(1 + cells, long), (-cells, short)], 1.3
        else:
            count = min(MAX_WINDOWS, chain.sites // WINDOW)
            starts = np.linspace(0, chain.sites, count + 1)[:-1].astype(int) // 2 * 2
            parts = zip(starts, np.diff(starts, append=chain.sites), strict=True)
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


def estimates_for(system: System, gate: str, conserving: bool, budget: Budget) -> Estimates:
    """A network keeps its estimates, as on a lattice they also choose the target's formula."""
    memo, key = system.memo if isinstance(system, Network) else {}, ("estimates", gate, conserving)
    if key not in memo:
        memo[key] = Estimates(system, gate, conserving, budget)
    found: Estimates = memo[key]
    return found
