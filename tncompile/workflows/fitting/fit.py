"""One ansatz on its way down, and the rules for when it has gone far enough."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tncompile.checkpoint import key_for, recall, record
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.framed import Framed
from tncompile.circuits.template import Template
from tncompile.engines.choice import circuit_pair_plan, circuit_plan, exact_engine
from tncompile.engines.costs import Cost, GlobalCost, LocalCost
from tncompile.engines.deep import DeepEngine
from tncompile.engines.lattice import LatticeEngine
from tncompile.engines.layerwise import LayerwiseEngine
from tncompile.engines.vectors import VectorEngine
from tncompile.geometry.tangents import Tangents
from tncompile.optimize.descent import Descent
from tncompile.optimize.graph_metric import graph_solver
from tncompile.optimize.metric import FisherMetric
from tncompile.targets.circuit_mpo import has_swaps
from tncompile.targets.lattice_target import LatticeTarget
from tncompile.targets.start_target import StartTarget
from tncompile.targets.state_target import StateTarget
from tncompile.targets.target import Target, fitting_tolerance
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.matrices import Array, pauli_traces

LEAST_ERROR = 1e-13  # below this, the cost is rounding
PATIENCE = 20  # iterations over which progress is judged
CONVERGED = 0.005  # the relative gain in that many iterations that counts as none
HORIZON = 4  # a goal is out of reach if this many times the last gain would not get there
MAX_ITERATIONS = 2000
PLAIN_LAYERS, PLAIN_COST = 7, 1e-5  # the cost is that of a site
SWAPPING_FACTOR, SWAPPING_DAMPING = 25, 0.015
MESSAGE_RATIO = 1e-3  # how far messages settle, beside the angle of a site's error
SAVE_SECONDS = 3  # between the states that a checkpoint gets

Point = Ansatz | Template | Framed
Training = Target | StateTarget | VectorTarget | LatticeTarget


def cost_for(target: Training, point: Point, error: float) -> Cost:
    """The cost of circuits wired like this one, good enough to fit at this error."""
    circuit = point.circuit
    if isinstance(target, Target) and not isinstance(target, StartTarget):
        mpo = target.coarse(error)
        plan = circuit_plan(circuit, mpo.bond_dimension, point.rank)
        deep_work = DeepEngine.cost(circuit.sites, mpo.bond_dimension, circuit.layers)[0]
        if plan.work <= deep_work or not circuit.is_chain:
            return GlobalCost(plan.engine(mpo, circuit), circuit.sites)
        deep = DeepEngine(mpo, circuit, fitting_tolerance(error), target.budget, exact_engine)
        return GlobalCost(deep, circuit.sites)
    if isinstance(target, LatticeTarget):
        count = len(point.owners) if point.sharing is None else point.sharing.shape[1]
        ranks = point.moved(np.random.default_rng(0).normal(0, 0.1, count)).circuit.ranks
        settled = MESSAGE_RATIO * math.sqrt(min(error, 1) / circuit.sites)
        return GlobalCost(LatticeEngine(target.coarse(error), circuit, ranks, settled), 1)
    if isinstance(target, VectorTarget):
        inputs, outputs, _ = target.coarse(error)
        return GlobalCost(VectorEngine(inputs.reshape(1, -1), outputs.reshape(1, -1), circuit), 1)
    pairs = target.pairs(error) if isinstance(target, StartTarget) else target.coarse(error)
    tolerance = fitting_tolerance(error) / 2
    if isinstance(target, StateTarget) and target.local:
        return LocalCost(LayerwiseEngine(pairs, circuit, tolerance))
    build = circuit_pair_plan(pairs, circuit, point.rank, target.budget.memory).engine
    return GlobalCost(build(pairs, circuit, tolerance), circuit.sites)


def cost_and_gradient(cost: Cost, point: Point) -> tuple[float, Array]:
    """f, and its gradient in the point's parameters."""
    blocks = point.circuit.blocks
    value, derivatives = cost.derivatives(blocks)
    by_pauli = pauli_traces(blocks @ derivatives.mT).imag
    gradient = np.einsum("pa,pa->p", point.generators, by_pauli[point.owners])
    return value, gradient if point.sharing is None else gradient @ point.sharing


def damping_at(cost: float, sites: int) -> float:
    """What a Fisher metric leaves out of the Hessian grows as √f."""
    return 4 * math.sqrt(max(cost, LEAST_ERROR) / sites)


def inverse_metric(point: Point, cost: float) -> Callable[[Array], Array]:
    """The inverse of the damped Fisher metric over all states."""
    damping = damping_at(cost, point.sites)
    if not point.circuit.is_chain:
        return Tangents.of(point).solver(damping)
    # Swaps carry generators out of the metric's window, which leaves it less to be trusted.
    if damping < SWAPPING_DAMPING and has_swaps(point.circuit):
        damping = min(SWAPPING_FACTOR * damping, SWAPPING_DAMPING)
    metric = FisherMetric(point.circuit, point.generators, point.owners)
    if point.sharing is None:
        return metric.solver(damping)
    return metric.shared_solver(damping, point.sharing)


def _on_graph(point: Point, cost: float) -> Callable[[Array], Array]:
    damping = damping_at(cost, point.sites)
    return graph_solver(point.circuit, point.generators, point.owners, point.sharing, damping)


def _for_one_state(point: Point, cost: float) -> Callable[[Array], Array]:
    """The metric over all states pays only once the valley is narrow."""
    if point.circuit.layers <= PLAIN_LAYERS and cost > PLAIN_COST * point.sites:
        return lambda slope: slope / 4
    return inverse_metric(point, cost)


class Fit[Moving: (Ansatz, Template, Framed)]:
    """A descent against a coarse target, which is refined as the error falls below `expected`.

    A target that stands in for a longer system has a `weight`, by which all costs are multiplied.
    """

    def __init__(
        self,
        target: Training,
        ansatz: Moving,
        expected: float,
        preconditioner: Callable[[Moving, float], Callable[[Array], Array]] = inverse_metric,
        weight: float = 1.0,
        patience: int = PATIENCE,
    ) -> None:
        self._target, self._weight, self._patience = target, weight, patience
        if isinstance(target, LatticeTarget):
            preconditioner = _on_graph
        if isinstance(ansatz, Ansatz) and isinstance(target, StateTarget) and target.tied:
            ansatz = ansatz.tied()
        if isinstance(target, StartTarget) and preconditioner is inverse_metric:
            preconditioner = _for_one_state
        self._descent: Descent[Moving] = Descent(
            ansatz, self._cost_at(ansatz, expected), type(ansatz).moved, preconditioner
        )
        self._costs = [self.cost]
        self._stuck = self._recalled = False
        self._key = (
            key_for("fit", type(target).__name__, target.system, ansatz)
            if isinstance(ansatz, Ansatz)
            else None
        )

    def _recall(self, key: str | None) -> None:
        """Go to where this run ended or was killed, if the checkpoint has it."""
        if (stored := recall(key)) and isinstance(self.ansatz, Ansatz):
            factors = tuple(stored["factors"])
            self._descent.point = replace(self.ansatz, factors=factors)
            self._descent.iterations, self._costs = (
                int(stored["iterations"]),
                stored["costs"].tolist(),
            )
            self._descent.value, self._expected = float(stored["value"]), float(stored["expected"])
            self._stuck, self._recalled = bool(stored["stuck"]), True

    def _record(self, key: str | None) -> None:
        if key and isinstance(self.ansatz, Ansatz):
            state = {
                "iterations": self.iterations,
                "expected": self._expected,
                "stuck": self._stuck,
                "value": self._descent.value,
            }
            record(key, state | {"factors": self.ansatz.factors, "costs": self._costs})

    def _iterate(self, enough: float) -> None:
        if self._recalled:
            self._descent.use_cost(self._cost_at(self.ansatz, self._expected))
        self._stuck, self._recalled = not self._descent.iterate(), False
        if LEAST_ERROR < self._expected > 3 * self.cost:
            finer = max(self.cost / 2, min(enough, self.cost), LEAST_ERROR)
            self._descent.use_cost(self._cost_at(self.ansatz, finer))
            self._stuck = False
        self._costs.append(self.cost)

    def _cost_at(self, ansatz: Moving, error: float) -> Callable[[Moving], tuple[float, Array]]:
        self._expected, cost = error, cost_for(self._target, ansatz, error / self._weight)
        return lambda point: cost_and_gradient(cost, point)

    def retrain(self) -> None:
        """Start afresh from where the fit stands, as the target has gained states."""
        self._descent.use_cost(self._cost_at(self.ansatz, self._expected))
        self._descent.iterations, self._costs, self._stuck = 0, [self.cost], False

    @property
    def ansatz(self) -> Moving:
        return self._descent.point

    @property
    def cost(self) -> float:
        return self._weight * max(self._descent.value, 0.0)

    @property
    def iterations(self) -> int:
        return self._descent.iterations

    @property
    def gain(self) -> float:
        """By how much log f fell in the last `patience` iterations."""
        if len(self._costs) <= self._patience:
            return math.inf
        return math.log(
            max(self._costs[-1 - self._patience], LEAST_ERROR) / max(self.cost, LEAST_ERROR)
        )

    @property
    def _is_done(self) -> bool:
        return self._stuck or self._descent.value < LEAST_ERROR

    @property
    def converged(self) -> bool:
        return self._is_done or self.gain < CONVERGED

    def can_reach(self, cost: float) -> bool:
        if self.cost <= cost:
            return True
        return not self.converged and cost > 0 and math.log(self.cost / cost) < HORIZON * self.gain

    def run(
        self,
        enough: float,
        worthwhile: float = math.inf,
        iterations: int = MAX_ITERATIONS,
        watch: Callable[[Fit[Moving]], None] = lambda fit: None,
        persist: bool = False,
    ) -> str:
        """Go on until the cost is `enough` or cannot become `worthwhile`, and say why it ended.

        With `persist`, slow progress is not taken for the end.
        """
        self._key = key = key_for(self._key) if self._key else None  # one for each run
        self._recall(key)
        budget = self._target.budget
        first, saved = self.iterations, budget.seconds
        try:
            while True:
                if self.cost <= enough:
                    return "goal met"
                if self._is_done if persist else self.converged:
                    return "converged"
                if not (persist or self.can_reach(worthwhile)):
                    return "goal out of reach"
                if self.iterations >= iterations:
                    return "iteration limit"
                if budget.stopped:
                    return budget.stopped
                self._iterate(enough)
                if budget.seconds > saved + SAVE_SECONDS:
                    self._record(key)
                    saved = budget.seconds
                watch(self)
        finally:
            self._descent.release()
            if self.iterations > first:
                self._record(key)
