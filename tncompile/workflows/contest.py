"""The best circuit for a job, among product formulas, fitted formulas and fitted blocks."""

from dataclasses import replace

from tncompile.circuits.formulas import EVEN_FIRST, LIE, Formula
from tncompile.circuits.network import Network
from tncompile.circuits.network_starts import fields_circuit
from tncompile.hamiltonians.chain import Chain
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.job import Candidate, Job
from tncompile.workflows.loosen import loosened, shallowest_loosened
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.search import Search
from tncompile.workflows.tune import Tuner

TYPICAL_GAIN = 1e-3  # a fit's error beside that of the best formula at its depth


def best_of(job: Job, *candidates: Candidate | None) -> Candidate:
    allowed = [it for it in candidates if it and it.depth <= job.options.limit]
    if not allowed:
        if isinstance(system := job.system, Network):
            circuit = fields_circuit(system)
        else:
            circuit = Formula(EVEN_FIRST, LIE, 1).circuit(
                Chain(0 * system.couplings, system.fields)
            )
        return replace(job.measure(circuit, 1.0), stop_reason="only the fields fit")
    # Of two that are as good, the one that was not fitted is the simpler.
    return min(allowed, key=lambda it: (job.merit(it), it.formula is None and it.ansatz != "input"))


class _Fits:
    """The fits that the options allow. On a network, a formula's angles are fitted first."""

    def __init__(self, job: Job, expected: float) -> None:
        self._job, self._expected, self._tuner = job, expected, None
        self._blocks, system = job.options.ansatz != "formula", job.system
        if self._blocks and isinstance(system, Network) and system.unitary is None:
            self._blocks = job.options.ansatz == "blocks"
            self._tuner = Tuner(job, system)

    def _search(self, limit: float) -> Search | None:
        return Search(self._job, limit, self._expected) if self._blocks and limit >= 0 else None

    def shallowest(self, error: float, limit: float) -> Candidate | None:
        best = self._tuner.shallowest(error, limit) if self._tuner else None
        if self._tuner and self._blocks:
            best = (
                shallowest_loosened(
                    self._job, self._tuner.found, error, best.depth if best else limit + 1
                )
                or best
            )
        search = self._search(best.depth - 1 if best else limit)
        return (search.shallowest(error) if search else None) or best

    def lowest(self, error: float | None, to_beat: float) -> list[Candidate | None]:
        limit = self._job.options.limit
        found = [tuned := self._tuner.lowest(limit) if self._tuner else None]
        if self._tuner and tuned:
            if not self._blocks or tuned.certificate.is_nil or tuned.meets(error or 0):
                return found
            within = (it for depth, it in self._tuner.found if depth <= limit)
            found.append(loosened(self._job, min(within, key=lambda it: it.cost)))
        to_beat = min([to_beat, *(it.certificate.error for it in found if it)])
        search = self._search(limit)
        return [*found, search.lowest(error, to_beat) if search else None]

    def least_noisy(self, formula: Candidate | None) -> list[Candidate | None]:
        options, tuned = self._job.options, None
        if self._tuner and formula and not formula.certificate.is_nil:
            tuned = self._tuner.shallowest(
                min(formula.certificate.upper, options.error or 0.9), formula.depth
            )
        totals = [it.total_error(options.gate_error or 0) for it in (formula, tuned) if it]
        search = self._search(options.limit)
        return [formula, tuned, search.least_noisy(min(totals, default=1)) if search else None]


def best_circuit(job: Job, baseline: Baseline, chosen: bool) -> Candidate:
    """Formulas come first: they say how far to search. `chosen` says that the methods are."""
    options, limit = job.options, job.options.limit
    error, fitting = options.error, options.ansatz != "formula"
    within_depth = baseline.estimate_at_depth(limit) if options.depth is not None else 0
    if options.gate_error:
        expected = error or min(options.gate_error * job.system.sites / 4, 0.1)
    else:
        expected = max(error or 0, within_depth * (TYPICAL_GAIN if fitting else 1))
    if not chosen:
        choose_methods(job, expected)
    fits = _Fits(job, expected)

    if options.gate_error and any(found := fits.least_noisy(baseline.under_noise(limit, error))):
        return best_of(job, *found)
    formula = None
    if error and within_depth <= error:
        # One build then serves for circuits that end somewhat below the goal, too.
        job.tell("building the target")
        job.judge.prepare(error / 3)
        formula = baseline.at_error(error)
    if error and (options.depth is None or (formula and formula.depth <= limit)):
        reachable = formula is None or formula.meets(error)
        fit = fits.shallowest(error, formula.depth - 1 if formula else limit) if reachable else None
        if formula or fit:
            return best_of(job, formula, fit)
    if (
        within_depth < 1e-13
        and (formula := baseline.at_depth(limit))
        and formula.certificate.is_nil
    ):
        return formula
    found = fits.lowest(error, to_beat=within_depth or 1)
    met = any(it.meets(error or 0) for it in found if it)
    return best_of(job, *found, None if met else baseline.at_depth(limit))
