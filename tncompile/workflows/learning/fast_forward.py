"""Fit V = W·D·W† once, and get any multiple of the time at the same depth."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tncompile.angles import error_of
from tncompile.circuits.diagonal_form import diagonal_form, diagonal_starts, power
from tncompile.circuits.template import Template
from tncompile.errors import InputError, TooLargeError
from tncompile.files import FilePath, check_outputs
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.load import describe, load_hamiltonian
from tncompile.hamiltonians.pauli_sum import PauliSum
from tncompile.options import Options, evolution_time, real, whole
from tncompile.targets.target import Target
from tncompile.tensors.machine import Budget, own_machine
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.fitting.fit import LEAST_ERROR, Fit
from tncompile.workflows.job import Job, Progress
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.results.command import command_line
from tncompile.workflows.results.outcome import baseline_figures, outcome
from tncompile.workflows.results.result import Result

MAX_LAYERS = 6
ROUND_ITERATIONS = 60  # for each start at each number of layers
FINAL_ITERATIONS = 400
NUDGE = 0.03  # a new layer at the identity can be a saddle


def _judging(
    hamiltonian: PauliSum, options: Options, multiple: float, expected: float, budget: Budget
) -> Job:
    """The job of judging circuits at a multiple of the time."""
    chain = arrange(hamiltonian, multiple * evolution_time(options.time)).chain
    job = Job.on_operator(Target(chain, budget), options, None)
    choose_methods(job, expected, fitting=False)
    return job


@dataclass(frozen=True)
class _Form:
    """A form that was fitted for the time in `options`, with the cost that it reached."""

    hamiltonian: PauliSum
    name: str
    options: Options
    layers: int
    template: Template
    cost: float
    stop_reason: str
    arguments: dict[str, Any]
    told: list[Progress]

    def result(
        self, multiple: float, budget: Budget, progress: Callable[[Progress], None] | None = None
    ) -> FastForward:
        expected = error_of(self.cost * min(abs(multiple), 2) ** 2)
        job = _judging(self.hamiltonian, self.options, multiple, expected, budget)
        job.on_progress, job.log.told = progress, [*self.told]
        job.log.command = command_line(fast_forward, self.arguments | {"multiple": multiple})
        job.tell("certifying")
        best = job.measure(power(self.template, multiple).circuit, expected)
        evolution = arrange(self.hamiltonian, multiple * evolution_time(self.options.time))
        figures = baseline_figures(job, Baseline(job), best)
        found = outcome(job, evolution, best, self.name, figures, self.stop_reason)
        job.on_progress = None
        found["ansatz"], found["time"] = "diagonal", multiple * found["time"]
        found["options"] |= {"layers": self.layers, "multiple": multiple}
        return FastForward(**found, multiple=multiple, _form=self)


@dataclass(frozen=True)
class FastForward(Result):
    """A circuit W·D^multiple·W†, with its error measured at `multiple` times the fitted time."""

    multiple: float
    _form: _Form | None = field(default=None, repr=False, compare=False)

    def at(self, multiple: float) -> FastForward:
        """The same form at another multiple of the fitted time, measured anew."""
        multiple = real("multiple", multiple)
        if self._form is None:
            raise InputError("a loaded result holds one multiple; use power, or fast_forward again")
        with own_machine() as budget:
            return self._form.result(multiple, budget)


def _fit(job: Job, layers: int) -> tuple[Fit[Template], str]:
    """Grow W layer by layer from each start, and drop the starts that fall behind."""
    assert isinstance(job.system, Chain)
    sites, random = job.system.sites, np.random.default_rng(job.options.seed)
    starts, expected = list(diagonal_starts(job.system)), 1.0
    fits: list[Fit[Template]] = []
    for count in range(layers + 1):
        if fits and (job.budget.stopped or fits[0].cost < LEAST_ERROR):
            break
        shallower, fits = fits[:1], []
        for values in starts:
            form = diagonal_form(sites, count, values)
            added = np.arange(len(form.values)) >= len(values)
            fits.append(
                Fit(job.training, form.moved(added * random.normal(0, NUDGE, len(added))), expected)
            )
            fits[-1].run(0, iterations=ROUND_ITERATIONS)
            job.tell("fitting", None, error_of(fits[-1].cost))
        starts = [
            it.ansatz.values for it in sorted(fits, key=lambda it: it.cost)[: max(4 - count, 2)]
        ]
        fits = sorted([*shallower, *fits], key=lambda it: it.cost)
        expected = error_of(fits[0].cost)
    return fits[0], fits[0].run(
        0,
        iterations=FINAL_ITERATIONS,
        watch=lambda it: job.tell("fitting", None, error_of(it.cost)),
    )


def fast_forward(
    target: object,
    time: float | None = None,
    *,
    multiple: float = 1,
    layers: int = 3,
    error: float | None = None,
    gate: str | None = None,
    basis: str = "portable",
    qubits: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    output: FilePath | None = None,
    format: str = "qasm2",
    report: FilePath | None = None,
    max_seconds: float | None = None,
    seed: int = 0,
    quiet: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> FastForward:
    """Fit W·D·W† to exp(−i·target·time), and certify its power `multiple`.

    W has `layers` layers of free two-qubit blocks, and D is made of Z and ZZ rotations. With
    `error`, the result's `met` says whether it is met. docs/learning.md has more.
    """
    arguments = locals() | {"progress": None}
    options = Options.checked(
        time=time, error=error, gate=gate, basis=basis, qubits=qubits, format=format,
        qubit_order=qubit_order, key=key, max_seconds=max_seconds, seed=seed,
    )  # fmt: skip
    multiple, layers = real("multiple", multiple), whole("layers", layers)
    if layers > MAX_LAYERS:
        raise TooLargeError(f"{layers} layers is past the limit of {MAX_LAYERS}")
    check_outputs([output, report], inputs=[target])
    with own_machine(options.max_seconds, catch_interrupt=True) as budget:
        hamiltonian = load_hamiltonian(
            target, options.qubits, qubit_order=options.qubit_order, key=key
        )
        chain = arrange(hamiltonian, evolution_time(options.time)).chain
        job = Job.on_operator(Target(chain, budget), options, None if quiet else progress)
        choose_methods(job, 1e-3)
        # A multiple that cannot be measured is refused before the fit.
        _judging(hamiltonian, options, multiple, 0.1, budget)
        fit, reason = _fit(job, layers * (hamiltonian.qubits > 1))
        reason = budget.stopped or reason
        form = _Form(
            hamiltonian,
            describe(target),
            options,
            layers,
            fit.ansatz,
            fit.cost,
            reason,
            arguments,
            job.log.told,
        )
        result = form.result(multiple, budget, job.on_progress)
        result.write(output, report)
    return result
