"""Fit the parameters of a user's circuit, or the coefficients of a Hamiltonian's terms."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import scipy.linalg

from tncompile.angles import error_of
from tncompile.circuits.formulas import BLANES_MOAN_4, STRANG, Scheme
from tncompile.circuits.template import Template
from tncompile.circuits.term_formula import term_formula
from tncompile.errors import InputError, TooLargeError
from tncompile.geometry.coverage import restriction, summed_metric
from tncompile.geometry.tangents import Tangents
from tncompile.hamiltonians.formats.syntax import parse_strings
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.hamiltonians.pauli_sum import PauliString, label
from tncompile.targets.state_target import StateTarget
from tncompile.targets.states import States
from tncompile.tensors.matrices import Array
from tncompile.workflows.fitting.fit import Fit, damping_at
from tncompile.workflows.job import Job

MAX_PARAMETERS = 6000
MAX_STEPS = 64
METRIC_STATES = 4  # are enough to precondition
SETTLED = 1e-5  # radians: the formula has converged once twice the steps move no angle by more
SMALL_STEP, MAX_ITERATIONS = 0.02, 1000
GOOD_COST = 1e-3  # per site; above it, other starts are tried
RESTARTS, RESTART_ITERATIONS = 8, 60


@dataclass(frozen=True)
class Terms:
    """H = Σ coefficient·unknown + the known terms. `known` holds angles: coefficient × time."""

    qubits: int
    unknown: Sequence[PauliString]
    known: dict[PauliString, float]

    @classmethod
    def read(cls, given: dict[str, Any], time: float, qubits: int | None) -> Terms:
        """From the keywords of `learn`."""
        terms, known, order = given["terms"], given["known"], given["qubit_order"]
        if isinstance(terms, list | tuple):
            unknown = parse_strings(terms)
        else:
            unknown = [
                string
                for string in load_hamiltonian(terms, qubit_order=order, key=given["key"]).terms
                if string
            ]
        fixed = {} if known is None else load_hamiltonian(known, qubit_order=order).terms
        if not unknown:
            raise InputError("there are no terms to learn")
        strings = [*unknown, *filter(None, fixed)]
        qubits = qubits or max(string[-1][0] for string in strings) + 1
        for string in strings:
            if len(string) > 2:
                raise InputError(
                    f"the term {label(string)} acts on {len(string)} qubits; learn takes one or two"
                )
            if string[-1][0] >= qubits:
                raise InputError(f"the term {label(string)} lies outside the {qubits} qubits")
        return cls(qubits, unknown, {string: value * time for string, value in fixed.items()})

    def formula(self, scheme: Scheme, steps: int, angles: Array | None = None) -> Template:
        angles = np.zeros(len(self.unknown)) if angles is None else angles
        return term_formula(self.qubits, self.unknown, self.known, scheme, steps, angles)


def hessian_guess(template: Template, states: States) -> Array:
    """That of the training cost near a good fit: half of the states' mean Fisher metric."""
    return summed_metric(Tangents.of(template), restriction(states)) / 2


def _fit(job: Job, template: Template, expected: float) -> Fit[Template]:
    assert isinstance(job.training, StateTarget)
    inputs = job.training.source(range(min(job.training.count, METRIC_STATES)), math.inf).inputs
    # A few states leave directions unseen that all of them do see.
    unseen = 0.02 * (len(inputs) < job.training.count)

    def preconditioner(point: Template, cost: float) -> Callable[[Array], Array]:
        hessian = hessian_guess(point, inputs)
        scale = max(hessian.diagonal().mean(), 1e-12)
        hessian[np.diag_indices(len(hessian))] += scale * (
            damping_at(cost, point.sites) / 2 + unseen
        )
        factor = scipy.linalg.cho_factor(hessian, overwrite_a=True, check_finite=False)
        return lambda vector: scipy.linalg.cho_solve(factor, vector, check_finite=False)

    return Fit(job.training, template, expected, preconditioner)


def _run(job: Job, fit: Fit[Template], iterations: int = MAX_ITERATIONS) -> str:
    return fit.run(
        0, iterations=iterations, watch=lambda it: job.tell("fitting", None, error_of(it.cost))
    )


def _refine(job: Job, fit: Fit[Template]) -> None:
    """Stop once a step is small beside the whole move, which a finer formula will correct."""
    start = last = fit.ansatz.values
    while _run(job, fit, fit.iterations + 1) == "iteration limit":
        step, whole = (abs(fit.ansatz.values - it).max() for it in (last, start))
        if step < max(SMALL_STEP * whole, SETTLED / 100) or fit.iterations >= MAX_ITERATIONS:
            return
        last = fit.ansatz.values


def fit_parameters(
    job: Job, template: Template, spreads: Sequence[float]
) -> tuple[Fit[Template], str]:
    """Fit from the template's values and, while the cost stays high, from random ones nearby."""
    random, best = np.random.default_rng(job.options.seed), _fit(job, template, 1e-2)
    _run(job, best, RESTART_ITERATIONS)
    for spread in spreads:
        if best.cost < GOOD_COST * template.sites or job.budget.stopped:
            break
        other = _fit(job, template.moved(random.normal(0, spread, len(template.values))), 1e-2)
        _run(job, other, RESTART_ITERATIONS)
        best = min(best, other, key=lambda fit: fit.cost)
    return best, _run(job, best)


def _formulas() -> Iterator[tuple[Scheme, int]]:
    yield STRANG, 3
    yield from ((BLANES_MOAN_4, 2**doublings) for doublings in count())


def fit_coefficients(
    job: Job, terms: Terms, steps: int | None, start: Array | None
) -> tuple[Template, str, str]:
    """The fitted formula, its name, and why the fit stopped.

    Without `steps`, the formula is refined until the coefficients no longer depend on it.
    """
    spreads = np.linspace(0.2, 0.8, RESTARTS).tolist() * (start is None)
    if steps is not None:
        if steps > MAX_STEPS:
            raise TooLargeError(f"{steps} steps is past the limit of {MAX_STEPS}")
        fit, reason = fit_parameters(job, terms.formula(STRANG, steps, start), spreads)
        return fit.ansatz, f"{STRANG.name} x {steps}", reason
    formulas = _formulas()
    scheme, steps = next(formulas)
    fit = _fit(job, terms.formula(scheme, steps, start), 1e-2)
    _run(job, fit, RESTART_ITERATIONS)
    while not job.budget.stopped and (steps < MAX_STEPS):
        angles, cost = fit.ansatz.values, fit.cost
        scheme, steps = next(formulas)
        finer = terms.formula(scheme, steps, angles)
        if steps == 1:
            fit, _ = fit_parameters(job, finer, spreads)
            continue
        _refine(job, fit := _fit(job, finer, max(error_of(cost) / 100, 1e-12)))
        # What a wrong list of terms leaves of the cost also limits how well the angles are known.
        if abs(fit.ansatz.values - angles).max() <= max(
            SETTLED, 0.03 * math.sqrt(fit.cost / terms.qubits)
        ):
            return fit.ansatz, f"{scheme.name} x {steps}", "converged"
    return fit.ansatz, f"{scheme.name} x {steps}", "iteration limit"
