"""The error of a circuit, estimated from states that it was not trained on."""

import math
from dataclasses import dataclass

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.engines.choice import circuit_pair_plan
from tncompile.engines.layerwise import LayerwiseEngine
from tncompile.risks.certificate import EXACT_FLOOR, Certificate, Estimated, Risks, rounding_error
from tncompile.targets.pairs import Pairs
from tncompile.targets.state_evolution import PairSource
from tncompile.targets.target import FINEST_TOLERANCE
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import Array
from tncompile.tensors.mps import flip_chances

CONFIDENCE = 0.99
LOOKS = 10  # the confidence holds for the best of this many circuits, judged on the same states
TOLERANCE_RATIO = 0.03  # of the error's angle


def held_out_count(sites: int) -> int:
    """A state's infidelity is a sum along the chain, so on a long one few states will do."""
    return min(max(800 // sites, 16), 64)


def held_out_tolerance(error: float) -> float:
    return max(TOLERANCE_RATIO * math.sqrt(error), FINEST_TOLERANCE)


def overlaps(
    pairs: Pairs, circuit: Circuit, tolerance: float, budget: Budget
) -> tuple[Array, float]:
    """`PairPlan.overlaps`, on the cheapest plan."""
    plan = circuit_pair_plan(pairs, circuit, circuit.rank, budget.memory)
    return plan.overlaps(pairs, circuit, tolerance)


def infidelities(overlaps: Array) -> Array:
    return np.asarray(np.clip(1 - abs(overlaps) ** 2, 0, 1))


def mean_interval(samples: Array) -> tuple[float, float]:
    """Student's interval for the mean of infidelities. They skew upward, and so does it."""
    from scipy.special import stdtrit

    if len(samples) < 2:
        return 0.0, 1.0
    quantile = stdtrit(len(samples) - 1, 1 - (1 - CONFIDENCE) / LOOKS / 2)
    mean, half = float(samples.mean()), quantile * samples.std(ddof=1) / math.sqrt(len(samples))
    return max(mean - half, 0.0), min(mean * math.exp(min(half / (mean or 1), 50)), 1.0)


@dataclass(frozen=True)
class Estimate(Estimated):
    """The interval holds the error with `CONFIDENCE`. `risk` is the mean infidelity on the held-out
    states, and the true mean of their ensemble lies in `risk_interval`."""

    risk: float
    risk_interval: tuple[float, float]

    @property
    def at_floor(self) -> bool:
        return self.upper <= 100 * EXACT_FLOOR


def estimate(
    samples: Array, deviation: float, stretch: float, overlap: complex, circuit: Circuit
) -> Estimate:
    """From infidelities, of states that are off by `deviation` and whose risk is at least the
    error over `stretch`. `overlap` gives the phase."""
    # The root of a risk is a norm, so truncation moves it by at most the deviation.
    low, high = map(math.sqrt, mean_interval(samples))
    rounding = rounding_error(circuit.sites, len(circuit.blocks))
    low, high = (
        max(max(low - deviation, 0) ** 2 - rounding, 0),
        min((high + deviation) ** 2 + rounding, 1),
    )
    most = min(stretch * high, 1)
    phase = -float(np.angle(overlap))
    return Estimate((low + most) / 2, (most - low) / 2, phase, float(samples.mean()), (low, high))


@dataclass(frozen=True)
class HeldOutJudge:
    """Judges on the first `count` pairs. The error is at most `stretch` times their risk."""

    source: PairSource
    count: int
    stretch: float
    budget: Budget

    def prepare(self, error: float) -> None:
        self.source(range(self.count), held_out_tolerance(error))

    def certify(self, circuit: Circuit, expected_error: float) -> Estimate:
        tolerance, last_deviation = held_out_tolerance(expected_error), math.inf
        while True:
            pairs = self.source(range(self.count), tolerance)
            found, deviation = overlaps(pairs, circuit, tolerance, self.budget)
            samples, deviation = infidelities(found), deviation + pairs.deviation
            needed = held_out_tolerance(samples.mean())
            if deviation <= 3 * needed or deviation > 0.8 * last_deviation:
                break
            tolerance, last_deviation = min(needed, tolerance / 2), deviation
        return estimate(samples, deviation, self.stretch, complex(found.sum()), circuit)

    def risks(self, circuit: Circuit, certificate: Certificate) -> Risks:
        assert isinstance(certificate, Estimate)
        tolerance, (low, high) = held_out_tolerance(certificate.risk), certificate.risk_interval
        engine = LayerwiseEngine(self.source(range(self.count), math.inf), circuit, 4 * tolerance)
        flips = [
            flip_chances(engine.echo(end, circuit.blocks), start) for start, end in engine.pairs
        ]
        spread = max(high - certificate.risk, certificate.risk - low)
        return Risks(certificate.risk, spread, np.mean(flips, axis=0))
