"""The best circuit for a job, among product formulas, fitted formulas and fitted blocks."""

import math
from dataclasses import replace

from tncompile.angles import cost_of, error_of
from tncompile.circuits.formulas import EVEN_FIRST, LIE, Formula
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.network import Network
from tncompile.circuits.network_starts import fields_circuit
from tncompile.circuits.routing import FRAMES, WINDOWS, routing_kinds
from tncompile.hamiltonians.chain import Chain
from tncompile.workflows.baseline import Baseline
from tncompile.workflows.fitting.lattice_search import LatticeSearch
from tncompile.workflows.fitting.loosen import loosened, shallowest_loosened
from tncompile.workflows.fitting.search import Search
from tncompile.workflows.fitting.tune import Tuner
from tncompile.workflows.job import Candidate, Job
from tncompile.workflows.lattices import confirmed
from tncompile.workflows.methods import choose_methods, loosen_if_dear

CHAIN_GAIN, NETWORK_GAIN = 1e-3, 0.2  # a fit's usual error beside the best formula's at its depth
DEEP_ERROR = 1e-5  # below it, a network may need another judge than the default error does
LEAD_RISE = 1.3  # of the cost from one time of a series to the next, at least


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
    """The fits that the options allow: free blocks and, on a network, a formula's free angles.

    Angles come first where terms need Clifford networks, which are too deep for free blocks.
    Elsewhere they serve only at depths that the blocks' engines cannot reach.
    """

    def __init__(self, job: Job, expected: float) -> None:
        self._job, self._expected, system = job, expected, job.system
        self._blocks = job.options.ansatz != "formula"
        self._network, self._angles_first = None, False
        if self._blocks and type(system) is Network and system.unitary is None:
            self._network, self._blocks = system, job.options.ansatz == "blocks"
            kinds = routing_kinds(system, job.conserving)
            self._angles_first = not self._blocks or kinds[:1] in ([FRAMES], [WINDOWS])

    def _search(self, limit: float) -> Search | LatticeSearch | None:
        system = self._job.system
        kind = LatticeSearch if isinstance(system, Lattice) else Search
        idle = limit < 0 or (isinstance(system, Network) and not system.edges)
        return kind(self._job, limit, self._expected) if self._blocks and not idle else None

    def _tuned(self, error: float | None, limit: float) -> Candidate | None:
        """The shallowest that meets an error or, without one, the most accurate."""
        if self._network is None or self._job.budget.stopped:
            return None
        job, tuner = self._job, Tuner(self._job, self._network)
        best = tuner.shallowest(error, limit) if error else tuner.lowest(limit)
        if not self._blocks or (best and best.certificate.is_nil and not error):
            return best
        if error:
            return (
                shallowest_loosened(job, tuner.found, error, best.depth if best else limit + 1)
                or best
            )
        freed = loosened(job, start) if (start := tuner.most_accurate(limit)) else None
        return best_of(job, best, freed) if best or freed else None

    def shallowest(self, error: float, limit: float) -> Candidate | None:
        best = self._tuned(error, limit) if self._angles_first else None
        search = self._search(best.depth - 1 if best else limit)
        best = (search.shallowest(error) if search else None) or best
        if not best and not self._angles_first and search and search.deepest < limit < math.inf:
            return self._tuned(error, limit)
        return best

    def lowest(self, error: float | None, to_beat: float) -> list[Candidate | None]:
        search = self._search(limit := self._job.options.limit)
        wanted = self._angles_first or (search and search.deepest < limit < math.inf)
        if tuned := self._tuned(None, limit) if wanted else None:
            if tuned.certificate.is_nil or tuned.meets(error or 0):
                return [tuned]
            to_beat = min(to_beat, tuned.certificate.error)
        return [tuned, search.lowest(error, to_beat) if search else None]

    def least_noisy(self, formula: Candidate | None) -> list[Candidate | None]:
        options, tuned = self._job.options, None
        if self._angles_first and formula and not formula.certificate.is_nil:
            tuned = self._tuned(min(formula.certificate.upper, options.error or 0.9), formula.depth)
        totals = [it.total_error(options.gate_error or 0) for it in (formula, tuned) if it]
        search = self._search(options.limit)
        return [formula, tuned, search.least_noisy(min(totals, default=1)) if search else None]


def best_circuit(job: Job, baseline: Baseline) -> Candidate:
    """If a second method widens the winner's error past the goal, the contest aims lower."""
    options, winner = job.options, _winner(job, baseline)
    best = confirmed(job, winner)
    if options.error and winner.meets(options.error) and not best.meets(options.error):
        job.options = replace(
            options, error=0.95 * options.error * winner.certificate.upper / best.certificate.upper
        )
        again, job.options = confirmed(job, _winner(job, baseline)), options
        return best_of(job, best, again)
    return best


def _winner(job: Job, baseline: Baseline) -> Candidate:
    """Formulas come first: they say how far to search."""
    options, limit = job.options, job.options.limit
    error, fitting = options.error, options.ansatz != "formula"
    within_depth = baseline.estimate_at_depth(limit) if options.depth is not None else 0
    if options.gate_error:
        expected = error or min(options.gate_error * job.system.sites / 4, 0.1)
    else:
        gain = NETWORK_GAIN if isinstance(job.system, Network) or options.state else CHAIN_GAIN
        expected = max(error or 0, within_depth * (gain if fitting else 1))
        if job.lead and not error:
            expected = min(error_of(LEAD_RISE * cost_of(job.lead.error)), within_depth)
    if isinstance(job.system, Chain):
        choose_methods(job, expected)
    elif not error and 0 < expected < DEEP_ERROR:
        loosen_if_dear(job, expected)
    if job.lead:  # one step of the target then serves both the fit and the certificate
        job.tell("building the target")
        job.judge.prepare(expected / 3 if error else expected)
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
