"""The error of a circuit, measured against the target's MPO."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.choice import Plan, circuit_plan, exact_engine
from tncompile.engines.deep import WORK_PER_BLOCK, DeepEngine
from tncompile.hamiltonians.chain import Chain
from tncompile.risks.averages import damped_weight, site_weights
from tncompile.risks.certificate import EXACT_FRACTION, Certificate, Risks, within
from tncompile.targets.circuit_mpo import circuit_factors, unswapped
from tncompile.targets.evolution import squaring_cost
from tncompile.targets.target import Target, certifying_tolerance
from tncompile.tensors.bulk import from_bulk
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import dagger
from tncompile.tensors.mpo import Mpo, compress, from_dense
from tncompile.tensors.product import multiply

TARGET_SHARE = 0.8  # of the tolerance; the MPO of a deep circuit gets the rest
# Where an exact figure for a network is too dear, tolerances are this much wider. The result is a
# bound within twice as many percent of the error.
LOOSENESS, DEAR_WORK = 8, 1e11
LOOSEST = 0.05
DENSE_SITES = 9
MISMATCH_RATIO = 0.05  # the tolerance on U†V, beside the error's angle


def _mpo_work(target: Mpo, circuit: Circuit) -> float:
    """The two halves of the circuit have about the bond that U has at half the time."""
    bond = target.bond_dimension
    return squaring_cost(target.sites, bond**0.8, bond)[0] + WORK_PER_BLOCK * len(circuit.blocks)


def _exact_plan(target: Mpo, circuit: Circuit, budget: Budget) -> Plan | None:
    """An engine for the overlap, unless the circuit's own MPO is the cheaper way."""
    bond = target.bond_dimension
    plan = circuit_plan(circuit, bond, circuit.rank)
    return (
        plan if plan.work / 2 <= _mpo_work(target, circuit) and plan.size <= budget.memory else None
    )


def _mismatch(target: Mpo, circuit: Circuit, tolerance: float) -> Mpo:
    """W = U†V."""
    if circuit.sites <= DENSE_SITES:
        return from_dense(dagger(target.to_dense()) @ circuit.to_dense(), 0, target.deviation)
    hurried = Budget(max_seconds=0)  # a circuit far from its target makes W large
    product = compress(target, tolerance / 4).adjoint()
    for factor in circuit_factors(circuit, tolerance / 4, hurried):
        product = multiply(product, factor, tolerance / 4, 0.7 * product.bond_dimension, hurried)
    return product


@dataclass(frozen=True)
class OperatorJudge:
    """With a `looseness` above one, the target is that much coarser, and figures are bounds.

    Errors below `floor` are measured no more finely than it is.
    """

    target: Target
    looseness: float = 1.0
    floor: float = 0.0

    def _tolerance(self, error: float) -> float:
        return min(self.looseness * certifying_tolerance(max(error, self.floor)), LOOSEST)

    def _is_dear(self, mpo: Mpo, circuit: Circuit) -> bool:
        """Whether the circuit needs a large MPO. Halfway through a swap network, it always does."""
        if isinstance(self.target.system, Chain) or _exact_plan(mpo, circuit, self.target.budget):
            return False
        return _mpo_work(mpo, circuit) > DEAR_WORK or unswapped(circuit) is not circuit

    def _overlap(self, mpo: Mpo, circuit: Circuit, tolerance: float) -> tuple[complex, float]:
        """Tr(U†V)/2ⁿ, and how far the V that went into it is from the circuit."""
        if plan := _exact_plan(mpo, circuit, self.target.budget):
            return complex(plan.engine(mpo, circuit).overlaps(circuit.blocks)[0]), 0.0
        engine = DeepEngine(mpo, circuit, tolerance, self.target.budget, exact_engine)
        return complex(engine.overlaps(circuit.blocks)[0]), engine.deviation

    def prepare(self, error: float) -> None:
        self.target.fine(self._tolerance(error))

    def certify(self, circuit: Circuit, expected_error: float) -> Certificate:
        """Measure against ever finer targets, until the figure is exact or stays as it is."""
        target = self.target
        tolerance, last_deviation = self._tolerance(expected_error), math.inf
        # The guess may be too low, so a target that is at hand and nearly fine enough gets a try.
        mpo = target.fine(
            math.inf if target.deviation < 3 * tolerance else TARGET_SHARE * tolerance
        )
        if self.looseness == 1 and self._is_dear(mpo, circuit):
            return replace(self, looseness=LOOSENESS).certify(circuit, expected_error)
        while True:
            spare = max(tolerance - mpo.deviation, (1 - TARGET_SHARE) * tolerance)
            overlap, own_deviation = self._overlap(mpo, circuit, spare)
            deviation = mpo.deviation + own_deviation
            certificate = within(overlap, deviation, circuit)
            measured, uncertainty = certificate.measured, certificate.uncertainty
            enough = certificate.is_exact or uncertainty <= self.looseness * EXACT_FRACTION * max(
                measured, self.floor
            )
            if enough or deviation > 0.8 * last_deviation:
                return certificate
            needed = self._tolerance(max(measured - uncertainty, measured / 2))
            tolerance, last_deviation = min(needed, 0.75 * deviation), deviation
            mpo = target.fine(TARGET_SHARE * tolerance)

    def risks(self, circuit: Circuit, certificate: Certificate) -> Risks | None:
        """With W = Σ w_P·P, the product risk is 1 − Σ 3^−|P|·|w_P|². The identity's share is the
        certified error. The rest is at most a third of that, so a coarse W is enough for it."""
        error = certificate.measured
        tolerance = max(MISMATCH_RATIO * math.sqrt(error), 1e-7)
        period = self.target.system.period

        def on_short(sites: int, tolerance: float) -> Mpo | None:
            target, short = self.target.shortened(sites), circuit.shortened(sites, period)
            return (
                _mismatch(target.fine(tolerance / 8), short, tolerance)
                if target and short
                else None
            )

        mismatch = from_bulk(on_short, circuit.sites, period, 2 * tolerance) or _mismatch(
            self.target.fine(math.inf), circuit, tolerance
        )
        amplitude, spread = math.sqrt(damped_weight(mismatch)), mismatch.deviation / math.sqrt(3)
        least = min(max(amplitude - spread, 0) ** 2, error / 3)
        most = min((amplitude + spread) ** 2, error / 3)
        weight = min(amplitude**2, most)
        uncertainty = max(most - weight, weight - least) + certificate.uncertainty
        # Truncation can only add to a site's weight, which is at most that of the whole state.
        local = np.minimum(2 / 3 * site_weights(mismatch), error - weight)
        return Risks(error - weight, uncertainty, local)
