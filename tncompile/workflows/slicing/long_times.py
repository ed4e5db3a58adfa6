"""Decide whether a job's time is cut into slices, into how many, and what judges the whole."""

import math
from dataclasses import replace
from functools import cache

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import Network, System
from tncompile.circuits.slicing import is_divisible, is_steady, one_slice
from tncompile.errors import TooLargeError
from tncompile.hamiltonians.chain import Chain
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.risks.on_operator import LOOSENESS, OperatorJudge
from tncompile.risks.on_slices import SliceJudge
from tncompile.targets.evolution import MAX_DENSE
from tncompile.targets.forecast import Forecast, forecast
from tncompile.targets.states import MAX_VECTOR_QUBITS
from tncompile.targets.target import certifying_tolerance
from tncompile.tensors.machine import Budget
from tncompile.workflows.job import Job
from tncompile.workflows.lattices import as_lattice, lattice_slices
from tncompile.workflows.methods import choose_methods

# A chain's bond, at the tolerance for the default error on 50 sites, measures its time. Past the
# first, the fits that it takes are deep and dear. Slices up to the second are quick.
LONG_BOND, SLICE_BOND = 90, 36
LONG_SECONDS, SLICE_SECONDS, JUDGE_SECONDS = 12.0, 0.3, 0.6  # nominal, for each site of a target
LEAST_ANGLE = 0.04  # of a slice's strongest coupling: a bound from shorter ones is useless
LEAST_LAYERS = 12  # of a slice of a circuit
FEW_SITES_ANGLE = 2.0  # a slice's summed couplings on a bond, where bonds cannot tell
FIRST_ANGLE = 4.0  # the same, where the search for their number begins
USUAL_SITES = 50
COMFORTABLE = {"su4": 10, "rzz": 17, "cz": 22}  # the depth of a slice that is quick to fit
DEEP_LIMIT = 3.5  # so many times that depth is never fitted in one piece
MAX_BLOCKS, LEAST_BLOCKS_PER_SITE = 1_000_000, 2  # the latter in a slice


def check_blocks(blocks: float) -> None:
    if blocks > MAX_BLOCKS:
        raise TooLargeError(
            f"the circuit would be past the limit of {MAX_BLOCKS:,} blocks; shorten the time, "
            "and repeat the circuit on the device"
        )


def _angle(system: System) -> float:
    """By how much the couplings turn, on the bond where that is most."""
    if isinstance(system, Chain):
        return float(abs(system.couplings).sum(axis=(1, 2)).max())
    sizes = system.drive.sizes * (system.drive.weights > 1)
    return max(float(sizes.sum()) / max(len(system.edges), 1), float(sizes.max(initial=0)))


def slice_forecast(system: System, count: int, budget: Budget) -> Forecast:
    """For the slice in the middle, at the default error on each 50 sites."""
    tolerance = certifying_tolerance(DEFAULT_ERROR) * math.sqrt(system.sites / USUAL_SITES)
    part = one_slice(system, count // 2, count) if count > 1 else system
    return forecast(part, tolerance * (LOOSENESS if isinstance(system, Network) else 1), budget)


def _excess(system: System, count: int, budget: Budget, bond: float, seconds: float) -> float:
    """By what factor a slice is past the limits. For the bond, that is in its logarithm."""
    expected = slice_forecast(system, count, budget)
    if isinstance(system, Chain):
        excess = math.log(max(expected.bond_dimension or 1, 1)) / math.log(bond)
    else:
        excess = (expected.seconds / (seconds * max(system.sites, USUAL_SITES))) ** (1 / 16)
    return max(excess, (4 * expected.memory / budget.memory) ** (1 / 16))


def _few_sites(system: System) -> int:
    """Up to so many, a target of any time is affordable."""
    return MAX_DENSE if isinstance(system, Chain) else MAX_VECTOR_QUBITS


def _most_slices(system: System, options: Options) -> int:
    if options.state or options.worst_case or not is_divisible(system):
        return 1
    if isinstance(system, Network) and isinstance(system.unitary, Circuit):
        return system.unitary.layers // LEAST_LAYERS
    return int(_angle(system) / LEAST_ANGLE)


def slice_count(system: System, options: Options, budget: Budget) -> int:
    """The fewest slices that are quick to fit, at least two; or one, if there are none such."""
    most, angle = _most_slices(system, options), _angle(system)
    if most < 2:
        return 1
    if system.sites <= _few_sites(system):
        count = max(2, math.ceil(angle / FEW_SITES_ANGLE))
    else:
        excess = cache(lambda count: _excess(system, count, budget, SLICE_BOND, SLICE_SECONDS))
        count = max(2, int(angle / FIRST_ANGLE))
        while count > 2 and excess(count) <= 1:
            count = max(count // 2, 2)
        while count <= most and excess(count) > 1:
            check_blocks(count * system.sites * LEAST_BLOCKS_PER_SITE)
            count = max(count + 1, int(count * min(excess(count) ** 1.5, 2.5)))
    if options.depth is not None and not options.error:
        count = max(count, min(math.ceil((options.depth - 1) / COMFORTABLE[options.gate]), most))
    if (
        not is_steady(system)
        and isinstance(system, Network)
        and not system.drive.pulses
        and system.unitary is None
    ):
        parts = len(system.drive.parts)  # slices then end where the parts do
        count = next(
            it for it in range(count, count + parts + 1) if it % parts == 0 or parts % it == 0
        )
    if count > most:
        return 1
    check_blocks(count * system.sites * LEAST_BLOCKS_PER_SITE)
    return count


def planned_slices(system: System, options: Options, budget: Budget) -> int:
    """One, unless the time is too long to be fitted whole."""
    if lattice := as_lattice(system, options, budget):
        count = lattice_slices(lattice, _most_slices(lattice, options), options, budget)
        check_blocks(count * system.sites * LEAST_BLOCKS_PER_SITE)
        return count
    if _most_slices(system, options) < 2 or system.sites <= _few_sites(system):
        return 1
    if (
        not (options.error or options.gate_error)
        and math.inf > options.limit > DEEP_LIMIT * COMFORTABLE[options.gate]
    ):
        return slice_count(system, options, budget)
    if isinstance(system, Chain) and _angle(system) < 1 and budget.memory > 2**28:
        return 1
    if _excess(system, 1, budget, LONG_BOND, LONG_SECONDS) <= 1:
        return 1
    return slice_count(system, options, budget)


def choose_slices(job: Job) -> int:
    """The number of slices. With more than one, the job gets a judge that it can afford."""
    system, options, budget = job.system, job.options, job.budget
    if (count := planned_slices(system, options, budget)) == 1:
        return 1
    error = options.error or DEFAULT_ERROR / 100
    if as_lattice(system, options, budget):
        job.judge = SliceJudge()
    elif options.certify:
        choose_methods(job, error, fitting=False)
    else:
        allowed = JUDGE_SECONDS * max(system.sites, USUAL_SITES)
        expected = forecast(system, LOOSENESS * certifying_tolerance(error), budget)
        if expected.memory > budget.memory / 2 or expected.seconds > allowed:
            job.judge = SliceJudge()
        elif expected.seconds > allowed / 10 and isinstance(job.judge, OperatorJudge):
            job.judge = replace(job.judge, looseness=LOOSENESS, floor=options.error or 0)
    return count
