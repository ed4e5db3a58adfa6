"""Fit the angles of a network's product formula, and drop the terms that the error can spare.

The gates that route a term do not change its rotation, so the fit runs on the rotations alone.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import STRANG
from tncompile.circuits.network import PERIOD, Network
from tncompile.circuits.routing import Routing, pass_angles, whole_routings
from tncompile.circuits.sweeps import Sweep
from tncompile.circuits.weyl import native_depth
from tncompile.engines.rotations import RotationEngine
from tncompile.optimize.descent import Descent
from tncompile.targets.vector_target import VectorTarget
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.tensors.matrices import Array
from tncompile.workflows.fit import cost_of, error_of
from tncompile.workflows.job import Candidate, Job

NARROWEST, WIDEST, MOST_SITES = 10, 12, 16  # of a window, and of a network without any
ITERATIONS, PATIENCE, CONVERGED = 150, 6, 0.03
FIT_SECONDS = 40  # nominal, for one fit
HORIZON, MAX_PASSES = 3, 100
ROUTINGS, DEEPER = 2, 1.3  # how many are fitted, and how much deeper than the least they may be
THINNINGS, MEASUREMENTS = 5, 4
AIM = 0.9  # of the goal


@dataclass(frozen=True)
class Tuned:
    """`angles` has a row for each pass, and a column for each of the `kept` terms."""

    sweep: Sweep
    kept: Array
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


class Tuner:
    """Free coefficients for the shallowest routings whose circuits are products of rotations."""

    def __init__(self, job: Job, network: Network) -> None:
        self._job, self._network = job, network
        self.found: list[tuple[int, Tuned]] = []  # every fit that was made, after its depth
        self._starts, self._width = _windows(network)
        self._targets: dict[tuple[object, ...], VectorTarget] = {}  # one for windows that are alike
        self._stretches = []
        for window in (network.window(start, self._width) for start in self._starts):
            key = window.drive.strings, window.drive.parts.tobytes()
            fresh = VectorTarget(window, job.budget, job.options.seed, 2 * (self._width == WIDEST))
            self._stretches.append(self._targets.setdefault(key, fresh))
        depths = {
            it: native_depth(it.circuit(network, STRANG, 1), job.options.gate)
            for it in whole_routings(network) * (bool(self._starts) and not job.conserving)
            if it.sweep(network).rotations is not None
        }
        families: dict[tuple[str, bool], Routing] = {}
        for routing in sorted(depths, key=depths.__getitem__):
            if depths[routing] <= DEEPER * min(depths.values()):
                families.setdefault((routing.kind, routing.apart), routing)
        self._routings = list(families.values())[:ROUTINGS]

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

    def _fit(self, routing: Routing, passes: int, kept: Array, goal: float) -> Tuned | None:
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
            share = target.system.load() / (self._network.load() or 1)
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
        return Tuned(sweep, kept, fitted, cost / (load or 1))

    def _fits(self, routing: Routing, goal: float) -> Iterator[tuple[int, Tuned]]:
        """Ever longer formulas with all their terms."""
        everything = np.arange(len(self._network.drive.strings))
        stride = 1 + (len(routing.sweep(self._network).groups) == 1)
        passes = stride
        while not self._job.budget.stopped and (
            tuned := self._fit(routing, passes, everything, goal)
        ):
            yield passes, tuned
            passes += stride * (1 + passes // 8)

    def _depth(self, tuned: Tuned) -> int:
        return native_depth(tuned.circuit, self._job.options.gate)

    def _thinned(self, routing: Routing, passes: int, whole: Tuned, goal: float) -> list[Tuned]:
        """Fits without the weakest terms, from a search for the most that can go."""
        weights = self._weights(whole)
        order = np.argsort(weights, kind="stable")
        lost, found, allowed = np.cumsum(weights[order]), [whole], goal - whole.cost
        low, high = 0, int(np.isfinite(lost).sum()) + 1
        for _ in range(THINNINGS):
            dropped = int(np.searchsorted(lost, allowed))
            if not dropped or (not low < dropped < high and (dropped := (low + high) // 2) == low):
                break
            if self._job.budget.stopped or not (
                tuned := self._fit(routing, passes, np.sort(order[dropped:]), goal)
            ):
                break
            found.append(tuned)
            low, high = (dropped, high) if tuned.cost <= goal else (low, dropped)
            allowed = (
                0.97
                * lost[dropped - 1]
                * (goal - whole.cost)
                / max(tuned.cost - whole.cost, goal / 100)
            )
            if high - low <= 1 + len(order) // 50 or 0.93 * goal < tuned.cost <= goal:
                break
        return found

    def shallowest(self, error: float, limit: float) -> Candidate | None:
        """The shallowest fit within the depth that meets the error."""
        goal, found = AIM * cost_of(error), self.found
        for routing in self._routings:
            bar, last = min([limit, *(depth for depth, it in found if it.cost <= goal)]), math.inf
            for passes, whole in self._fits(routing, goal):
                thinned = (
                    self._thinned(routing, passes, whole, goal) if whole.cost <= goal else [whole]
                )
                found += (fits := [(self._depth(it), it) for it in thinned])
                least = min(depth for depth, it in fits if it.cost <= goal or it is whole)
                # More passes leave room to drop more terms, while the fit's own error is large.
                if least > min(bar, last) or whole.cost < goal / 2 or passes >= MAX_PASSES:
                    break
                last = least if whole.cost <= goal else last
        stretch = 1.0  # a measured cost over the fit's own
        for _ in range(MEASUREMENTS):
            hopeful = [
                it for it in found if it[0] <= limit and it[1].cost * stretch <= cost_of(error)
            ]
            if not hopeful:
                break
            depth, tuned = min(hopeful, key=lambda it: (it[0], it[1].cost))
            self._job.tell("certifying", depth, error_of(tuned.cost))
            if (candidate := self._measure(tuned)).meets(error):
                return candidate
            stretch = max(stretch, cost_of(candidate.certificate.upper) / max(tuned.cost, 1e-16))
        return None

    def lowest(self, limit: float) -> Candidate | None:
        """The fit with the lowest error within the depth."""
        for routing in self._routings:
            for passes, tuned in self._fits(routing, 0):
                self.found.append((depth := self._depth(tuned), tuned))
                if depth <= limit and tuned.cost > 1e-12 and passes < MAX_PASSES:
                    continue
                order = np.argsort(-self._weights(tuned), kind="stable")
                for _ in range(THINNINGS):
                    order = order[: int(0.97 * len(order) * min(limit / max(depth, 1), 1))]
                    if depth <= limit or not (
                        fewer := self._fit(routing, passes, np.sort(order), 0)
                    ):
                        break
                    self.found.append((depth := self._depth(fewer), fewer))
                break
        within = [tuned for depth, tuned in self.found if depth <= limit]
        return self._measure(min(within, key=lambda it: it.cost)) if within else None

    def _weights(self, whole: Tuned) -> Array:
        """About what it costs to drop each term. One on a single qubit takes no gate, and stays."""
        return np.where(self._network.drive.weights > 1, abs(whole.angles).sum(axis=0) ** 2, np.inf)

    def _measure(self, tuned: Tuned) -> Candidate:
        return replace(self._job.measure(tuned.circuit, error_of(tuned.cost)), ansatz="trotter")
