"""Fit the angles of a network's product formula, one for each term and pass.

The gates that route a term do not change its rotation, so the fit runs on the rotations alone.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tncompile.angles import error_of
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import PERIOD, Network
from tncompile.circuits.routing import Routing, pass_angles
from tncompile.circuits.sweeps import Sweep
from tncompile.engines.rotations import RotationEngine
from tncompile.optimize.descent import Descent
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.tensors.matrices import Array
from tncompile.workflows.job import Job

NARROWEST, WIDEST, MOST_SITES = 10, 12, 16  # of a window, and of a network without any
ITERATIONS, PATIENCE, CONVERGED = 150, 6, 0.03
FIT_SECONDS = 40  # nominal, for one fit
HORIZON = 3  # a goal is out of reach if this many times the last gain would not get there


@dataclass(frozen=True)
class Tuned:
    """`angles` has a row for each pass, and a column for each of the sweep's terms."""

    sweep: Sweep
    angles: Array
    cost: float

    @cached_property
    def circuit(self) -> Circuit:
        return self.sweep.circuit(self.angles)


def _start(network: Network, sweep: Sweep, passes: int) -> Array:
    """A formula's angles. A linked group at either end is walked both ways, so both get some."""
    used = np.ones((passes + 3, len(network.drive.strings)), bool)
    used[[0, 1, -1]] = False
    if len(sweep.groups) > 1:
        for row, group in (1, sweep.groups[0]), (-1, sweep.groups[-(passes % 2)]):
            used[row, group.terms] = group.is_linked
    angles = np.zeros(used.shape)
    for pattern in np.unique(used, axis=1).T:
        alike = (pattern == used.T).all(axis=1)
        angles[:, alike] = pass_angles(network, 1.0 * pattern)[:, alike]
    return angles


def _windows(network: Network) -> tuple[list[int], int]:
    """The first sites and the width of windows that hold every term. None do if some are wide."""
    reach = int(np.diff(network.drive.spans).max(initial=0)) + 1
    width = min(max(2 * reach + 2, NARROWEST), WIDEST)
    if network.sites <= (width + 2 if reach <= width else MOST_SITES):
        return [0], network.sites
    last, stride = network.sites - width, min(PERIOD, width - reach + 1)
    return sorted({*range(0, last, stride), last}) if stride > 0 else [], width


class AngleFitter:
    """Fits on windows of the network. It `is_usable` if its terms fit on them."""

    def __init__(self, job: Job, network: Network) -> None:
        self._job, self._network = job, network
        self._starts, self._width = _windows(network)
        self._load = network.load() or 1
        self._targets: dict[tuple[object, ...], VectorTarget] = {}  # one for windows that are alike
        self._stretches = []
        for window in (network.window(start, self._width) for start in self._starts):
            key = window.drive.strings, window.drive.parts.tobytes()
            fresh = VectorTarget(window, job.budget, job.options.seed, 2 * (self._width == WIDEST))
            self._stretches.append(self._targets.setdefault(key, fresh))
        self.is_usable = bool(self._starts)

    def _descend(
        self, engine: RotationEngine, angles: Array, goal: float, iterations: float
    ) -> tuple[Array, float]:
        """Go on until the gains are small, or too small to reach the goal."""
        descent = Descent(angles, engine.derivatives, np.add, lambda *_: lambda slope: slope / 4)
        costs = [descent.value]
        while (
            len(angles)
            and len(costs) < iterations
            and not self._job.budget.stopped
            and descent.iterate()
        ):
            costs.append(cost := descent.value)
            gain = costs[-1 - PATIENCE] - cost if len(costs) > PATIENCE else math.inf
            if gain < CONVERGED * max(cost, goal, 1e-13) or (goal and HORIZON * gain < cost - goal):
                break
        return descent.point, max(descent.value, 0.0)

    def fit(self, routing: Routing, passes: int, kept: Array, goal: float) -> Tuned | None:
        """So many passes through the `kept` terms, unless that is too dear."""
        network = replace(self._network, drive=self._network.drive.chosen(kept))
        sweep = routing.sweep(network)
        if (order := sweep.rotations) is None:
            return None
        angles = _start(network, sweep, passes)
        terms = np.concatenate([order[:: -1 if row % 2 else 1] for row in range(len(angles))])
        rows = np.repeat(np.arange(len(angles)), len(order))
        (low, high), fitted = network.drive.spans.T, angles.copy()
        # Each term takes its angles from the window in which it lies furthest from an open end.
        margins, known, cost, load = np.full(len(low), -1.0), {}, 0.0, 0.0
        for start, target in zip(self._starts, self._stretches, strict=True):
            stop = start + self._width
            inside = (low >= start) & (high < stop)
            chosen = inside[terms] & (angles[rows, terms] != 0)
            work, size = RotationEngine.cost(self._width, int(inside.sum()))
            seconds = len(self._targets) * target.count * work * (chosen.sum() + 1) / NOMINAL_RATE
            if size > self._job.budget.memory or seconds > FIT_SECONDS / PATIENCE:
                return None
            strings = network.drive.chosen(np.flatnonzero(inside), -start).strings
            local, first = (
                (np.cumsum(inside) - 1)[terms[chosen]],
                angles[rows[chosen], terms[chosen]],
            )
            share = target.system.load() / self._load
            if (key := (target, strings, local.tobytes(), first.tobytes())) not in known:
                engine = RotationEngine(target.coarse(goal or 1e-10), strings, local)
                iterations = min(FIT_SECONDS / seconds, ITERATIONS)
                known[key] = self._descend(engine, first, goal * share, iterations)
            margin = np.minimum(
                low - start if start else np.inf,
                stop - 1 - high if stop < network.sites else np.inf,
            )
            better = (inside & (margin > margins))[terms[chosen]]
            fitted[rows[chosen][better], terms[chosen][better]] = known[key][0][better]
            margins = np.where(inside, np.maximum(margins, margin), margins)
            cost, load = cost + known[key][1], load + share
            self._job.tell("fitting a formula's angles", None, error_of(cost / (load or 1)))
        return Tuned(sweep, fitted, cost / (load or 1))
