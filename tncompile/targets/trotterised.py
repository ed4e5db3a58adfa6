"""Evolve one state on a chain by the blocks of a product formula, with both errors tracked."""

import math
from collections.abc import Iterator

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import EVEN_FIRST, SCHEMES, Formula, Scheme
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.evolving import Evolving, layer_share
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import evolve
from tncompile.tensors.mpo import compress
from tncompile.tensors.mps import Mps

WINDOW = 6  # sites on which a step's error is measured
LONGEST_STEP = 1.0  # in units of 1/norm, so that this error stays within the window
ROUNDING = 3e-15
HURRIED_TOLERANCE = 0.1  # for a layer, once the job has been told to stop


def formula_within(chain: Chain, tolerance: float) -> tuple[Formula, float]:
    """The formula of fewest layers that is within the tolerance in the mean over states, and how
    far off it is. Each stretch of the chain is taken to be as hard as the hardest."""
    window = chain.hardest_window(WINDOW)
    scale = math.sqrt(max((chain.sites - 3) / (WINDOW - 3), 1))
    norm = chain.strongest_bond()
    least, hamiltonian = max(math.ceil(norm / LONGEST_STEP), 1), window.to_dense()

    def shortest(scheme: Scheme) -> tuple[Formula, float]:
        steps = least
        while True:
            step = Formula(EVEN_FIRST, scheme, 1).circuit(window.scaled(1 / steps)).to_dense()
            gap = float(np.linalg.norm(step - evolve(hamiltonian, 1 / steps))) / len(step) ** 0.5
            if (total := steps * scale * gap) <= tolerance or gap < 10 * ROUNDING:
                return Formula(EVEN_FIRST, scheme, steps), total
            steps = math.ceil(steps * min(max((total / tolerance) ** (1 / scheme.order), 1.02), 16))

    found = (shortest(scheme) for scheme in SCHEMES if scheme.order > 2)
    return min(found, key=lambda it: it[0].steps * (len(it[0].scheme.weights) - 1))


def through_layers(circuit: Circuit, state: Mps, tolerance: float, budget: Budget) -> Iterator[Mps]:
    """The state after each layer of a chain circuit. In all, it strays by `tolerance`."""
    moving, layers = Evolving(compress(state, 0)), circuit.layer_indices
    for left, layer in zip(range(len(layers), 0, -1), layers, strict=True):
        unspent = max(state.deviation + tolerance - moving.deviation, tolerance / 10)
        share = layer_share(unspent, left)
        too_large = 200 * circuit.sites * moving.bond_dimension**2 > budget.memory
        if too_large or (budget.stopped and moving.bond_dimension > 64):
            share = HURRIED_TOLERANCE
        moving.apply_layer(circuit.bonds[layer], circuit.blocks[layer], share)
        yield moving.mpo()
