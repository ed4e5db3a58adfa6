"""A short evolution under any sum of Pauli strings, as an MPO."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import PAULIS, Array
from tncompile.tensors.mpo import Mpo, compress, identity_mpo
from tncompile.tensors.product import multiply

LONGEST_STEP = 0.25  # in units of 1/Σ|coefficient|, so that every factor is nearly unitary
DONE, UNBEGUN = 0, 1


def _openings(sites: int, strings: Sequence[PauliString]) -> list[dict[PauliString, int]]:
    """For each cut, a number for each left part of the strings that cross it."""
    cuts: list[dict[PauliString, int]] = [{} for _ in range(sites + 1)]
    for string in strings:
        for length in range(1, len(string)):
            for cut in cuts[string[length - 1][0] + 1 : string[length][0] + 1]:
                cut.setdefault(string[:length], len(cut) + 2)
    return cuts


def sum_bond(sites: int, strings: Sequence[PauliString]) -> int:
    """The bond of the sum's MPO, before it is compressed."""
    return 2 + max(map(len, _openings(sites, strings)))


def _sum_tensors(sites: int, strings: Sequence[PauliString], angles: Array) -> list[Array]:
    """H, between the states UNBEGUN on the left and DONE on the right."""
    cuts, letters = _openings(sites, strings), dict(zip("IXYZ", PAULIS / math.sqrt(2), strict=True))
    tensors = []
    for site, (left, right) in enumerate(pairwise(cuts)):
        tensors.append(tensor := np.zeros((len(left) + 2, 2, 2, len(right) + 2), complex))
        tensor[DONE, :, :, DONE] = tensor[UNBEGUN, :, :, UNBEGUN] = letters["I"]
        for opening, state in right.items():
            before, letter = (
                (opening[:-1], opening[-1][1]) if opening[-1][0] == site else (opening, "I")
            )
            tensor[left.get(before, UNBEGUN), :, :, state] = letters[letter]
    for string, angle in zip(strings, angles, strict=True):
        site, letter = string[-1]
        tensors[site][cuts[site].get(string[:-1], UNBEGUN), :, :, DONE] += angle * letters[letter]
    return tensors


def short_evolution(
    sites: int, strings: Sequence[PauliString], angles: Array, tolerance: float, budget: Budget
) -> tuple[Mpo, int]:
    """The MPO of a step 2⁻ᵏ of exp(−iH) that is good enough for the tolerance, and k.

    Its Taylor polynomial is applied as linear factors 1 − i·H/root. That of degree m is off by at
    most ‖H‖ᵐ·√(Tr H²/2ⁿ)/(m + 1)!, where ‖H‖ ≤ Σ|angle|.
    """
    if not (norm := float(abs(angles).sum())):
        return identity_mpo(sites), 0
    squarings = max(math.ceil(math.log2(norm / LONGEST_STEP)), 0)
    step, share = angles / 2**squarings, tolerance / 2**squarings / (squarings + 1)
    bounds = (abs(step).sum() ** m * np.linalg.norm(step) / math.factorial(m + 1) for m in count(1))
    degree, bound = next(it for it in enumerate(bounds, 1) if it[1] <= max(share / 2, 1e-17))
    *tensors, last = _sum_tensors(sites, strings, step)
    tensors[0], each = tensors[0][UNBEGUN:][:1], share / 6 / degree
    product = None
    for root in np.roots([1 / math.factorial(k) for k in range(degree, -1, -1)]):
        closed = last[..., UNBEGUN, None] + 1j / root * last[..., DONE, None]
        factor = compress(Mpo((*tensors, closed)), each)
        product = (
            multiply(factor, product, each, 2 * product.bond_dimension, budget)
            if product
            else factor
        )
    assert product is not None
    # The factors are not quite unitary, and so may stretch each other's errors a little.
    return replace(product, deviation=1.3 * product.deviation + float(bound)), squarings
