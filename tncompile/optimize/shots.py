"""Minimise an infidelity that is known only from a finite number of shots."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tncompile.tensors.matrices import Array

FIRST_SHOTS, GROWTH = 32, 3
PROBE_COST = 0.04  # that a shift of one parameter adds
MAX_STEP_COST = 0.5  # that a step would add, if it were taken from the minimum
SIGNAL = 3  # a step must promise this many times what its noise would


class Iterate(NamedTuple):
    """Parameters, the cost estimated near them, and all shots spent so far."""

    values: Array
    cost: float
    shots: int


def descend_on_shots(
    estimate: Callable[[Array, int], float],
    metric: Callable[[Array], Array],
    values: Array,
    total_shots: int,
) -> Iterator[Iterate]:
    """Natural-gradient steps on f = −log(1 − estimate), until the shots are spent.

    Central differences give the gradient. Noise that scales the fidelity only shifts f, so it does
    not change the steps. Each estimate gets more shots once a step is lost in its own noise.
    `metric(values)` is a guess at f's Hessian.
    """
    size, spent, shots, pace = len(values), 0, FIRST_SHOTS, 1.0
    last_step = last_gradient = np.zeros(size)
    while (shots := min(shots, (total_shots - spent) // (2 * size + 1))) >= FIRST_SHOTS:
        hessian = metric(values)
        curvatures = np.maximum(hessian.diagonal(), 1e-3 * hessian.diagonal().max() + 1e-300)
        shifts = np.diag(np.sqrt(2 * PROBE_COST / curvatures))
        found = np.array(
            [[estimate(values + sign * it, shots) for it in shifts] for sign in (1, -1)]
        )
        fidelities, widths = np.clip(1 - found, 0.5 / shots, 1), 2 * shifts.diagonal()
        gradient = np.log(fidelities[1] / fidelities[0]) / widths
        variances = ((1 - fidelities + 1 / shots) / fidelities / shots).sum(axis=0) / widths**2
        damping = 0.3 * math.sqrt(float(np.sum(gradient**2 / curvatures)) / size) + 1e-3
        inverse = np.linalg.inv(hessian + damping * np.diag(curvatures))
        # The last step shows how far the guess at the Hessian is off.
        if (slope := float(last_gradient @ last_step)) < 0:
            ideal = slope / min(slope - float(gradient @ last_step), slope / 9)
            pace = float(np.clip(pace * np.clip(ideal, 0.5, 1.5), 0.1, 2))
        step = -pace * inverse @ gradient
        step *= min(math.sqrt(2 * MAX_STEP_COST / max(step @ hessian @ step, 1e-300)), 1)
        values, last_step, last_gradient = values + step, step, gradient
        spent += (2 * size + 1) * shots
        yield Iterate(values, estimate(values, shots), spent)
        if gradient @ inverse @ gradient < SIGNAL * variances @ inverse.diagonal():
            shots, last_gradient = GROWTH * shots, 0 * gradient
        # A last step on few shots would spoil the one before.
        if (total_shots - spent) // (2 * size + 1) < shots / GROWTH:
            return
