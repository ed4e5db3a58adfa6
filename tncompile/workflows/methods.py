"""Choose between the operator, product states and dense vectors, for fits and for certificates."""

import math
from collections.abc import Callable
from dataclasses import replace

from tncompile.circuits.network import Network, System
from tncompile.circuits.routing import FRAMES, MAX_WHOLE_FRAME, WINDOWS, routing_kinds
from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.chain import Chain
from tncompile.risks.held_out import HeldOutJudge, held_out_count, held_out_tolerance
from tncompile.risks.on_operator import LOOSENESS, OperatorJudge
from tncompile.risks.on_vectors import VectorJudge, vector_count
from tncompile.targets.ensembles import ERROR_OVER_RISK
from tncompile.targets.forecast import Forecast, forecast
from tncompile.targets.start_target import StartTarget, forecast_start
from tncompile.targets.state_evolution import ProductPairs, forecast_states
from tncompile.targets.state_target import StateTarget
from tncompile.targets.states import MAX_VECTOR_QUBITS
from tncompile.targets.target import certifying_tolerance
from tncompile.targets.vector_target import VectorTarget, evolution_cost
from tncompile.tensors.machine import NOMINAL_RATE, Budget
from tncompile.tensors.mps import Mps
from tncompile.workflows.job import Job
from tncompile.workflows.lattices import as_lattice, has_vectors, on_lattice

FIRST_SAMPLES, MAX_SAMPLES = 8, 256  # where the user gives no number
SAMPLE_LIMIT = 100_000
TRAINING, HELD_OUT = 1, 2  # keys that keep the two sequences of states apart
EXACT_SECONDS = 200  # nominal: a network whose exact certificate would take longer gets a bound
DEEP_CERTIFICATES = 20  # their time over the target's, where each circuit needs an MPO too
EXACT_STATE_BOND = 100  # past it, an evolved start state gives a bound
QUICK_SECONDS = 10  # nominal: an MPO that is built in this time is kept, where vectors would do
# The search for the longest time that fits: its forecasts, and the log of the room at time zero.
USUAL_PROBES, MOST_PROBES, EMPTY_EXCESS = 3, 8, 8


def _for_states(chain: Chain, count: int, error: float, budget: Budget) -> Forecast:
    return forecast_states(chain, count, held_out_tolerance(error), budget)


def _network_method(network: Network, error: float, budget: Budget) -> tuple[str, Forecast]:
    kinds = routing_kinds(network, conserving=False) if network.unitary is None else []
    if network.sites > MAX_VECTOR_QUBITS:
        expected = forecast(network, certifying_tolerance(error), budget)
        seconds = expected.seconds * (DEEP_CERTIFICATES if WINDOWS in kinds else 1)
        if expected.memory <= budget.memory and seconds <= EXACT_SECONDS:
            return "operator", expected
        return "coarse operator", furthest_reach(network, error, budget)
    # The circuits of one Clifford network have no small MPO.
    if network.sites > MAX_WHOLE_FRAME and FRAMES not in kinds:
        expected = forecast(network, certifying_tolerance(error), budget)
        if expected.seconds <= QUICK_SECONDS and expected.memory <= budget.memory:
            return "operator", expected
    work, size, _ = evolution_cost(network, vector_count(network.sites))
    return "vectors", Forecast(None, size, work / NOMINAL_RATE)


def default_method(system: System, error: float, budget: Budget) -> tuple[str, Forecast]:
    """What to fit on, with what that would take. On a chain, it is the operator if its MPO fits."""
    if isinstance(system, Network):
        return _network_method(system, error, budget)
    on_operator = forecast(system, certifying_tolerance(error), budget)
    if on_operator.memory <= budget.memory:
        return "operator", on_operator
    return "product", furthest_reach(system, error, budget)


def furthest_reach(system: System, error: float, budget: Budget) -> Forecast:
    """What the default method would take at the longest times."""
    if isinstance(system, Network):
        if system.sites > MAX_VECTOR_QUBITS:
            return forecast(system, LOOSENESS * certifying_tolerance(error), budget)
        return _network_method(system, error, budget)[1]
    return _for_states(system, held_out_count(system.sites) + FIRST_SAMPLES, error, budget)


def _longest_share(system: System, excess: Callable[[System], float]) -> float:
    """About the greatest share of the time that fits, or zero.

    `excess` is the log of the memory needed over that allowed, which is near linear in the time.
    """
    angles = (
        system.drive.sizes * (system.drive.weights > 1)
        if isinstance(system, Network)
        else system.couplings
    )
    # Bonds are large once a coupling has turned by a radian.
    share = min(1 / abs(angles).max(initial=1e-9), 0.5)
    low, high = (0.0, -float(EMPTY_EXCESS)), (1.0, math.inf)
    for probe in range(MOST_PROBES):
        found = share, excess(system.scaled(share))
        low, high = (found, high) if found[1] <= 0 else (low, found)
        if low[0] and (probe >= USUAL_PROBES or low[1] > -0.5 or high[0] < 1.15 * low[0]):
            break
        if high[1] == math.inf:
            share = min(low[0] * min(1 - low[1] / 6, 3), (low[0] + high[0]) / 2) or share / 8
        else:
            share = low[0] + (high[0] - low[0]) * min(
                max(low[1] / (low[1] - high[1]) - 0.1, 0.1), 0.9
            )
    return low[0]


def refusal(
    system: System,
    time: float | None,
    expected: Forecast,
    budget: Budget,
    predict: Callable[[System], Forecast],
) -> str:
    """Why the job does not fit, with the longest time that would."""
    if isinstance(system, Network) and system.unitary is not None:
        return expected.refusal(budget, "compile it in parts")
    share = _longest_share(system, lambda it: math.log(predict(it).memory / (0.8 * budget.memory)))
    if not share:
        return "the target is too entangled at any time: too many terms cross one cut of its qubits"
    longest = share * (time or 1)
    digits = 10.0 ** (math.floor(math.log10(abs(longest))) - 1)
    shown = f"{math.trunc(longest / digits) * digits:g}" + ("" if time else " times that given")
    return expected.refusal(budget, f"shorten it to the longest time that fits, about {shown}")


def _require_room(job: Job, predict: Callable[[System], Forecast], expected: Forecast) -> None:
    if expected.memory > job.budget.memory:
        raise TooLargeError(refusal(job.system, job.options.time, expected, job.budget, predict))


def _choose_for_network(job: Job, network: Network, error: float) -> None:
    options, budget = job.options, job.budget
    if "product" in (options.train, options.certify):
        raise InputError(
            "training or certifying on product states needs a Hamiltonian that is a chain"
        )
    method, expected = default_method(network, error, budget)
    _require_room(job, lambda it: furthest_reach(it, error, budget), expected)
    if method == "coarse operator" and isinstance(job.judge, OperatorJudge):
        job.judge = replace(job.judge, looseness=LOOSENESS, floor=options.error or 0)
    if method == "vectors":
        job.training = VectorTarget(network, budget, [options.seed, TRAINING])
        job.judge = VectorJudge(network, budget, options.seed)


def loosen_if_dear(job: Job, error: float) -> None:
    """Settle for a bound, if an error this small would take too long to measure exactly."""
    if type(job.judge) is OperatorJudge and job.system.sites > MAX_VECTOR_QUBITS:
        expected = forecast(job.system, certifying_tolerance(max(error, 1e-12)), job.budget)
        if expected.seconds > EXACT_SECONDS or expected.memory > job.budget.memory:
            job.judge = replace(job.judge, looseness=LOOSENESS)


def state_forecast(system: System, start: Mps, error: float, budget: Budget) -> Forecast:
    return forecast_start(system, start, LOOSENESS * certifying_tolerance(error), budget)


def _choose_for_state(job: Job, target: StartTarget, error: float) -> None:
    def predict(system: System) -> Forecast:
        return state_forecast(system, target.start, error, job.budget)

    # In a series, the longest time was let through already, and the last state shows the bond.
    if target.earlier and target.earlier[0].deviation < math.inf:
        bond: float = target.earlier[0].fine(math.inf).bond_dimension
    else:
        _require_room(job, predict, expected := predict(target.system))
        bond = expected.bond_dimension or 0
    if bond > EXACT_STATE_BOND and target.system.sites > MAX_VECTOR_QUBITS:
        assert isinstance(job.judge, OperatorJudge)
        job.judge = replace(job.judge, looseness=LOOSENESS, floor=job.options.error or 0)


def choose_methods(job: Job, error: float, fitting: bool = True) -> None:
    """Move a job from the operator to states where it asks or needs to, or refuse it."""
    options, chain, budget = job.options, job.system, job.budget
    if (fitting or not has_vectors(chain, options)) and (
        lattice := as_lattice(chain, options, budget)
    ):
        return on_lattice(job, lattice, error)
    if isinstance(job.training, StartTarget):
        return _choose_for_state(job, job.training, error)
    if isinstance(chain, Network):
        return _choose_for_network(job, chain, error)
    if options.tied and chain.sites > 4 and not chain.shortened(4 + chain.sites % 2, 2):
        raise InputError("--tied needs a uniform chain, or one that repeats every two qubits")
    if (options.samples or 0) > SAMPLE_LIMIT:
        raise TooLargeError(f"{options.samples} samples is past the limit of {SAMPLE_LIMIT}")
    asked = options.train if fitting else "product", options.certify
    default = "product"
    if asked != ("product", "product"):
        expected = forecast(chain, tolerance := certifying_tolerance(error), budget)
        if "operator" in asked:
            _require_room(job, lambda it: forecast(it, tolerance, budget), expected)
        default = "operator" if expected.memory <= budget.memory else "product"
    training = fitting and (options.train or default) == "product"
    count = (options.samples or FIRST_SAMPLES) * training
    held_out = held_out_count(chain.sites) * ((options.certify or default) == "product")
    if not count + held_out:
        return None

    def predict(system: System) -> Forecast:
        assert isinstance(system, Chain)
        return _for_states(system, count + held_out, error, budget)

    _require_room(job, predict, expected := predict(chain))
    if held_out:
        states = ProductPairs(chain, budget, [options.seed, HELD_OUT])
        job.judge = HeldOutJudge(states, held_out, ERROR_OVER_RISK["product"], budget)
    if training:
        room = int((count + held_out) * budget.memory / expected.memory - held_out) // 2
        most = options.samples or min(MAX_SAMPLES, room)
        states = ProductPairs(chain, budget, [options.seed, TRAINING])
        job.training = StateTarget(
            chain, budget, states, count, most, options.cost == "local", options.tied
        )
    return None
