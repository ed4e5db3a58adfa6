"""Evolve states as MPS, by applying the MPO of a short time again and again.

The MPO's deviation is a root mean square over all states. Random product states, evolved or not,
have the same mean, so for them the deviations of all steps add up to a bound of that kind.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network, System
from tncompile.hamiltonians.chain import Chain
from tncompile.targets.circuit_mpo import time_slices, unswapped
from tncompile.targets.ensembles import haar_product
from tncompile.targets.evolution import ALWAYS_DENSE, doublings, evolution_mpo
from tncompile.targets.forecast import HOPELESS, Forecast
from tncompile.targets.pairs import Pairs
from tncompile.targets.states import States
from tncompile.tensors.machine import NOMINAL_RATE, Budget, in_halves
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.mps import Mps
from tncompile.tensors.product import likely_width, multiply, product_cost

# A step's MPO is doubled until it has the first bond or, while steps are many, the second.
STEP_BONDS, FEW_STEPS = (12, 28), 4
STEP_SHARE = 0.4  # of the tolerance; truncating the state gets the rest
MAX_STEPS = 4096
PROBE_SITES, PROBE_BOND = 20, 48
PROBE_WORK = 1000  # steps times their bond

# The pairs with these numbers, to within a tolerance.
PairSource = Callable[[range, float], Pairs]


def short_steps(
    system: System, tolerance: float, budget: Budget, most: float = math.inf
) -> list[Mpo]:
    """The target as MPOs of small bond, in time order. Empty if that takes more than `most`."""
    if isinstance(system, Network) and isinstance(system.unitary, Circuit):
        return time_slices(unswapped(system.unitary), tolerance, STEP_BONDS[0])
    if system.sites <= ALWAYS_DENSE or (isinstance(system, Network) and system.unitary is not None):
        return [evolution_mpo(system, tolerance, budget)]
    if isinstance(system, Network) and len(pieces := system.pieces) > 1:
        return [
            it for part in pieces for it in short_steps(part, tolerance / len(pieces), budget, most)
        ]
    for mpo, bonds in doublings(system, tolerance, budget):
        count = 2 ** (len(bonds) - 1)
        if mpo.bond_dimension >= STEP_BONDS[count > FEW_STEPS]:
            break
    return [mpo] * count if count <= most else []


def trajectory(steps: Sequence[Mpo], state: Mps, tolerance: float, budget: Budget) -> Iterator[Mps]:
    """The state after each step. In all, it gains a deviation of about `tolerance`."""
    allowed = state.deviation + tolerance - sum(step.deviation for step in steps)
    for left, step in zip(range(len(steps), 0, -1), steps, strict=True):
        # Early truncations are cheap to keep tight, so they leave most to the last ones.
        share = max(allowed - state.deviation, tolerance / 10) / left**1.5
        likely = max(1.4 * state.bond_dimension, 6)
        allowed += step.deviation
        yield (state := multiply(step, state, share, likely, budget))


class Stepper:
    """exp(−iH) as the same MPO, applied again and again."""

    def __init__(self, chain: Chain, tolerance: float, budget: Budget) -> None:
        self.tolerance, self._budget = tolerance, budget
        self._steps = short_steps(chain, STEP_SHARE * tolerance, budget)

    def _evolved(self, state: Mps) -> Mps:
        return deque(trajectory(self._steps, state, self.tolerance, self._budget), maxlen=1)[0]

    def evolve(self, states: Sequence[Mps]) -> list[Mps]:
        return in_halves(self._evolved, states)


class ProductPairs:
    """A `PairSource` of Haar-random product states without end. `key` picks the sequence."""

    def __init__(self, chain: Chain, budget: Budget, key: Sequence[int]) -> None:
        self._chain, self._budget, self._key = chain, budget, key
        self._stepper: Stepper | None = None
        self._outputs: dict[int, tuple[float, Mpo]] = {}  # with the tolerance that was asked

    def __call__(self, numbers: range, tolerance: float) -> Pairs:
        inputs = {
            number: haar_product(np.random.default_rng([*self._key, number]), self._chain.sites)
            for number in numbers
        }
        stale = [
            number
            for number in numbers
            if number not in self._outputs
            or tolerance < min(self._outputs[number][0], self._outputs[number][1].deviation)
        ]
        if stale:
            if self._stepper is None or tolerance < self._stepper.tolerance:
                # Going well past the need makes it unlikely that another evolution follows.
                asked = min(tolerance, self._stepper.tolerance / 4) if self._stepper else tolerance
                self._stepper = Stepper(self._chain, asked, self._budget)
            evolved = self._stepper.evolve([inputs[number] for number in stale])
            for number, state in zip(stale, evolved, strict=True):
                self._outputs[number] = self._stepper.tolerance, state
        outputs = tuple(self._outputs[number][1] for number in numbers)
        return Pairs(States(tuple(inputs.values()), "product"), States(outputs))


def forecast_trajectory(
    states: Iterator[Mps], steps: int, step_bond: float, sites: int, count: int
) -> Forecast:
    """For `count` states on so many sites: follow one while that is cheap, and extrapolate."""
    logs = [0.0]
    for state in states:
        logs.append(math.log(state.bond_dimension))
        if (state.bond_dimension >= PROBE_BOND and len(logs) > 2) or len(
            logs
        ) > PROBE_WORK / step_bond:
            break
    done = len(logs) - 1
    slope = max(logs[-1] - logs[(done + 1) // 2], 0) / max(done // 2, 1)
    bond = math.exp(min(logs[-1] + slope * (steps - done), sites // 2 * math.log(2), 99))
    work, size = product_cost(sites, step_bond, bond, likely_width(bond))
    dear_steps = min(steps, 1 + 1 / max(3 * slope, 1e-9))
    # The mean bond is about three quarters of the largest.
    held = 24 * count * sites * bond**2
    return Forecast(bond, size + held, count * dear_steps * work / 3 / NOMINAL_RATE)


def forecast_states(chain: Chain, count: int, tolerance: float, budget: Budget) -> Forecast:
    """From a random product state on the hardest stretch."""
    window = chain.hardest_window(PROBE_SITES)
    tolerance *= math.sqrt(window.sites / chain.sites)
    if not (steps := short_steps(window, STEP_SHARE * tolerance, budget, MAX_STEPS)):
        return HOPELESS
    states = trajectory(
        steps, haar_product(np.random.default_rng(0), window.sites), tolerance, budget
    )
    return forecast_trajectory(states, len(steps), steps[0].bond_dimension, chain.sites, count)
