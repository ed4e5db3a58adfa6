"""Polish a whole circuit of any depth, on the engine that is predicted to be the cheapest."""

import math

import numpy as np

from tncompile.angles import error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import freed
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import as_network
from tncompile.engines.choice import circuit_plan, exact_engine
from tncompile.engines.deep import DeepEngine
from tncompile.targets.target import Target
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.workflows.fitting.fit import Fit
from tncompile.workflows.job import Job

SECONDS_PER_SITE = 4.0  # nominal, for one polish
ITERATIONS = 30  # in a window, which also gain about as much as a pass does
MAX_PASSES, LEAST_GAIN = 4, 0.9
FOLDING_RATIO = 0.5  # of the error's angle: what a pass may truncate, in all


def deep_polish(job: Job, circuit: Circuit, error: float, enough: float) -> Circuit | None:
    """The circuit, whose error is about `error`, fitted until its cost is `enough` or the work is
    spent. None if that is too dear."""
    target, sites, options = job.training, circuit.sites, job.options
    if type(target) is not Target or job.budget.stopped or options.ansatz != "blocks":
        return None
    if "product" in (options.train, options.certify) or not len(circuit.blocks):
        return None
    mpo, allowed = target.coarse(error), SECONDS_PER_SITE * sites * NOMINAL_RATE
    exact = circuit_plan(circuit, mpo.bond_dimension, circuit.rank)
    work, size = DeepEngine.cost(sites, mpo.bond_dimension, circuit.layers)

    def fitted(to: Target, part: Circuit, iterations: float) -> Fit[Ansatz]:
        fit = Fit(to, freed(part, options.gate, job.conserving), error)
        fit.run(
            enough,
            iterations=int(iterations),
            watch=lambda _: job.tell("polishing across seams", None, error_of(fit.cost)),
        )
        return fit

    if exact.work * ITERATIONS < min(work, allowed) and exact.size < job.budget.memory:
        return fitted(target, circuit, allowed / exact.work / MAX_PASSES).ansatz.circuit
    if work > allowed or size > job.budget.memory:
        return None
    blocks, last = np.array(circuit.blocks), error
    for number in range(min(int(allowed / work), MAX_PASSES)):
        engine = DeepEngine(mpo, circuit, FOLDING_RATIO * math.sqrt(last), job.budget, exact_engine)
        for window, folded in engine.windows(blocks, shifted=number % 2 == 0):
            part = circuit.with_blocks(blocks).part(window)
            fit = fitted(Target(as_network(folded), job.budget), part, ITERATIONS)
            blocks[window] = fit.ansatz.circuit.blocks
            if job.budget.stopped:
                return circuit.with_blocks(blocks)
        if fit.cost <= enough or error_of(fit.cost) > LEAST_GAIN * last:
            break
        last = error_of(fit.cost)
    return circuit.with_blocks(blocks)
