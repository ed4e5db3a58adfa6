"""From a Hamiltonian and a time to a certified circuit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tncompile.circuits.formulas import EVEN_FIRST, LIE, Formula
from tncompile.errors import InputError
from tncompile.files import FilePath, check_outputs
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.load import describe, load_hamiltonian
from tncompile.hamiltonians.ordering import Evolution, arrange
from tncompile.options import Options
from tncompile.targets.target import Target
from tncompile.tensors.machine import own_machine
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.job import Candidate, Job, Progress
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.outcome import baseline_figures, outcome
from tncompile.workflows.result import Result
from tncompile.workflows.search import Search

TYPICAL_GAIN = 1e-3  # a fit's error beside that of the best formula at its depth


def compile(
    target: object,
    time: float | None = None,
    *,
    error: float | None = None,
    depth: int | None = None,
    gate: str | None = None,
    basis: str = "portable",
    ansatz: str = "blocks",
    conserve: str | None = None,
    gate_error: float | None = None,
    train: str | None = None,
    samples: int | None = None,
    cost: str = "global",
    tied: bool = False,
    certify: str | None = None,
    qubits: int | None = None,
    output: FilePath | None = None,
    format: str = "qasm2",
    report: FilePath | None = None,
    max_seconds: float | None = None,
    seed: int = 0,
    quiet: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Compile exp(−i·target·time) into a shallow circuit, and certify its error.

    With `error`, the circuit is the shallowest found that meets it. With `depth`, it is the most
    accurate one within that two-qubit depth. With `gate_error`, it is the one that a noisy device
    would run best. Ctrl-C and `max_seconds` end the search with the best circuit so far.
    docs/reference.md explains every option. Bad input raises `InputError`.
    """
    options = Options.checked(
        time=time, error=error, depth=depth, gate=gate, basis=basis, ansatz=ansatz,
        conserve=conserve, gate_error=gate_error, qubits=qubits, format=format,
        train=train, samples=samples, cost=cost, tied=tied, certify=certify,
        max_seconds=max_seconds, seed=seed,
    ).with_a_goal()  # fmt: skip
    check_outputs([output, report], inputs=[target])
    with own_machine(options.max_seconds, catch_interrupt=True) as budget:
        evolution = arrange(load_hamiltonian(target, options.qubits), options.time)
        if options.conserve:
            _require_conservation(evolution)
        job = Job.on_operator(Target(evolution.chain, budget), options, None if quiet else progress)
        baseline = Baseline(job)
        best = _best_circuit(job, baseline)
        stopped = budget.stopped
        figures = baseline_figures(job, baseline, best)
        # A formula that the comparison turned up can only improve on the choice.
        if (better := _best_of(job, best, *baseline.measured)) is not best:
            best, figures = better, baseline_figures(job, baseline, better)
        reason = stopped or _stop_reason(options, best)
        result = Result(**outcome(job, evolution, best, describe(target), figures, reason))
        result.write(output, report)
    return result


def _require_conservation(evolution: Evolution) -> None:
    for bond in np.flatnonzero(evolution.chain.changes_number())[:1]:
        qubits = " and ".join(map(str, evolution.layout[bond : bond + 2]))
        raise InputError(
            f"the Hamiltonian does not conserve number: its terms on qubits {qubits} do not "
            "commute with the sum of all Z; drop --conserve, or change those terms"
        )


def _best_of(job: Job, *candidates: Candidate | None) -> Candidate:
    allowed = [it for it in candidates if it and it.depth <= job.options.limit]
    if not allowed:
        fields = Chain(0 * job.chain.couplings, job.chain.fields)
        circuit = Formula(EVEN_FIRST, LIE, 1).circuit(fields)
        return replace(job.measure(circuit, 1.0), stop_reason="only the fields fit")
    # Of two that are as good, the formula is the simpler.
    return min(allowed, key=lambda it: (job.merit(it), it.formula is None))


def _best_circuit(job: Job, baseline: Baseline) -> Candidate:
    """The best of the fits and the formulas. Formulas come first: they say how far to search."""
    options, limit = job.options, job.options.limit
    error, fitting = options.error, options.ansatz != "formula"
    within_depth = baseline.estimate_at_depth(limit) if options.depth is not None else 0
    if options.gate_error:
        expected = error or min(options.gate_error * job.chain.sites / 4, 0.1)
    else:
        expected = max(error or 0, within_depth * (TYPICAL_GAIN if fitting else 1))
    choose_methods(job, expected)

    fit = None
    if options.gate_error and (formula := baseline.under_noise(limit, error)):
        if fitting:
            fit = Search(job, limit, expected).least_noisy(formula.total_error(options.gate_error))
        return _best_of(job, formula, fit)
    if options.gate_error and fitting and (fit := Search(job, limit, expected).least_noisy(1)):
        return fit
    formula = None
    if error and within_depth <= error:
        # One build then serves for circuits that end somewhat below the goal, too.
        job.tell("building the target")
        job.judge.prepare(error / 3)
        formula = baseline.at_error(error)
    if error and (options.depth is None or (formula and formula.depth <= limit)):
        reachable = formula is None or formula.meets(error)
        if fitting and reachable:
            fit = Search(job, formula.depth - 1 if formula else limit, expected).shallowest(error)
        if formula or fit:
            return _best_of(job, formula, fit)
    if (
        within_depth < 1e-13
        and (formula := baseline.at_depth(limit))
        and formula.certificate.is_nil
    ):
        return formula
    if fitting:
        fit = Search(job, limit, expected).lowest(error, to_beat=within_depth or 1)
    return _best_of(
        job, fit, baseline.at_depth(limit) if not fit or not fit.meets(error or 0) else None
    )


def _stop_reason(options: Options, best: Candidate) -> str:
    if options.error and best.meets(options.error):
        return "goal met"
    if best.certificate.at_floor:
        return "precision limit"
    return "best formula" if best.formula else best.stop_reason
