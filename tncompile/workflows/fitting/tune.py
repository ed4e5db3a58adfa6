"""Choose the passes of a formula with fitted angles, and drop the terms that it can spare."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tncompile.angles import cost_of, error_of
from tncompile.circuits.formulas import STRANG
from tncompile.circuits.network import Network
from tncompile.circuits.routing import Routing, whole_routings
from tncompile.circuits.weyl import native_depth
from tncompile.tensors.matrices import Array
from tncompile.workflows.fitting.angle_fit import AngleFitter, Tuned
from tncompile.workflows.job import Candidate, Job

MAX_PASSES = 100
ROUTINGS, DEEPER = 2, 1.3  # how many are fitted, and how much deeper than the least they may be
THINNINGS, MEASUREMENTS = 5, 4
AIM = 0.9  # of the goal


class Tuner:
    """Free coefficients for the shallowest routings whose circuits are products of rotations."""

    def __init__(self, job: Job, network: Network) -> None:
        self._job, self._network = job, network
        self.found: list[tuple[int, Tuned]] = []  # every fit that was made, after its depth
        self._fitter = AngleFitter(job, network)
        usable = self._fitter.is_usable and not job.conserving
        depths = {
            it: native_depth(it.circuit(network, STRANG, 1), job.options.gate)
            for it in (whole_routings(network) if usable else [])
            if it.sweep(network).rotations is not None
        }
        families: dict[tuple[str, bool], Routing] = {}
        for routing in sorted(depths, key=depths.__getitem__):
            if depths[routing] <= DEEPER * min(depths.values()):
                families.setdefault((routing.kind, routing.apart), routing)
        self._routings = list(families.values())[:ROUTINGS]

    def _fits(self, routing: Routing, goal: float) -> Iterator[tuple[int, Tuned]]:
        """Ever longer formulas with all their terms."""
        everything = np.arange(len(self._network.drive.strings))
        stride = 1 + (len(routing.sweep(self._network).groups) == 1)
        passes = stride
        while not self._job.budget.stopped and (
            tuned := self._fitter.fit(routing, passes, everything, goal)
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
                tuned := self._fitter.fit(routing, passes, np.sort(order[dropped:]), goal)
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
                        fewer := self._fitter.fit(routing, passes, np.sort(order), 0)
                    ):
                        break
                    self.found.append((depth := self._depth(fewer), fewer))
                break
        best = self.most_accurate(limit)
        return self._measure(best) if best else None

    def most_accurate(self, limit: float) -> Tuned | None:
        """Of the fits made so far, the one with the lowest cost within the depth."""
        within = (tuned for depth, tuned in self.found if depth <= limit)
        return min(within, key=lambda it: it.cost, default=None)

    def _weights(self, whole: Tuned) -> Array:
        """About what it costs to drop each term. One on a single qubit takes no gate, and stays."""
        return np.where(self._network.drive.weights > 1, abs(whole.angles).sum(axis=0) ** 2, np.inf)

    def _measure(self, tuned: Tuned) -> Candidate:
        return replace(self._job.measure(tuned.circuit, error_of(tuned.cost)), ansatz="trotter")
