"""Learn from pairs of states, and test on those that were held out."""

from typing import Any

import numpy as np

from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.template import Template
from tncompile.errors import InputError
from tncompile.geometry.coverage import Coverage
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.risks.averages import haar_risk
from tncompile.risks.held_out import Estimate, HeldOutJudge
from tncompile.targets.ensembles import ERROR_OVER_RISK
from tncompile.targets.pairs import Pairs
from tncompile.targets.state_target import StateTarget
from tncompile.tensors.machine import Budget
from tncompile.workflows.job import Job
from tncompile.workflows.learning.blocks import blind_guess, grow_brickwork
from tncompile.workflows.learning.model import Model, circuit_figures, padded
from tncompile.workflows.results.outcome import training_cost


def job_on_pairs(pairs: Pairs, held_out: int, options: Options, budget: Budget) -> Job:
    """Train on all but the last `held_out` pairs. With none, training costs rank circuits."""
    pairs = Pairs(padded(pairs.inputs), padded(pairs.outputs))
    count = len(pairs) - held_out
    if options.cost == "local" and pairs.inputs.bond_dimension > 1:
        index = next(k for k, it in enumerate(pairs.inputs.members) if it.bond_dimension > 1)
        raise InputError(
            f"the local cost needs product inputs, and that of pair {index} is entangled"
        )
    training = StateTarget(
        blind_guess(pairs.qubits, options.seed),
        budget,
        lambda numbers, _: pairs[numbers.start : numbers.stop],
        count,
        count,
        options.cost == "local",
        options.tied,
    )
    tests = pairs[count:] if held_out else pairs
    stretch = ERROR_OVER_RISK.get(pairs.inputs.ensemble or "", 1) if held_out else 1
    return Job(training, HeldOutJudge(lambda *_: tests, len(tests), stretch, budget), options)


def learn_from_pairs(job: Job, model: Model, pairs: Pairs, held_out: int) -> dict[str, Any]:
    assert isinstance(job.training, StateTarget)
    options, figures = job.options, {}
    point: Ansatz | Template
    if model.template is None:
        fitted = grow_brickwork(job)
        point, best = fitted.fit.ansatz, fitted.candidate
        reason = "goal met" if options.error and best.meets(options.error) else best.stop_reason
    else:
        if job.training.local and not model.template.circuit.is_chain:
            raise InputError("the local cost needs gates on a chain")
        template, reason = model.fit(job)
        point, best = model.template, job.measure(template.circuit, 1e-6)
        figures = model.figures(template.values)
    job.tell("testing what the data determines")
    coverage = Coverage(point, np.random.default_rng(options.seed))
    determined = coverage.is_determined_by(padded(pairs.inputs[: job.training.count]))
    estimate, ensemble = best.certificate, pairs.inputs.ensemble
    assert isinstance(estimate, Estimate)
    if held_out:
        figures |= {"test_cost": estimate.risk, "test_cost_interval": estimate.risk_interval}
    # Random states give an honest error even where they are too few. States that are enough in
    # number and still do not determine the circuit are not random, whatever they are called.
    least = coverage.least_states()
    random = ensemble in ERROR_OVER_RISK and (determined or job.training.count < least)
    if trusted := bool(held_out) and random:
        figures |= {
            "error": estimate.error,
            "error_kind": estimate.kind,
            "error_uncertainty": estimate.uncertainty,
            "haar_risk": haar_risk(estimate.error, model.qubits),
        }
    cost = training_cost(job.training, best)
    if options.error:
        met = best.meets(options.error) and bool(held_out)
    else:  # a model's parameters mean nothing unless it explains the pairs
        met = model.template is None or max(cost, estimate.risk) <= DEFAULT_ERROR
    return figures | circuit_figures(best.program, model.qubits) | {
        "training_pairs": job.training.count,
        "training_cost": cost,
        "held_out_pairs": held_out,
        "ensemble": ensemble,
        "determined": determined,
        "least_states": least,
        "met": met and (determined or (trusted and options.error is not None)),
        "stop_reason": reason,
    }  # fmt: skip
