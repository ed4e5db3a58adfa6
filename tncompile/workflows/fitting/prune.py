"""Remove the native gates that a fit can spare, and refit."""

import math

import numpy as np

from tncompile.angles import cost_of, error_of
from tncompile.circuits.ansatz import Ansatz
from tncompile.circuits.blocks import BlockShape
from tncompile.tensors.matrices import Array, dagger, pauli_traces
from tncompile.workflows.fitting.attempt import AIM, Attempts, Fitted
from tncompile.workflows.fitting.fit import Fit, inverse_metric
from tncompile.workflows.job import Job

MAX_ROUNDS, MAX_FAILURES = 12, 3
REFIT_ITERATIONS = 25
SECONDS_PER_SITE = 0.3  # nominal, for all rounds
APART = 8  # bonds: blocks this far apart share one solve with the metric
# The damped metric overstates what a removal costs, since a refit moves further than it allows.
OPTIMISM = 2.0


def _removal_costs(shape: BlockShape, ansatz: Ansatz, fewer: Array, cost: float) -> Array:
    """For each block, by how much f rises if it alone gets `fewer` gates and the rest adapt.

    The removal turns the block by r. The parameters give that as w·θ = |r|², and the least
    ½·θᵀMθ under that condition is |r|⁴/(2·wᵀM⁻¹w).
    """
    circuit, owners = ansatz.circuit, ansatz.owners
    traces = pauli_traces(shape.lay(circuit, fewer).circuit.blocks @ dagger(circuit.blocks))
    turns = (traces * np.exp(-1j * np.angle(traces[:, :1]))).imag / 4
    pulls = np.einsum("pa,pa->p", ansatz.generators, turns[owners])
    colours = (circuit.brick_layers * APART + circuit.bonds % APART)[owners] // 2
    columns = np.zeros((len(owners), colours.max() + 1))
    columns[np.arange(len(owners)), colours] = pulls
    answers = inverse_metric(ansatz, cost)(columns)[np.arange(len(owners)), colours]
    ease = np.bincount(owners, pulls * answers, len(fewer))
    rises = (turns**2).sum(axis=1) ** 2 / (2 * np.maximum(ease, 1e-300))
    return np.where(abs(traces[:, 0]) > 2, rises, np.inf)


def _choose(bonds: Array, rises: Array, saved: Array, spare: float, price: float) -> list[int]:
    """The cheapest removals within `spare`. Neighbours lean on each other, so they take turns."""
    chosen, taken = [], set[int]()
    for block in np.argsort(np.where(saved > 0, rises, np.inf) / np.maximum(saved, 1)).tolist():
        if not saved[block] or rises[block] > min(spare, price * saved[block]):
            break
        if bonds[block] not in taken:
            chosen.append(block)
            taken.update(bonds[block] + np.arange(-1, 2))
            spare -= rises[block]
    return chosen


def prune(job: Job, attempts: Attempts, fitted: Fitted) -> Fitted:
    """Drop gates while the error goal holds and, under noise, while that lowers the total."""
    fit, shape, depth = fitted.fit, fitted.shape, fitted.candidate.depth
    if not isinstance(shape, BlockShape) or shape.gate == "su4" or not depth or job.budget.stopped:
        return fitted
    # A removal would break ties. Refits on the local cost take too long, and so does the metric
    # off a line.
    if (
        fit.ansatz.ties is not None
        or job.options.cost == "local"
        or not fit.ansatz.circuit.is_chain
    ):
        return fitted
    sites, error = job.system.sites, job.options.error
    ceiling, price = AIM * cost_of(error) if error else math.inf, job.gate_cost or math.inf
    iterations_left = SECONDS_PER_SITE * sites / attempts.rehearsal.iteration_seconds(shape, sites)
    counts = shape.block_counts(job.system, fit.ansatz.circuit)
    attempts.carrier.polish(fit, shape, depth, 0, iterations=fit.iterations + REFIT_ITERATIONS)
    kept, optimism, failures = [fit], OPTIMISM, 0
    for _ in range(MAX_ROUNDS * (1 + shape.layers // 8)):
        if job.budget.stopped or failures >= MAX_FAILURES or iterations_left <= 0:
            break
        # One CZ is no weaker than two, so a CZ block loses its last two together.
        fewer = np.maximum(counts - 1, 0) if shape.gate == "rzz" else np.where(counts == 3, 2, 0)
        rises = _removal_costs(shape, fit.ansatz, fewer, fit.cost) / optimism
        chosen = _choose(fit.ansatz.circuit.bonds, rises, counts - fewer, ceiling - fit.cost, price)
        if not chosen:
            break
        trial_counts = counts.copy()
        trial_counts[chosen] = fewer[chosen]
        allowed = min(ceiling, fit.cost + price * (counts - trial_counts).sum())
        job.tell("removing spare gates", depth, error_of(fit.cost))
        trial = Fit(job.training, shape.lay(fit.ansatz.circuit, trial_counts), error_of(allowed))
        trial.run(min(1.1 * fit.cost, allowed), iterations=REFIT_ITERATIONS)
        iterations_left -= trial.iterations + 5
        if trial.cost <= allowed:
            fit, counts, kept = trial, trial_counts, [kept[-1], trial]
        else:
            optimism, failures = optimism / 3, failures + 1
    for fit in reversed(kept):
        pruned = (
            attempts.settle(fit, shape, depth, error)
            if error
            else attempts.converge(fit, shape, depth)
        )
        if pruned:
            return min(fitted, pruned, key=lambda it: job.merit(it.candidate))
    return fitted
