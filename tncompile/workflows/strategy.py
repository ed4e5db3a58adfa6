"""Fit the whole time, its slices, or both, and keep the best circuit."""

from contextlib import suppress
from dataclasses import replace

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.network import Network
from tncompile.errors import TooLargeError
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.contest import best_circuit, best_of
from tncompile.workflows.fitting.rehearsal import MAX_DEPTH
from tncompile.workflows.fitting.worst_case import MAX_QUBITS, dense_target, flattened
from tncompile.workflows.job import Candidate, Job
from tncompile.workflows.lattices import confirmed, has_vectors
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.results.outcome import baseline_figures, sliced_figures
from tncompile.workflows.results.result import BaselineFigures
from tncompile.workflows.rewrite import TOO_ENTANGLED
from tncompile.workflows.slicing.long_times import choose_slices, slice_count
from tncompile.workflows.slicing.slices import Slices, goes_by_bounds

FLOOR_ERROR = 1e-7  # a bound above it is wide for another reason than rounding
LEAST_SLICED_DEPTH = 9


def _outgrew_the_search(job: Job, best: Candidate) -> bool:
    """Whether the circuit may be deeper than any fit that was tried on the whole time."""
    if (
        job.budget.stopped
        or not job.attempts
        or best.certificate.at_floor
        or best.ansatz == "trotter"
    ):
        return False
    options, shapes = job.options, job.attempts.rehearsal.shapes
    if options.error and best.meets(options.error):
        return (
            bool(best.formula or best.ansatz == "input")
            and not shapes(best.depth - 1)
            and best.depth >= LEAST_SLICED_DEPTH
        )
    return (
        options.depth is not None
        and options.depth >= LEAST_SLICED_DEPTH
        and not shapes(min(options.depth, MAX_DEPTH + 1))
    )


def search(
    job: Job, given: Candidate | None, opening: Circuit | None
) -> tuple[Candidate, BaselineFigures | None, str]:
    """The best circuit, the formulas beside it, and why the search stopped."""
    system, options = job.system, job.options
    if options.worst_case and system.sites > MAX_QUBITS:
        raise TooLargeError(f"--worst-case takes up to {MAX_QUBITS} qubits, not {system.sites}")
    before = job.training, job.judge
    try:
        return _searched(job, given, opening)
    except TooLargeError:
        if isinstance(job.system, Lattice) and has_vectors(system, options):
            (job.training, job.judge), job.options = before, replace(options, engine="line")
            found, job.options = search(job, given, opening), options
            return found
        if not given or given.depth > options.limit or options.state:
            raise
        return given, None, TOO_ENTANGLED


def _searched(
    job: Job, given: Candidate | None, opening: Circuit | None
) -> tuple[Candidate, BaselineFigures | None, str]:
    system, options, count = job.system, job.options, choose_slices(job)
    # A network too large for a fit would also take long to route.
    if (isinstance(system, Network) or options.engine) and count == 1:
        choose_methods(job, options.error or DEFAULT_ERROR)
    sliced = Slices(job, count) if count > 1 else None
    if sliced and goes_by_bounds(job):
        best = best_of(job, given, sliced.best())
        reason = job.budget.stopped or _stop_reason(options, best)
        return best, None if given else sliced_figures(job, sliced, best), reason
    baseline, figures = Baseline(job, given), None
    if sliced:
        best = best_of(job, given, sliced.best())
    else:
        best = best_circuit(job, baseline)
        if _outgrew_the_search(job, best):
            with suppress(TooLargeError):
                if (count := slice_count(system, options, job.budget)) > 1:
                    best = best_of(job, best, Slices(job, count).best())
    found = best
    stopped = job.budget.stopped
    if has_formulas := not isinstance(system, Network) or system.unitary is None:
        figures = baseline_figures(job, baseline, best, opening)
        # A formula that the comparison turned up can only improve on the choice.
        rival = best_of(job, best, *baseline.measured)
        best = best_of(job, best, confirmed(job, rival))
    if options.worst_case:
        best = flattened(job, best, dense_target(job))
    if has_formulas and best is not found:
        figures = baseline_figures(job, baseline, best, opening)
    return best, figures, stopped or _stop_reason(options, best)


def _stop_reason(options: Options, best: Candidate) -> str:
    if best.ansatz == "input":
        return best.stop_reason
    if options.error and best.meets(options.error):
        return "goal met"
    if best.certificate.at_floor and best.certificate.upper < FLOOR_ERROR:
        return "precision limit"
    return "best formula" if best.formula else best.stop_reason
