"""What the target's unitary makes of one start state."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network, System, as_network
from tncompile.errors import TooLargeError
from tncompile.hamiltonians.chain import Chain, repeat_middle
from tncompile.targets.evolution import converged
from tncompile.targets.forecast import HOPELESS, Forecast
from tncompile.targets.pairs import Pairs
from tncompile.targets.state_evolution import (
    MAX_STEPS,
    PROBE_SITES,
    STEP_SHARE,
    forecast_trajectory,
    short_steps,
    trajectory,
)
from tncompile.targets.states import MAX_VECTOR_QUBITS, States
from tncompile.targets.target import Target
from tncompile.targets.trotterised import formula_within, through_layers
from tncompile.targets.vector_target import apply_target, evolution_cost
from tncompile.tensors.machine import NOMINAL_RATE, Budget
from tncompile.tensors.mpo import Mpo, from_dense, overlap
from tncompile.tensors.mps import Mps

# An MPO's deviation is a mean over all states. It is a sum of local parts, and one on k sites can
# move a given state by up to 2^(k/2) times its mean. This covers six sites.
STATE_BIAS = 8
QUICK_VECTOR_SITES = 14


def _on_vectors(system: System) -> bool:
    if system.sites > MAX_VECTOR_QUBITS:
        return False
    entangled = isinstance(system, Network) or abs(system.couplings).sum() > 3 * system.sites
    return system.sites <= QUICK_VECTOR_SITES or bool(entangled)


def _trajectory(
    system: System, state: Mps, tolerance: float, budget: Budget
) -> tuple[Iterator[Mps], int, float]:
    """The states on the way, their number, and the bond of a step. None are given past a limit."""
    allowed = STEP_SHARE * tolerance / STATE_BIAS
    if isinstance(system, Chain):
        formula, deviation = formula_within(system, allowed)
        if formula.steps > MAX_STEPS:
            return iter(()), 0, 0
        circuit, deviation = formula.circuit(system), STATE_BIAS * deviation
    elif isinstance(system.unitary, Circuit) and system.unitary.is_chain:
        circuit, deviation = system.unitary, 0.0
    else:
        steps = short_steps(system, allowed, budget, MAX_STEPS)
        steps = [replace(it, deviation=STATE_BIAS * it.deviation) for it in steps]
        bond = max((it.bond_dimension for it in steps), default=0)
        return trajectory(steps, state, tolerance, budget), len(steps), bond
    state = replace(state, deviation=state.deviation + deviation)
    states = through_layers(circuit, state, max(tolerance - deviation, tolerance / 2), budget)
    return states, len(circuit.layer_indices), 2


def _gap(first: Mps, second: Mps) -> float:
    return math.sqrt(2 * abs(1 - overlap(first, second).real))


def evolved(system: System, state: Mps, tolerance: float, budget: Budget) -> Mps:
    """U·state. It gains a deviation of `tolerance`, or as little as the budget allows."""
    if _on_vectors(system):
        moved = apply_target(as_network(system), state.to_dense(), tolerance / 2)
        return from_dense(moved.outputs, tolerance / 2, state.deviation + moved.deviation)
    if isinstance(system, Network) and system.drive.pulses:
        found, change = converged(
            system.drive,
            lambda rows: evolved(system.with_parts(rows), state, tolerance / 8, budget),
            _gap,
            tolerance,
        )
        return replace(found, deviation=found.deviation + change)
    states, count, _ = _trajectory(system, state, tolerance, budget)
    if not count:
        raise TooLargeError("the time takes too many steps for one state; shorten it")
    return deque(states, maxlen=1)[0]


def forecast_start(system: System, state: Mps, tolerance: float, budget: Budget) -> Forecast:
    """Evolve the state while that is cheap, and extrapolate its bond."""
    if _on_vectors(system):
        work, size, _ = evolution_cost(as_network(system), 1)
        return Forecast(None, size, work / NOMINAL_RATE)
    if isinstance(system, Network) and system.drive.pulses:
        system = system.with_parts(system.drive.sizes[None])
    sites = system.sites
    length = PROBE_SITES + (sites - PROBE_SITES) % system.period
    if length < sites and (short := StartTarget(system, budget, state).shortened(length)):
        system, state, tolerance = short.system, short.start, tolerance * math.sqrt(length / sites)
    states, count, bond = _trajectory(system, state, tolerance, budget)
    return forecast_trajectory(states, count, bond, sites, 1) if count else HOPELESS


class StartTarget(Target):
    """Hands out U·`start` in place of U. A fit is to make that of `prepared`, which is about the
    start state."""

    def __init__(
        self, system: System, budget: Budget, start: Mps, prepared: Mps | None = None
    ) -> None:
        super().__init__(system, budget)
        self.start, self.prepared = start, prepared or start
        self._pairs: dict[int, Pairs] = {}

    def _built_afresh(self, tolerance: float) -> Mps:
        return evolved(self.system, self.start, tolerance, self.budget)

    def _advanced(self, before: Mps, rest: System, tolerance: float) -> Mps:
        return evolved(rest, before, tolerance, self.budget)

    def shortened(self, sites: int) -> StartTarget | None:
        system, tensors = self.system.shortened(sites), self.prepared.tensors
        if system is None or self.start.bond_dimension > 1:
            return None
        image = repeat_middle(sites, self.system.sites, self.system.period)
        short = tuple(tensors[site] for site in np.unique(image, return_index=True)[1])
        alike = all(
            abs(np.vdot(short[k], it)) > 1 - 1e-12 for k, it in zip(image, tensors, strict=True)
        )
        return StartTarget(system, self.budget, Mpo(short)) if alike else None

    def pairs(self, error: float) -> Pairs:
        """The one pair that is good enough to fit at this error."""
        if id(state := self.coarse(error)) not in self._pairs:
            self._pairs[id(state)] = Pairs(States((self.prepared,)), States((state,)))
        return self._pairs[id(state)]
