"""The error of a circuit on a lattice: converged in the bond, and checked by another method."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from tncompile.angles import error_of
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.lattice import Lattice
from tncompile.engines.pepo_overlap import LogOverlap, log_overlap, shortest_loops
from tncompile.errors import TooLargeError
from tncompile.risks.certificate import EXACT_FLOOR, Certificate, Risks, rounding_error
from tncompile.risks.echo import Echoes, echoes
from tncompile.targets.lattice_target import LatticeTarget, circuit_pepo
from tncompile.tensors.pepo import joint_neighbours

FINE_RATIO, COARSER = 0.04, 4  # a tolerance over the error's angle; and the next one over that
FINEST = 2.0**-22
MAX_SITE_COST = 0.005  # a worse circuit is measured as finely as one with this f for each site
LEAST_DOUBT, LOOP_DOUBT = 0.02, 0.3  # shares of f, and of what its loops add
CONVERGED, LOOSEST = 0.06, 0.3  # an uncertainty's share of f: aimed at, and ever reported
# The grids that a uniform one is folded to. Export widens a fit's border of two sites to three.
SIDE = 8
ECHO = "Pauli propagation"
ECHO_RATIO, LOCAL_RATIO = 0.004, 0.006  # thresholds over a site's angle: for f, and for its spread
ECHO_MARGIN = 1.5  # an uncertainty over the methods' disagreement
SMALL_WEIGHT = 0.05  # on a site, up to which its echo gives a share of f
UNCONVERGED = (
    "the error does not converge on this lattice, as the evolution reaches too far round its "
    "loops; shorten the time"
)


def lattice_tolerance(cost: float) -> float:
    """How close the networks must be to measure this f. Nearby costs share one."""
    return max(2.0 ** math.floor(math.log2(FINE_RATIO * math.sqrt(max(cost, 1e-20)))), FINEST)


_Parts = list[tuple[int, Lattice, Circuit]]  # each with its weight


class _Reading(NamedTuple):
    """f, the part of it that loops add, the phase, and how far truncation left it off at most."""

    cost: float
    loops: float
    phase: float
    discarded: float
    unrest: float


@dataclass(frozen=True)
class LatticeCertificate(Certificate):
    """`costs` holds f by each method. If it is not `resolved`, only `upper` is to be trusted."""

    costs: dict[str, float]
    doubt: float
    resolved: bool = True

    @property
    def kind(self) -> str:
        return "exact" if self.upper <= EXACT_FLOOR else "estimate" if self.resolved else "bound"

    @property
    def error(self) -> float:
        return self.upper if self.kind == "bound" else self.measured

    @property
    def checks(self) -> dict[str, float]:
        return {name: error_of(max(cost, 0)) for name, cost in self.costs.items()}

    @property
    def cost(self) -> float:
        return max(next(iter(self.costs.values())), 0)

    def doubted(self, doubt: float) -> LatticeCertificate:
        """With f uncertain by so much. The error moves further when f falls than when it rises."""
        uncertainty = math.exp(min(doubt - self.cost, 0)) - math.exp(-self.cost)
        rise = math.exp(-self.cost) * error_of(doubt)
        return replace(self, uncertainty=max(uncertainty, rise), doubt=doubt)


class LatticeJudge:
    """`certify` serves a search. The circuit that it ends with must also pass `confirm`."""

    def __init__(self, target: LatticeTarget) -> None:
        self._target, self._lattice = target, target.system
        self._norms: dict[object, LogOverlap] = {}

    def _read_part(self, part: Lattice, circuit: Circuit, tolerance: float) -> _Reading:
        target = self._target.on(part)
        tolerance *= 2.0 ** round(math.log2(part.sites / self._lattice.sites) / 2)
        exact, own = target.fine(tolerance), circuit_pepo(circuit, tolerance, target.budget)
        loops = shortest_loops(joint_neighbours(exact.neighbours, own.neighbours))
        if (key := (id(exact), str(loops))) not in self._norms:
            self._norms[key] = log_overlap(exact, exact, loops)
        found = log_overlap(exact, own, loops), log_overlap(own, own, loops), self._norms[key]
        value, looped, unrest = np.array(found).T
        return _Reading(
            (value.real @ [-2, 1, 1]).item(),
            (looped.real @ [-2, 1, 1]).item(),
            -value[0].imag,
            exact.discarded + own.discarded,
            unrest.real.max(),
        )

    def _shortened(self, circuit: Circuit, part: Lattice | None) -> Circuit | None:
        grid = self._lattice.grid
        return grid.shortened(circuit, part.grid) if grid and part and part.grid else None

    def _parts(self, circuit: Circuit) -> _Parts:
        """Lattices whose weighted sum stands for the whole.

        What two more rows or columns add to a small grid, they add to a large one that repeats.
        """
        lattice, whole, parts = self._lattice, [(1, self._lattice, circuit)], []
        if not (lattice.grid and lattice.folded(SIDE, SIDE)):
            return whole
        shape = np.array(lattice.grid.sites.shape)
        cells = (shape - lattice.grid.smaller(SIDE, SIDE).sites.shape) // 2
        steps = ([(0, 1 - count), (2, count)] for count in cells.tolist())
        for (rows, weight), (columns, other) in product(*steps):
            if weight * other:
                part = lattice.folded(SIDE + rows, SIDE + columns)
                if not (part and (short := self._shortened(circuit, part))):
                    return whole
                parts.append((weight * other, part, short))
        return parts if sum(it[1].sites for it in parts) < lattice.sites else whole

    def _read(self, parts: _Parts, tolerance: float) -> _Reading:
        readings = np.array([self._read_part(part, short, tolerance) for _, part, short in parts])
        total = _Reading(*(np.array([it[0] for it in parts]) @ readings).tolist())
        return total._replace(discarded=abs(total.discarded), unrest=float(readings[:, -1].max()))

    def prepare(self, error: float) -> None:
        """Networks are built when they are first needed."""

    def _first(self, parts: _Parts, tolerance: float) -> tuple[float, _Reading]:
        """A coarse reading, or a coarser one if the bonds are too large even for that."""
        for factor in 1, COARSER:
            with suppress(TooLargeError):
                return factor * tolerance, self._read(parts, factor * tolerance)
        return COARSER**2 * tolerance, self._read(parts, COARSER**2 * tolerance)

    def _converged(
        self, circuit: Circuit, expected: float, rounding: float
    ) -> tuple[float, _Reading, _Reading]:
        """The finest tolerance that it took or that fits, its reading, and the one before."""

        def needed(cost: float) -> float:
            return lattice_tolerance(min(cost, MAX_SITE_COST * circuit.sites))

        parts = self._parts(circuit)
        (tolerance, reading), last = self._first(parts, COARSER * needed(expected)), None
        finer = tolerance / COARSER
        with suppress(TooLargeError):
            while finer < tolerance:
                last, reading, tolerance = reading, self._read(parts, finer), finer
                change, wanted = abs(reading.cost - last.cost), needed(reading.cost)
                steady = change <= CONVERGED / 2 * reading.cost + rounding
                if (steady and tolerance <= 2 * wanted) or tolerance < wanted / COARSER:
                    break
                finer = max(min(tolerance / 2, wanted), tolerance / 16, FINEST)
        return tolerance, reading, last or self._read(parts, COARSER * tolerance)

    def certify(self, circuit: Circuit, expected_error: float) -> LatticeCertificate:
        """Measure with ever larger bonds, until that changes little."""
        rounding = 10 * rounding_error(circuit.sites, len(circuit.blocks))
        tolerance, reading, last = self._converged(circuit, expected_error, rounding)
        cost = max(reading.cost, 0)
        doubt = abs(reading.cost - last.cost) + LOOP_DOUBT * abs(reading.loops) + rounding
        doubt += LEAST_DOUBT * cost + reading.discarded + circuit.sites * reading.unrest**2
        costs = {
            "belief propagation": reading.cost,
            "with smaller bonds": last.cost,
            "without loops": reading.cost - reading.loops,
        }
        found = LatticeCertificate(error_of(cost), 0, reading.phase, costs, doubt)
        if tolerance > 4 * lattice_tolerance(cost) or cost < doubt < 100 * EXACT_FLOOR:
            # Too small an error for these bonds. Truncation adds to it as an angle, at most.
            angle = 2 * math.sqrt(reading.discarded) + tolerance * (tolerance > FINEST)
            doubt = (math.sqrt(cost + doubt) + angle) ** 2 - cost
            found = replace(found, resolved=False)
        return found.doubted(doubt)

    def _echoes(self, circuit: Circuit, cost: float, ratio: float, midway: bool) -> Echoes:
        """On a grid that repeats, those of a small one's sites serve for all."""
        side = SIDE + 2 * midway
        lattice, small = self._lattice, self._lattice.folded(side, side)
        images = np.arange(lattice.sites)
        threshold = max(ratio * math.sqrt(min(cost / lattice.sites, 0.01)), 1e-9)
        tolerance = COARSER * lattice_tolerance(cost)
        usual = self._target.formula(tolerance / COARSER)
        if (short := self._shortened(circuit, small)) and small and small.grid and lattice.grid:
            images = lattice.grid.folded(images[:, None], small.grid)[:, 0]
            tolerance *= math.sqrt(small.sites / lattice.sites)
            lattice, circuit = small, short
        target = self._target.on(lattice).circuit(tolerance, usual.scheme if usual else None)
        found = echoes(target, circuit, threshold, midway)
        return Echoes(*(it[images] for it in found))

    def confirm(self, circuit: Circuit, certificate: Certificate) -> Certificate:
        """With the uncertainty that Pauli propagation leaves, or a refusal if that is too wide."""
        if not isinstance(certificate, LatticeCertificate) or ECHO in certificate.costs:
            return certificate
        cost, doubt = certificate.cost, certificate.doubt
        for finer in 1, 9:
            found = self._echoes(circuit, (cost + doubt) / finer, ECHO_RATIO, midway=True)
            other = float(found.costs.sum())
            if found.weights.max() > SMALL_WEIGHT:  # then f only lies between one site's and all's
                logs = -np.log1p(-np.minimum(found.weights, 1 - 1e-16))
                other, doubt = (
                    float(np.clip(cost, logs.max(), logs.sum())),
                    max(doubt, CONVERGED * cost),
                )
            if (gap := ECHO_MARGIN * abs(other - cost)) <= max(doubt, LOOSEST / 2 * cost):
                break
        costs = certificate.costs | {ECHO: other}
        confirmed = replace(certificate, costs=costs).doubted(max(doubt, gap))
        if (
            confirmed.resolved
            and confirmed.uncertainty > LOOSEST * confirmed.measured + EXACT_FLOOR
        ):
            raise TooLargeError(UNCONVERGED)
        return confirmed

    def risks(self, circuit: Circuit, certificate: Certificate) -> Risks | None:
        """A rough echo says how the certified error is spread over sites and lengths."""
        if not isinstance(certificate, LatticeCertificate):
            return None
        cost = certificate.cost
        found = self._echoes(circuit, cost + certificate.doubt, LOCAL_RATIO, midway=False)
        if found.weights.max() > SMALL_WEIGHT or not found.costs.any():
            # The product risk lies between two thirds of the error and all of it.
            risk, spread, scale = certificate.measured * 5 / 6, certificate.measured / 6, 1.0
        else:
            scale = cost / float(found.costs.sum())
            risk = error_of(scale * float(found.product_costs.sum()))
            spread = (certificate.measured - risk) / 2
        return Risks(risk, certificate.uncertainty + spread, 2 / 3 * scale * found.weights)
