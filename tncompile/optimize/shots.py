"""Minimise an infidelity that is known only from a finite number of shots."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tncompile.tensors.matrices import Array

FIRST_SHOTS, GROWTH = 64, 2
# In units in which a shift s of one parameter adds s²/2 to the cost:
PROBE, MAX_SHIFT = 0.3, 0.25
DAMPING = 1.5  # times the gradient's typical entry; it keeps noise out of the flat directions
SIGNAL = 2.5  # a step must promise this many times what its noise would


class Iterate(NamedTuple):
    """Parameters, the cost estimated at them, and all shots spent so far."""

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
    while (affordable := (total_shots - spent) // (2 * size + 1)) >= max(
        shots / GROWTH**2, FIRST_SHOTS
    ):
        shots, hessian = min(shots, affordable), metric(values)
        units = (hessian.diagonal() + 1e-3 * hessian.diagonal().max() + 1e-12) ** -0.5
        shifts = np.diag(PROBE * units)
        found = [[estimate(values + sign * it, shots) for it in shifts] for sign in (1, -1)]
        fidelities = np.clip(1 - np.array(found), 0.5 / shots, 1)
        gradient = np.log(fidelities[1] / fidelities[0]) / (2 * PROBE)
        variances = ((1 + 1 / shots) / fidelities - 1).sum(axis=0) / shots / (2 * PROBE) ** 2
        damping = DAMPING * np.sqrt(np.mean(gradient**2) + np.mean(variances))
        inverse = np.linalg.inv(units[:, None] * hessian * units + damping * np.eye(size))
        signal, noise = gradient @ inverse @ gradient, variances @ inverse.diagonal()
        # The last step shows how far the guess at the Hessian is off.
        if (slope := float(last_gradient @ last_step)) < 0:
            ideal = slope / min(slope - float(gradient @ last_step), slope / 9)
            pace = float(np.clip(pace * np.clip(ideal, 0.5, 1.5), 0.1, 2))
        step = -pace * (1 - noise / max(signal, 1.3 * noise)) * inverse @ gradient
        step *= MAX_SHIFT / max(abs(step).max(), MAX_SHIFT)
        values, last_step, last_gradient = values + units * step, step, gradient
        spent += (2 * size + 1) * shots
        yield Iterate(values, estimate(values, shots), spent)
        if signal < SIGNAL * noise:
            shots, last_gradient = GROWTH * shots, 0 * gradient
