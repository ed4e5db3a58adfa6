"""Long times and great depths: fit slices of the time, and join them.

Errors add at most as angles, so the slices' certificates give a bound on the whole. They mostly
add as squares, which a judge of the whole can show where one is affordable.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from tncompile.circuits.blocks import BlockShape
from tncompile.circuits.circuit import Circuit, joined
from tncompile.circuits.framed import Framed
from tncompile.circuits.network import System
from tncompile.circuits.slicing import is_symmetric, slices
from tncompile.circuits.weyl import native_size, simplify
from tncompile.risks.certificate import Certificate
from tncompile.risks.on_slices import SliceJudge
from tncompile.targets.target import Target
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.deep_fit import deep_polish
from tncompile.workflows.fit import cost_of
from tncompile.workflows.job import Candidate, Job
from tncompile.workflows.long_times import check_blocks
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.rewrite import exported, given_circuit

AIM = 0.995  # of the goal's angle, which leaves room for rounding
LEAST_GOAL = 3e-12  # for a slice
FRAME_LAYERS = 2
FRAME_GAIN = {"rzz": 25, "cz": 25, "su4": 5}  # the most by which a frame lowers the error
COHERENCE = 1.15  # how far the whole's error usually is above the sum of the slices'
POLISH_GAIN = 3  # a circuit this far from the goal is still worth a polish of the whole
MEASUREMENTS = 3


@dataclass(frozen=True)
class Assembly:
    """`parts`, one after another, make the slices that the `certificates` are about."""

    parts: Sequence[Circuit]
    certificates: Sequence[Certificate]
    gate: str
    source: Candidate

    @property
    def angle(self) -> float:
        return min(sum(math.asin(math.sqrt(it.upper)) for it in self.certificates), math.pi / 2)

    @property
    def bound(self) -> float:
        return math.sin(self.angle) ** 2

    @property
    def likely(self) -> float:
        return min(COHERENCE * sum(it.upper for it in self.certificates), self.bound)

    @cached_property
    def size(self) -> tuple[int, int]:
        """The depth and the gates. Repeats add the same each time."""
        first, *middle, last = self.parts if len(self.parts) > 8 else [*self.parts[:1]] * 2
        if not middle or any(it is not middle[k % 2] for k, it in enumerate(middle)):
            return native_size(joined(self.parts), self.gate)
        least = 2 + len(middle) % 2
        few, more = (
            native_size(joined([first, *middle[:k], last]), self.gate) for k in (least, least + 2)
        )
        depth, gates = (
            a + (b - a) * (len(middle) - least) // 2 for a, b in zip(few, more, strict=True)
        )
        return depth, gates

    @property
    def circuit(self) -> Circuit:
        check_blocks(sum(len(it.blocks) for it in self.parts))
        return simplify(joined(self.parts))[0]


class Slices:
    """A job for each distinct slice. `solve` finds the best circuit for one of those."""

    def __init__(self, job: Job, count: int, solve: Callable[[Job, Baseline], Candidate]) -> None:
        self._job, self._count, self._solve = job, count, solve
        self._order, self._is_bound = slices(job.system, count), isinstance(job.judge, SliceJudge)
        self._is_symmetric = is_symmetric(job.system)
        distinct = {id(it): it for it in self._order}
        self._parts = {key: self._part(system) for key, system in distinct.items()}

    def _part(self, system: System) -> tuple[Job, Baseline]:
        options = self._job.options
        error = options.error and self._share(options.error)
        # In the bound, a slice's error counts k times as much as its gates' noise does.
        options = replace(
            options, error=error, gate_error=options.gate_error and options.gate_error / self._count
        )
        part = Job.on_operator(Target(system, self._job.budget), options, self._job.on_progress)
        choose_methods(part, error or 1e-4)
        return part, Baseline(part, given_circuit(part))

    def _share(self, error: float) -> float:
        return max(math.sin(AIM * math.asin(math.sqrt(error)) / self._count) ** 2, LEAST_GOAL)

    def _assembled(self, choose: Callable[[Job, Baseline], Candidate | None]) -> Assembly | None:
        found = {}
        for key, part in self._parts.items():
            if (candidate := choose(*part)) is None:
                return None
            found[key] = candidate
        chosen = [found[id(it)] for it in self._order]
        source = max(chosen, key=lambda it: (it.formula is None, it.ansatz != "input", it.depth))
        circuits, certificates = [it.circuit for it in chosen], [it.certificate for it in chosen]
        plain = Assembly(circuits, certificates, self._job.options.gate, source)
        return self._repeated(source) if len(found) == 1 else plain

    def _repeated(self, source: Candidate) -> Assembly:
        """One slice again and again. If U is symmetric, the slice's transpose is as good, and where
        the two meet, their layers lie on the same bonds."""
        count, circuit = self._count, source.circuit
        plain = Assembly(
            [circuit] * count, [source.certificate] * count, self._job.options.gate, source
        )
        if not self._is_symmetric or source.formula:
            return plain
        inverse = circuit.inverse()
        both = [circuit, inverse.with_blocks(inverse.blocks.conj())]
        return min(plain, replace(plain, parts=(both * count)[:count]), key=lambda it: it.size)

    def _within(
        self, depth: float, choose: Callable[[int, Job, Baseline], Candidate | None], merges: int
    ) -> Assembly | None:
        """With the deepest slices whose join is within the depth. A seam saves up to `merges`."""
        for each in range((int(depth) + merges * (self._count - 1)) // self._count, -1, -1):
            found = self._assembled(partial(choose, each))
            if found and found.size[0] <= depth:
                return found
        return None

    def formula_at_depth(self, depth: float) -> Assembly | None:
        return self._within(depth, lambda each, _, baseline: baseline.at_depth(each), 3)

    def formula_at_error(self, error: float) -> Assembly | None:
        return self._assembled(lambda _, baseline: baseline.at_error(self._share(error)))

    def formula_under_noise(self) -> Assembly | None:
        return self._assembled(
            lambda it, baseline: baseline.under_noise(it.options.limit, it.options.error)
        )

    def _fitted(self, depth: int | None, part: Job, baseline: Baseline) -> Candidate | None:
        merges = self._is_symmetric or (depth or 0) % 2
        if depth and not merges and depth * self._count > self._job.options.limit:
            return None
        part.options = replace(part.options, depth=depth)
        return self._solve(part, baseline)

    def _plain(self) -> Assembly | None:
        options = self._job.options
        if options.depth is None:
            return self._assembled(partial(self._fitted, None))
        if (
            options.error
            and (found := self.formula_at_error(options.error))
            and found.size[0] <= options.depth
        ):
            return self._assembled(partial(self._fitted, None))
        return self._within(options.depth, self._fitted, options.gate == "su4")

    def _variants(self, plain: Assembly) -> Iterator[Assembly]:
        """For one slice that repeats: shallower fits of it, and fits with a frame."""
        ((part, _), *others), job, count = self._parts.values(), self._job, self._count
        gate, goal, attempts = job.options.gate, job.options.error, part.attempts
        if (
            others
            or not attempts
            or job.options.ansatz != "blocks"
            or plain.source.ansatz
            or plain.source.formula
        ):
            return
        needed = 0.0
        if goal and plain.bound <= goal:
            needed = self._share(goal) if self._is_bound else goal / count / COHERENCE
        for depth in range(plain.source.depth - bool(needed), max(plain.source.depth - 4, 2), -1):
            if job.budget.stopped or not (
                fitted := attempts.quickly(depth, FRAME_GAIN[gate] * needed)
            ):
                return
            candidate, shape = fitted.candidate, fitted.shape
            if needed:
                yield self._repeated(candidate)
            # Lone gates that meet on one bond at a seam make a dear block, for no gain.
            if (
                candidate.meets(needed)
                or not isinstance(shape, BlockShape)
                or (shape.rank == 2 and depth % 2)
            ):
                continue

            def assembled(
                point: Framed, certificate: Certificate, source: Candidate = candidate
            ) -> Assembly:
                frame, core = point.parts()
                return Assembly(
                    [frame, *[core] * count, frame.inverse()], [certificate] * count, gate, source
                )

            start = Framed.around(fitted.fit.ansatz.circuit, FRAME_LAYERS, gate, job.conserving)
            room = plain.size[0] - 1 if needed else job.options.limit
            if assembled(start, candidate.certificate).size[0] > room:
                continue
            if not (framed := attempts.framed(fitted, FRAME_LAYERS, needed)):
                return
            yield assembled(*framed)
            if not needed or framed[1].upper > needed:
                return

    def _bounded(self, assembly: Assembly) -> Candidate:
        phase = sum(it.phase for it in assembly.certificates)
        return exported(assembly.circuit, self._job.options, assembly.angle, phase)

    def _measured(self, assembly: Assembly) -> Candidate:
        """Judged as a whole, and polished as a whole where that may help."""
        job, goal, circuit = self._job, self._job.options.error, assembly.circuit
        job.tell("certifying", assembly.size[0], assembly.likely)
        found = job.measure(circuit, assembly.likely)
        if (goal and found.meets(goal)) or found.certificate.at_floor:
            return found
        polished = deep_polish(job, circuit, found.certificate.measured, 0.8 * cost_of(goal or 0))
        again = polished and job.measure(polished, found.certificate.measured / 2)
        return (
            min(found, again, key=job.merit)
            if again and again.depth <= job.options.limit
            else found
        )

    def best(self) -> Candidate | None:
        job, goal = self._job, self._job.options.error or 0
        if not (plain := self._plain()):
            return None
        if plain.source.formula and (rival := self.formula_at_depth(plain.size[0])):
            plain = min(plain, rival, key=lambda it: it.angle)
        found = [
            it for it in (plain, *self._variants(plain)) if it.size[0] <= job.options.limit
        ] or [plain]
        hopeful = [
            it
            for it in found
            if (it.bound <= goal if self._is_bound else it.likely <= POLISH_GAIN * goal)
        ]
        if hopeful:
            by_depth = {it.size[0]: it for it in sorted(hopeful, key=lambda it: -it.angle)}
            *tries, safest = (by_depth[depth] for depth in sorted(by_depth))
            tries = [*tries[: MEASUREMENTS - 1], safest]
        else:
            tries = [min(found, key=lambda it: it.angle)]
        for assembly in tries:
            candidate = (self._bounded if self._is_bound else self._measured)(assembly)
            if candidate.meets(goal):
                break
        source = assembly.source
        formula = source.formula and replace(
            source.formula, steps=source.formula.steps * self._count
        )
        return replace(
            candidate,
            stop_reason=source.stop_reason,
            ansatz=source.ansatz,
            formula=formula if self._is_bound else None,
            slices=self._count,
        )
