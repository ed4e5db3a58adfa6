"""Evolve states as MPS, by applying the MPO of a short time again and again.

The MPO's deviation is a root mean square over all states. Random product states, evolved or not,
have the same mean, so for them the deviations of all steps add up to a bound of that kind.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tncompile.hamiltonians.chain import Chain
from tncompile.targets.ensembles import haar_product
from tncompile.targets.evolution import ALWAYS_DENSE, doublings, evolution_mpo
from tncompile.targets.forecast import Forecast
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
PROBE_SITES, PROBE_BOND, PROBE_STEPS = 20, 48, 48

# The pairs with these numbers, to within a tolerance.
PairSource = Callable[[range, float], Pairs]


class Stepper:
    """exp(−iH) as `steps` times one MPO."""

    def __init__(self, chain: Chain, tolerance: float, budget: Budget) -> None:
        self.tolerance, self._budget = tolerance, budget
        if chain.sites <= ALWAYS_DENSE:
            self.step, self.steps = evolution_mpo(chain, STEP_SHARE * tolerance, budget), 1
            return
        for mpo, bonds in doublings(chain, STEP_SHARE * tolerance, budget):
            self.step, self.steps = mpo, 2 ** (len(bonds) - 1)
            if mpo.bond_dimension >= STEP_BONDS[self.steps > FEW_STEPS]:
                break

    def trajectory(self, state: Mps) -> Iterator[Mps]:
        for left in range(self.steps, 0, -1):
            # Early truncations are cheap to keep tight, so they leave most to the last ones.
            spare = self.tolerance - state.deviation - left * self.step.deviation
            share = max(spare, self.tolerance / 10) / left**1.5
            likely = max(1.4 * state.bond_dimension, 6)
            yield (state := multiply(self.step, state, share, likely, self._budget))

    def evolve(self, states: Sequence[Mps]) -> list[Mps]:
        return in_halves(lambda state: deque(self.trajectory(state), maxlen=1)[0], states)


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


def forecast_states(chain: Chain, count: int, tolerance: float, budget: Budget) -> Forecast:
    """Evolve a state on the hardest stretch while that is cheap, and extrapolate its bond."""
    window = chain.hardest_window(PROBE_SITES)
    stepper = Stepper(window, tolerance * math.sqrt(window.sites / chain.sites), budget)
    if stepper.steps > MAX_STEPS:
        return Forecast(math.inf, math.inf, math.inf)
    logs = [0.0]
    for state in stepper.trajectory(haar_product(np.random.default_rng(0), window.sites)):
        logs.append(math.log(state.bond_dimension))
        if state.bond_dimension >= PROBE_BOND or len(logs) > PROBE_STEPS:
            break
    done = len(logs) - 1
    slope = max(logs[-1] - logs[done // 2], 0) / (done - done // 2)
    bond = math.exp(
        min(logs[-1] + slope * (stepper.steps - done), chain.sites // 2 * math.log(2), 99)
    )
    work, size = product_cost(chain.sites, stepper.step.bond_dimension, bond, likely_width(bond))
    dear_steps = min(stepper.steps, 1 + 1 / max(3 * slope, 1e-9))
    # The mean bond is about three quarters of the largest.
    held = 24 * count * chain.sites * bond**2
    return Forecast(bond, size + held, count * dear_steps * work / 3 / NOMINAL_RATE)
