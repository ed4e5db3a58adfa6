"""The estimates of product formulas on a network, from dense vectors on a window of it."""

import math

import numpy as np

from tncompile.circuits.formulas import Formula
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.network import Network
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.machine import Budget

WINDOW, WIDEST_WINDOW = 10, 14  # sites
AMPLITUDES = 2**10
ASYMPTOTIC = 0.01  # from this cost down, a formula's order says what more steps gain
MAX_PASSES = 200  # that are simulated


class VectorWindow:
    """The formulas on a few sites."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self._network = network
        self._target = VectorTarget(network, budget, count=max(AMPLITUDES >> network.sites, 1))
        self._known: dict[Formula, float] = {}

    def _simulated(self, formula: Formula) -> float:
        if formula not in self._known:
            inputs, outputs, _ = self._target.fine(1e-7)
            moved = formula.circuit(self._network).apply(inputs)
            error = np.linalg.norm(moved - np.vdot(outputs, moved) * outputs) ** 2
            self._known[formula] = -math.log1p(-min(error, 1 - 1e-9))
        return self._known[formula]

    def cost(self, formula: Formula) -> float:
        """Simulated or, past steps that are already short, extrapolated."""
        rule, scheme, steps, last = formula.splitting, formula.scheme, 1, math.inf
        while steps < formula.steps:
            cost, power = self._simulated(Formula(rule, scheme, steps)), 2.0 * scheme.order
            if not self._network.drive.is_constant:  # which can lower a formula's order
                power = min(power, max(math.log2(last / max(cost, 1e-30) + 1e-30), 2))
            settled = cost < 1e-20 or (steps > 1 and last < 0.5 and cost < ASYMPTOTIC)
            if settled or steps * len(scheme.passes) > MAX_PASSES:
                return float(cost * (steps / formula.steps) ** power)
            steps, last = 2 * steps, cost
        return self._simulated(formula)


def stand_in(network: Network) -> Network:
    """The network if it is small, and else its hardest window that holds its terms."""
    if isinstance(network, Lattice):
        return network.hardest_window(WINDOW + 2 * (network.sites <= WINDOW + 2))
    reach = int(np.diff(network.drive.spans).max(initial=0)) + 1
    if network.sites <= WINDOW + 2 or reach + 4 > network.sites <= WIDEST_WINDOW + 2:
        return network
    return network.hardest_window(max(reach + 4, WINDOW) if reach + 4 <= WIDEST_WINDOW else WINDOW)
