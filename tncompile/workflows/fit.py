"""One ansatz on its way down, and the rules for when it has gone far enough."""

import math
from collections.abc import Callable

import numpy as np

from tncompile.circuits.ansatz import Ansatz
from tncompile.engines.choice import cheapest_plan
from tncompile.engines.protocol import Engine
from tncompile.optimize.descent import Descent
from tncompile.optimize.metric import FisherMetric
from tncompile.targets.target import Target
from tncompile.tensors.matrices import Array, pauli_traces

LEAST_ERROR = 1e-13  # below this, the cost is rounding
LEAST_OVERLAP = 1e-290
PATIENCE = 20  # iterations over which progress is judged
CONVERGED = 0.005  # the relative gain in that many iterations that counts as none
HORIZON = 4  # a goal is out of reach if this many times the last gain would not get there
MAX_ITERATIONS = 2000


def cost_of(error: float) -> float:
    """f = −log(1 − error). Unlike the error, it adds up along the chain."""
    return -math.log1p(-error) if error < 1 else math.inf


def error_of(cost: float) -> float:
    return max(-math.expm1(-cost), 0.0)


def engine_for(target: Target, ansatz: Ansatz, error: float) -> Engine:
    mpo, circuit = target.coarse(error), ansatz.circuit
    return cheapest_plan(mpo.sites, mpo.bond_dimension, circuit.layers, ansatz.rank).engine(
        mpo, circuit
    )


def overlap_cost(overlap: complex) -> float:
    return -2 * math.log(max(abs(overlap), LEAST_OVERLAP))


def cost_and_gradient(engine: Engine, ansatz: Ansatz) -> tuple[float, Array]:
    """f = −log|T|², and its gradient in the ansatz's parameters."""
    blocks = ansatz.circuit.blocks
    overlap, environments = engine.environments(blocks)
    scale = -2 / overlap if abs(overlap) > LEAST_OVERLAP else 0
    by_pauli = (scale * pauli_traces(blocks @ environments.swapaxes(1, 2))).imag
    return overlap_cost(overlap), np.einsum("pa,pa->p", ansatz.generators, by_pauli[ansatz.owners])


def inverse_metric(ansatz: Ansatz, cost: float) -> Callable[[Array], Array]:
    """The damped Fisher metric's inverse. What the metric leaves out of the Hessian grows as √f."""
    damping = 4 * math.sqrt(max(cost, LEAST_ERROR) / ansatz.sites)
    return FisherMetric(ansatz.circuit, ansatz.generators, ansatz.owners).solver(damping)


class Fit:
    """A descent against a coarse target, which is refined as the error falls below `expected`."""

    def __init__(self, target: Target, ansatz: Ansatz, expected: float) -> None:
        self._target = target
        self._descent = Descent(
            ansatz, self._cost_at(ansatz, expected), Ansatz.moved, inverse_metric
        )
        self._costs = [self.cost]
        self._stuck = False

    def _cost_at(self, ansatz: Ansatz, error: float) -> Callable[[Ansatz], tuple[float, Array]]:
        self._expected, engine = error, engine_for(self._target, ansatz, error)
        return lambda point: cost_and_gradient(engine, point)

    @property
    def ansatz(self) -> Ansatz:
        return self._descent.point

    @property
    def cost(self) -> float:
        return max(self._descent.value, 0.0)

    @property
    def iterations(self) -> int:
        return self._descent.iterations

    @property
    def gain(self) -> float:
        """By how much log f fell in the last `PATIENCE` iterations."""
        if len(self._costs) <= PATIENCE:
            return math.inf
        return math.log(max(self._costs[-1 - PATIENCE], LEAST_ERROR) / max(self.cost, LEAST_ERROR))

    @property
    def converged(self) -> bool:
        return self._stuck or self.gain < CONVERGED or self.cost < LEAST_ERROR

    def can_reach(self, cost: float) -> bool:
        if self.cost <= cost:
            return True
        return not self.converged and cost > 0 and math.log(self.cost / cost) < HORIZON * self.gain

    def run(
        self,
        enough: float,
        worthwhile: float = math.inf,
        iterations: int = MAX_ITERATIONS,
        watch: Callable[["Fit"], None] = lambda fit: None,
    ) -> str:
        """Go on until the cost is `enough` or cannot become `worthwhile`, and say why it ended."""
        try:
            while True:
                if self.cost <= enough:
                    return "goal met"
                if self.converged:
                    return "converged"
                if not self.can_reach(worthwhile):
                    return "goal out of reach"
                if self.iterations >= iterations:
                    return "iteration limit"
                if self._target.budget.stopped:
                    return self._target.budget.stopped
                self._stuck = not self._descent.iterate()
                if LEAST_ERROR < self._expected > 3 * self.cost:
                    finer = max(self.cost / 2, min(enough, self.cost), LEAST_ERROR)
                    self._descent.use_cost(self._cost_at(self.ansatz, finer))
                    self._stuck = False
                self._costs.append(self.cost)
                watch(self)
        finally:
            self._descent.release()
