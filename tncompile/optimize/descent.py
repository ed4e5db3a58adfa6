"""Step control: a descent that can be advanced one iteration at a time."""

import math
from collections.abc import Callable

import numpy as np

from tncompile.optimize.direction import History
from tncompile.tensors.matrices import Array

MEMORY = 12  # pairs; the metric turns along the valley, and older ones mislead
REFRESH = 12  # iterations between metrics
EARLY_REFRESHES = (3, 7)  # the first steps are long, and soon outdate a metric
BACKTRACKS = 8
SUFFICIENT_DECREASE = 1e-4
RADIUS_GROWTH = 1.5


class Descent[Point]:
    """Preconditioned L-BFGS with backtracking, inside a radius that follows the accepted steps.

    `cost(point)` gives the value and gradient, `move(point, step)` a new point, and
    `preconditioner(point, value)` a map that approximates the inverse Hessian.
    """

    def __init__(
        self,
        point: Point,
        cost: Callable[[Point], tuple[float, Array]],
        move: Callable[[Point, Array], Point],
        preconditioner: Callable[[Point, float], Callable[[Array], Array]],
    ) -> None:
        self.point, self._move, self._preconditioner = point, move, preconditioner
        self.use_cost(cost)
        self.iterations = 0
        self._history = History(len(self._gradient), MEMORY)
        self._solve: Callable[[Array], Array] | None = None
        self._radius = math.inf

    def use_cost(self, cost: Callable[[Point], tuple[float, Array]]) -> None:
        """Go on with another cost that is close to the last one."""
        self._cost = cost
        self.value, self._gradient = cost(self.point)

    def release(self) -> None:
        """Free the preconditioner's memory while the descent waits."""
        self._solve = None

    def iterate(self) -> bool:
        """Take one step. Returns False if no step lowers the cost."""
        due = self.iterations % REFRESH == 0 or self.iterations in EARLY_REFRESHES
        if due or self._solve is None:
            self._solve = self._preconditioner(self.point, self.value)
        self.iterations += 1
        while not self._search(self._history.direction(self._gradient, self._solve)):
            if not self._history:
                return False
            self._history.clear()
        return True

    def _search(self, step: Array) -> bool:
        if (length := float(np.linalg.norm(step))) > self._radius:
            step = step * (self._radius / length)
        for attempt in range(BACKTRACKS):
            slope = float(self._gradient @ step)
            if not slope < -1e-17:  # no decrease that the cost could resolve
                return False
            trial = self._move(self.point, step)
            value, gradient = self._cost(trial)
            if value <= self.value + SUFFICIENT_DECREASE * slope:
                reach = RADIUS_GROWTH * float(np.linalg.norm(step))
                self._radius = reach if attempt else max(self._radius, reach)
                self._history.record(step, gradient - self._gradient)
                self.point, self.value, self._gradient = trial, value, gradient
                return True
            # The minimum of the parabola through the two values and the slope.
            step = step * min(max(-slope / (2 * (value - self.value - slope)), 0.1), 0.5)
        return False
