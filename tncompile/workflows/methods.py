"""Choose between the operator and product states, for training and for the certificate."""

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.chain import Chain
from tncompile.risks.held_out import HeldOutJudge, held_out_count, held_out_tolerance
from tncompile.targets.ensembles import ERROR_OVER_RISK
from tncompile.targets.forecast import Forecast, forecast
from tncompile.targets.state_evolution import ProductPairs, forecast_states
from tncompile.targets.state_target import StateTarget
from tncompile.targets.target import certifying_tolerance
from tncompile.tensors.machine import Budget
from tncompile.workflows.job import Job

FIRST_SAMPLES, MAX_SAMPLES = 8, 256  # where the user gives no number
SAMPLE_LIMIT = 100_000
TRAINING, HELD_OUT = 1, 2  # keys that keep the two sequences of states apart


def _for_states(chain: Chain, count: int, error: float, budget: Budget) -> Forecast:
    return forecast_states(chain, count, held_out_tolerance(error), budget)


def default_method(chain: Chain, error: float, budget: Budget) -> tuple[str, Forecast]:
    """The operator if its MPO fits, and else product states, with what that would take."""
    on_operator = forecast(chain, certifying_tolerance(error), budget)
    if on_operator.memory <= budget.memory:
        return "operator", on_operator
    return "product", _for_states(chain, held_out_count(chain.sites) + FIRST_SAMPLES, error, budget)


def choose_methods(job: Job, error: float, fitting: bool = True) -> None:
    """Move a job from the operator to states where it asks or needs to, or refuse it."""
    options, chain, budget = job.options, job.chain, job.budget
    if options.tied and chain.sites > 4 and not chain.shortened(4 + chain.sites % 2):
        raise InputError("--tied needs a uniform chain, or one that repeats every two qubits")
    if (options.samples or 0) > SAMPLE_LIMIT:
        raise TooLargeError(f"{options.samples} samples is past the limit of {SAMPLE_LIMIT}")
    asked = options.train if fitting else "product", options.certify
    default = "product"
    if asked != ("product", "product"):
        expected = forecast(chain, certifying_tolerance(error), budget)
        if expected.memory <= budget.memory:
            default = "operator"
        elif "operator" in asked:
            raise TooLargeError(expected.refusal(budget))
    training = fitting and (options.train or default) == "product"
    count = (options.samples or FIRST_SAMPLES) * training
    held_out = held_out_count(chain.sites) * ((options.certify or default) == "product")
    if not count + held_out:
        return
    expected = _for_states(chain, count + held_out, error, budget)
    if expected.memory > budget.memory:
        raise TooLargeError(expected.refusal(budget))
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
