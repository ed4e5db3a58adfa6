"""From a job's best candidate to the figures of its result."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from itertools import pairwise
from typing import Any

from tncompile.circuits.circuit import Circuit, joined
from tncompile.circuits.network import Network, System
from tncompile.circuits.slicing import is_steady
from tncompile.export.native import to_program
from tncompile.hamiltonians.arrangement import Placement
from tncompile.hamiltonians.ordering import Edge
from tncompile.options import Options
from tncompile.risks.held_out import infidelities, overlaps
from tncompile.targets.state_target import StateTarget
from tncompile.targets.target import fitting_tolerance
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.job import Candidate, Job, total_error
from tncompile.workflows.results.evidence import Evidence
from tncompile.workflows.results.formula_curve import sliced_curve, whole_curve
from tncompile.workflows.results.record import Record, thinned
from tncompile.workflows.results.result import BaselineFigures, FormulaFigures, TrainingFigures
from tncompile.workflows.slicing.assembly import Assembly
from tncompile.workflows.slicing.slices import Slices


def _equal_depth(figures: BaselineFigures) -> int:
    return figures.equal_error.two_qubit_depth if figures.equal_error else 0


def _compared[Found](
    options: Options,
    best: Candidate,
    figures: Callable[[Found | None], FormulaFigures | None],
    at_depth: Callable[[int], Found | None],
    at_error: Callable[[float], Found | None],
    under_noise: Callable[[], Found | None],
) -> BaselineFigures:
    # The formula need only meet the goal, however far below it the circuit is.
    error = options.error if options.error and best.meets(options.error) else best.certificate.upper
    return BaselineFigures(
        equal_depth=figures(at_depth(best.depth)),
        equal_error=figures(at_error(error)),
        least_total=figures(under_noise()) if options.gate_error else None,
    )


def baseline_figures(
    job: Job, baseline: Baseline, best: Candidate, opening: Circuit | None = None
) -> BaselineFigures:
    """With an `opening`, each formula is counted with that circuit before it."""
    options = job.options

    def figures(candidate: Candidate | None) -> FormulaFigures | None:
        if candidate is None or (formula := candidate.formula) is None:
            return None
        if opening:
            whole = to_program(joined([opening, candidate.circuit]), options.gate, options.basis)
            candidate = replace(candidate, program=whole)
        return FormulaFigures(
            formula.scheme.name,
            formula.splitting.name,
            formula.steps,
            candidate.depth,
            candidate.gates,
            candidate.certificate.error,
            candidate.certificate.kind,
            options.gate_error and candidate.total_error(options.gate_error),
        )

    under_noise = partial(baseline.under_noise, options.limit, options.error)
    found = _compared(options, best, figures, baseline.at_depth, baseline.at_error, under_noise)
    job.log.of_formulas = [it.certificate for it in baseline.measured]
    job.log.formulas = whole_curve(job, baseline, best, _equal_depth(found), opening)
    return found


def sliced_figures(job: Job, sliced: Slices, best: Candidate) -> BaselineFigures:
    """The same where the formulas, like the circuit, are bounded slice by slice."""
    options = job.options

    def figures(found: Assembly | None) -> FormulaFigures | None:
        if found is None or (formula := found.source.formula) is None:
            return None
        names = formula.scheme.name, formula.splitting.name
        steps = sum(it.formula.steps for it in found.slices if it.formula)
        total = options.gate_error and total_error(found.bound, found.size[1], options.gate_error)
        return FormulaFigures(*names, steps, *found.size, found.bound, "bound", total)

    searches = sliced.formula_at_depth, sliced.formula_at_error, sliced.formula_under_noise
    compared = _compared(options, best, figures, *searches)
    job.log.formulas = sliced_curve(job, best, _equal_depth(compared))
    return compared


def training_cost(target: StateTarget, candidate: Candidate) -> float:
    """The exported circuit's mean infidelity on the training states."""
    error = candidate.certificate.error / 10
    pairs = target.source(range(target.count), 3 * fitting_tolerance(error))
    found, _ = overlaps(pairs, candidate.circuit, fitting_tolerance(error), target.budget)
    return float(infidelities(found).mean())


def coupled_pairs(system: System, layout: tuple[int, ...]) -> tuple[Edge, ...]:
    """The pairs of qubits that gates may join."""
    if not isinstance(system, Network):
        return tuple(pairwise(layout))
    return tuple((layout[low], layout[high]) for low, high in system.edges if high < len(layout))


def outcome(
    job: Job,
    placement: Placement,
    best: Candidate,
    name: str,
    baseline: BaselineFigures | None,
    reason: str,
    state: str | None = None,
) -> dict[str, Any]:
    """The fields of a `Result`."""
    options, training = job.options, None
    if isinstance(job.training, StateTarget) and not best.formula and best.slices == 1:
        training = TrainingFigures(job.training.count, training_cost(job.training, best))
    log = job.log
    evidence = Evidence(
        placement, job.judge, best.circuit, best.certificate, state, options.device, log.formulas
    )
    record = Record(
        log.command,
        coupled_pairs(job.system, placement.layout),
        thinned(log.heard if best.slices > 1 else log.told),
        log.tried(),
        steady=is_steady(job.system),
    )
    return evidence.figures() | {
        "time": options.time,
        "exponent": 1,
        "_record": record,
        "gate": options.gate,
        "two_qubit_depth": best.depth,
        "two_qubit_gates": best.gates,
        "met": best.meets(options.error),
        "stop_reason": reason,
        "seconds": job.budget.seconds,
        "baseline": baseline,
        "target": name,
        "seed": options.seed,
        "options": asdict(options),
        "ansatz": "formula" if best.formula else best.ansatz or options.ansatz,
        "total_error": options.gate_error and best.total_error(options.gate_error),
        "training": training,
        "slices": best.slices,
        "input_depth": None,
        "worst_case_error": None,
        "_program": best.program,
    }
