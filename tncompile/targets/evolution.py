"""A target as an MPO. For exp(−iH), one short step is squared again and again.

A squaring doubles the error that it is given. So the j-th one from the end may add only
2¹⁻ʲ/j² of the tolerance that is still unspent, and the last one all of it. The tight early
tolerances are cheap, because short times have small bonds.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import BLANES_MOAN_4, EVEN_FIRST, Formula
from tncompile.circuits.network import Network, System
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.drive import Drive
from tncompile.targets.circuit_mpo import circuit_factors, joined, time_slices
from tncompile.targets.pauli_mpo import short_evolution
from tncompile.tensors.bulk import from_bulk
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import Array, evolve
from tncompile.tensors.mpo import Mpo, compress, distance, from_dense
from tncompile.tensors.product import likely_width, multiply, product_cost

PULSE_ROUNDING = 1e-11  # of the angles, from integrating the pulses
MAX_STEPS = 2048  # of a drive with pulses
ALWAYS_DENSE, MAX_DENSE = 7, 12  # sites
# Error of two Blanes–Moan half steps over (commutator × norm³ × step⁵). Only a first guess.
STEP_ERROR_CONSTANT = 2e-5
# In units of 1/norm. The step's error is read off its order, which shows only in a short step,
# and a squaring more costs less than a step with larger bonds.
LONGEST_STEP = 1 / 8


def dense_cost(sites: int) -> tuple[float, float]:
    """Multiply-adds and bytes for a target made by diagonalising H."""
    return (12 * 8.0**sites, 160 * 4.0**sites) if sites <= MAX_DENSE else (math.inf, math.inf)


def squaring_cost(sites: int, bond: float, next_bond: float) -> tuple[float, float]:
    """Multiply-adds and bytes for one squaring."""
    return product_cost(sites, bond, bond, likely_width(next_bond))


def _first_step(chain: Chain, tolerance: float) -> tuple[Mpo, int]:
    """The MPO of a step 2⁻ᵏ that is short enough for the tolerance, and k."""
    norm = chain.strongest_bond()
    guess = STEP_ERROR_CONSTANT * math.sqrt(chain.load()) * norm**3
    squarings = 0
    while (
        chain.load()
        and max(guess * (squarings + 2) / tolerance, (norm / LONGEST_STEP) ** 4) > 16**squarings
    ):
        squarings += 1
    while True:
        share = tolerance / 2**squarings / (squarings + 1)
        step = chain.scaled(0.5**squarings)
        (rough,), (fine,) = (
            time_slices(
                Formula(EVEN_FIRST, BLANES_MOAN_4, steps).circuit(step), share / 2, math.inf
            )
            for steps in (1, 2)
        )
        # At fourth order the fine one is off by 1/15 of their distance; 1/8 leaves a margin.
        truncation = rough.deviation + fine.deviation
        gap = distance(rough, fine)
        deviation = fine.deviation + (gap + truncation) / 8
        if deviation <= share or gap <= 2 * truncation + 1e-14 * chain.sites:
            return replace(fine, deviation=deviation), squarings
        squarings += 1


def next_bond(bonds: list[float], max_speedup: float) -> float:
    """The bond after one more squaring. In the end log χ grows as the time, and so doubles."""
    older, old, last = np.log(np.maximum([bonds[0] / 1.3] * 2 + bonds, 1)[-3:])
    speedup = np.clip((last - old) / max(old - older, 0.1), 1.4, max_speedup)
    return math.exp(min(last + speedup * max(last - old, 0), 200))


def doublings(
    system: System, tolerance: float, budget: Budget
) -> Iterator[tuple[Mpo, list[float]]]:
    """Each MPO on the way to exp(−iH), with its bond and those predicted for the ones to come."""
    if isinstance(system, Chain):
        mpo, squarings = _first_step(system, tolerance)
    else:
        (angles,) = system.drive.parts
        mpo, squarings = short_evolution(
            system.sites, system.drive.strings, angles, tolerance, budget
        )
    bonds: list[float] = []
    for left in range(squarings, -1, -1):
        bonds.append(mpo.bond_dimension)
        ahead = list(bonds)
        for step in range(left):
            # The next sketch is widened if need be, but a forecast should not fall short.
            ahead.append(next_bond(ahead, 2 if step else 1.55))
        yield mpo, ahead[len(bonds) - 1 :]
        if left:
            # What earlier squarings left unspent is shared among the remaining ones.
            spare = max(tolerance - mpo.deviation * 2**left, tolerance / 4)
            share = spare / 2 ** (left - 1) / left**2
            mpo = multiply(mpo, mpo, share, ahead[len(bonds)], budget)


def converged[Built](
    drive: Drive,
    build: Callable[[Array], Built],
    gap: Callable[[Built, Built], float],
    tolerance: float,
) -> tuple[Built, float]:
    """What `build` makes of the drive's pieces, and how far their finite length leaves that off.

    Pulses get twice the pieces until that changes little. Even at first order,
    the change would be as large as what remains.
    """
    if drive.pulses is None:
        return build(drive.parts), 0.0
    steps = drive.pulses.least_steps
    rough = build(drive.pieces(steps))
    while True:
        steps *= 2
        fine = build(drive.pieces(steps))
        if (change := gap(rough, fine)) <= tolerance / 2 or steps >= MAX_STEPS:
            return fine, change + PULSE_ROUNDING * float(drive.sizes.sum())
        rough = fine


def _network_mpo(network: Network, tolerance: float, budget: Budget) -> Mpo:
    if isinstance(network.unitary, Mpo):
        return compress(network.unitary, tolerance / 2)
    if isinstance(network.unitary, Circuit):
        return joined(
            [*circuit_factors(network.unitary, tolerance / 2, budget)][::-1], tolerance, budget
        )

    def build(rows: Array) -> Mpo:
        share = tolerance / len(rows) / (1 + 2 * (len(rows) > 1)) / (1 + bool(network.drive.pulses))
        parts = []
        for row in rows:
            piece = network.with_parts(row[None])
            parts.append(deque(doublings(piece, share, budget), maxlen=1)[0][0])
        return joined(parts, tolerance / 6, budget)

    mpo, change = converged(network.drive, build, distance, tolerance)
    return replace(mpo, deviation=mpo.deviation + change)


def evolution_mpo(system: System, tolerance: float, budget: Budget) -> Mpo:
    """The target to within `tolerance`, or as near as rounding and the budget allow."""

    def build(sites: int, tolerance: float) -> Mpo | None:
        short = system.shortened(sites)
        return _whole_mpo(short, tolerance, budget) if short else None

    stretched = from_bulk(build, system.sites, system.period, tolerance)
    return stretched or _whole_mpo(system, tolerance, budget)


def _whole_mpo(chain: System, tolerance: float, budget: Budget) -> Mpo:
    if isinstance(chain, Network):
        return _network_mpo(chain, tolerance, budget)
    if chain.sites > ALWAYS_DENSE:
        dense_work, dense_size = dense_cost(chain.sites)
        for mpo, bonds in doublings(chain, tolerance, budget):
            if len(bonds) == 1:
                return mpo
            if (
                squaring_cost(chain.sites, *bonds[:2])[0] > dense_work
                and dense_size < budget.memory
            ):
                break
    hamiltonian = chain.to_dense()
    rounding = 1e-15 * (chain.sites + float(np.linalg.norm(hamiltonian, 1)))
    return from_dense(evolve(hamiltonian), tolerance / 2, rounding)
