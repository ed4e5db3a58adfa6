"""Circuits from which a fit can start. The start picks the basin in which the fit ends."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, product

import numpy as np

from tncompile.circuits.ansatz import Ansatz, free_blocks
from tncompile.circuits.circuit import Circuit, chain_circuit
from tncompile.circuits.formulas import (
    EVEN_FIRST,
    LIE,
    ODD_FIRST,
    SCHEMES,
    Formula,
    Splitting,
    Stages,
    formula_circuit,
    splittings,
)
from tncompile.hamiltonians.chain import Chain

# A recipe, so that a start that wins on a short chain can be laid on the whole one.
Start = Callable[[Chain], Ansatz]

# Spreads of the random layer weights. Good basins lie near Strang's weights for some models
# and far from them for others.
WEIGHT_SPREADS = (0.25, 0.5, 0.5, 0.8)


def padded(circuit: Circuit, before: int, after: int) -> Circuit:
    """A brickwork with layers of identities added before and after it."""
    parities = (circuit.bonds[0] + np.arange(-before, circuit.layers + after)) % 2
    bonds = [np.arange(parity, circuit.sites - 1, 2) for parity in parities]
    blocks = np.tile(np.eye(4, dtype=complex), (sum(map(len, bonds)), 1, 1))
    first = sum(map(len, bonds[:before]))
    blocks[first : first + len(circuit.blocks)] = circuit.blocks
    return chain_circuit(circuit.sites, np.concatenate(bonds), blocks)


def _from_stages(splitting: Splitting, stages: Stages, layers: int, chain: Chain) -> Ansatz:
    circuit = formula_circuit(splitting.groups(chain), stages)
    missing = layers - circuit.layers
    return free_blocks(padded(circuit, missing // 2, missing - missing // 2), chain.coupled)


def _from_some_bonds(parity: int | None, chain: Chain) -> Ansatz:
    kept = chain.only_bonds(np.arange(chain.sites - 1) % 2 == parity)
    return free_blocks(Formula(EVEN_FIRST, LIE, 1).circuit(kept), kept.coupled)


def formula_starts(chain: Chain, layers: int) -> list[Start]:
    """Each scheme and splitting, with as many steps as fit, unless it leaves over two layers."""
    if layers < 2:
        return [partial(_from_some_bonds, parity) for parity in ((0, 1) if layers else (None,))]
    found: dict[tuple[Splitting, Stages], None] = {}
    for splitting, parity, scheme in product(splittings(chain), (0, 1), SCHEMES):
        if isinstance(splitting.parts[0], tuple):
            splitting = replace(splitting, parity=parity)
        groups = len(splitting.parts)
        one, two = (splitting.layers(scheme.stages(groups, steps)) for steps in (1, 2))
        steps = 1 + (layers - one) // max(two - one, 1)
        stages = scheme.stages(groups, max(steps, 1))
        spare = 0 if scheme.order <= 2 and layers > 3 else 2
        if 0 <= layers - splitting.layers(stages) <= spare:
            found[splitting, stages] = None
    return [partial(_from_stages, *recipe, layers) for recipe in found] + [
        partial(_from_stages, splitting, _as_stages(_even_weights(layers)), layers)
        for splitting in (EVEN_FIRST, ODD_FIRST)
        if layers % 2 == 0
    ]


def _even_weights(layers: int) -> np.ndarray:
    """Strang's weights, for an even number of layers too."""
    weights = np.ones(layers)
    weights[[0, -1]] = 0.5
    return weights / np.resize([weights[::2].sum(), weights[1::2].sum()], layers)


def _as_stages(weights: np.ndarray) -> Stages:
    return tuple((layer % 2, float(weight)) for layer, weight in enumerate(weights))


def random_starts(layers: int, parity: int, random: np.random.Generator) -> Iterator[Start]:
    """Even and odd bonds in turn, with random weights that add up to the whole time."""
    for index in count():
        noise = random.normal(0, WEIGHT_SPREADS[index % len(WEIGHT_SPREADS)], layers)
        noise -= np.resize([noise[::2].mean(), noise[1::2].mean()], layers)
        stages = _as_stages(_even_weights(layers) + noise)
        yield partial(_from_stages, (EVEN_FIRST, ODD_FIRST)[parity], stages, layers)
