"""Decide whether a job is done on its own graph, and give it the target and the judge for that."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import STRANG, Formula, Scheme
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.lattice_starts import rotations
from tncompile.circuits.network import System, as_network
from tncompile.circuits.routing import COLOURS, COMMUTING, Routing
from tncompile.circuits.slicing import one_slice
from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.chain import Chain
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.risks.on_lattice import SIDE, LatticeJudge, lattice_tolerance
from tncompile.targets.forecast import HOPELESS, Forecast
from tncompile.targets.lattice_target import COPIES, LatticeTarget
from tncompile.targets.states import MAX_VECTOR_QUBITS
from tncompile.tensors.machine import NOMINAL_RATE, Budget
from tncompile.tensors.pepo import TOO_ENTANGLED, from_blocks
from tncompile.workflows.estimates import Estimates, estimates_for
from tncompile.workflows.job import Candidate, Job

# From so many edges across a cut of the line, or sites along an edge, the graph serves better.
WIDE = 4
MAX_DEGREE = 6
FEW_SITES = 12  # up to which dense vectors are as quick
PROBE_SITES, PROBE_ENTRIES = 12, 2**18  # the latter on a site
PROBE_TURN, MAX_PROBE_STEPS = 2.0, 40  # a site's summed angles in a step, with its field's twice
REFERENCE_GATES = 3  # of the formula that stands in for a target, over the probe's
FOLDED_SITES = 400  # in all the grids that stand for a large one
WHOLE_SECONDS, SLICE_SECONDS = 0.4, 0.15  # nominal, for each site of a target
MAX_SLICES = 100
GATE_WORK, ENTRY_WORK = 2e6, 8  # multiply-adds: for a gate, and for each entry and bond value


def as_lattice(system: System, options: Options, budget: Budget) -> Lattice | None:
    """The system on its own graph, if that is asked for or is the better way."""
    if isinstance(system, Lattice):
        return system
    narrow = system.sites <= FEW_SITES or isinstance(system, Chain)
    if options.engine == "line" or (narrow and not options.engine):
        return None
    network = as_network(system)
    drive, obstacle = network.drive, None
    joined = drive.spans[drive.weights > 1]
    if options.state or options.worst_case or "product" in (options.train, options.certify):
        obstacle = "takes no --state, --worst-case or product states"
    elif not isinstance(network.unitary, Circuit | None):
        obstacle = "needs a Hamiltonian or a circuit"
    elif drive.weights.max(initial=0) > 2 or not network.couples(joined).all():
        obstacle = "needs terms on one or two qubits, with an edge of the coupling for each"
    if obstacle and options.engine:
        raise InputError(f"the lattice engine {obstacle}")
    degree = np.bincount(np.ravel(network.edges).astype(int)).max(initial=0)
    width = max([network.cut, *(second - first + 1 for first, second in network.edges)])
    if obstacle or not (options.engine or (width >= WIDE and degree <= MAX_DEGREE)):
        return None
    fresh = Lattice(network.sites, drive, network.edges, network.unitary, network.frame)
    lattice: Lattice = network.memo.setdefault("lattice", fresh)
    if has_vectors(lattice, options) and not _is_quick(lattice, 1, options, budget):
        return None
    return lattice


def has_vectors(system: System, options: Options) -> bool:
    """Whether dense vectors can take over, where the lattice engine does not reach."""
    return not options.engine and system.sites <= MAX_VECTOR_QUBITS


def _reference(estimates: Estimates, angle: float, unlike: Scheme | None) -> Formula:
    found, limit = None, math.inf
    for ladder in (it for it in estimates.ladders if it.scheme != unlike):
        most = ladder.steps_within(limit)
        if steps := estimates.steps_for(ladder, angle**2 / estimates.slack, 1, most):
            found, limit = ladder.formula(steps), ladder.depth(steps) - 1
    if found is None:
        raise TooLargeError("the evolution is too long to follow on a lattice; shorten the time")
    return found


def lattice_target(lattice: Lattice, options: Options, budget: Budget) -> LatticeTarget:
    if "target" not in lattice.memo:

        @cache
        def reference(angle: float, unlike: Scheme | None) -> Formula:
            estimates = estimates_for(lattice, options.gate, options.conserve is not None, budget)
            return _reference(estimates, angle, unlike)

        lattice.memo["target"] = LatticeTarget(lattice, budget, reference)
    target: LatticeTarget = lattice.memo["target"]
    return target


def lattice_forecast(lattice: Lattice, error: float) -> Forecast:
    """Build the network for the hardest patch, which gives up as soon as a site is too large."""
    if ("forecast", error) not in lattice.memo:
        lattice.memo["forecast", error] = _forecast(lattice, error)
    expected: Forecast = lattice.memo["forecast", error]
    return expected


def _probe(patch: Lattice) -> Circuit:
    """A formula that entangles as the evolution does, and is quick to make."""
    if isinstance(patch.unitary, Circuit):
        return patch.unitary
    turns = np.bincount(patch.drive.spans.ravel(), np.repeat(patch.drive.sizes, 2), patch.sites)
    steps = min(math.ceil(turns.max() / PROBE_TURN) + 1, MAX_PROBE_STEPS)
    return Routing(COMMUTING if rotations(patch) == 1 else COLOURS).circuit(patch, STRANG, steps)


def _forecast(lattice: Lattice, error: float) -> Forecast:
    patch = lattice.hardest_window(PROBE_SITES)
    sites = (
        lattice.sites if lattice.folded(SIDE, SIDE) is None else min(lattice.sites, FOLDED_SITES)
    )
    tolerance = lattice_tolerance(error) * math.sqrt(patch.sites / lattice.sites)
    circuit = _probe(patch)
    try:
        pepo = from_blocks(patch.sites, circuit.pairs, circuit.blocks, tolerance, PROBE_ENTRIES)
    except TooLargeError:
        return HOPELESS
    entries, bond = max(it.size for it in pepo.tensors), pepo.bond_dimension
    gates = len(circuit.blocks) * sites / patch.sites * (1 if lattice.unitary else REFERENCE_GATES)
    work = gates * (GATE_WORK + ENTRY_WORK * entries * bond)
    return Forecast(bond, 16 * COPIES * entries * sites, work / NOMINAL_RATE)


def slice_of_lattice(lattice: Lattice, count: int, options: Options) -> Forecast:
    """For the slice in the middle, at its share of the error."""
    part = one_slice(lattice, count // 2, count) if count > 1 else lattice
    assert isinstance(part, Lattice)
    return lattice_forecast(part, (options.error or DEFAULT_ERROR) / count**2)


def _is_quick(lattice: Lattice, count: int, options: Options, budget: Budget) -> bool:
    expected = slice_of_lattice(lattice, count, options)
    allowed = (WHOLE_SECONDS if count == 1 else SLICE_SECONDS) * max(lattice.sites, 100)
    return expected.memory <= budget.memory and expected.seconds <= allowed


def lattice_slices(lattice: Lattice, most: int, options: Options, budget: Budget) -> int:
    """The fewest slices of the time, up to `most`, whose networks are quick to build."""
    low, high, most = 0, 1, min(most, MAX_SLICES)
    while not _is_quick(lattice, high, options, budget):
        if high >= most:
            return 1
        low, high = high, min(3 * high, most)
    while high - low > 1 + low // 5:
        middle = (low + high) // 2
        low, high = (low, middle) if _is_quick(lattice, middle, options, budget) else (middle, high)
    return high


def on_lattice(job: Job, lattice: Lattice, error: float) -> None:
    """Move the job to the lattice, or refuse it."""
    if lattice_forecast(lattice, error).memory > job.budget.memory:
        raise TooLargeError(TOO_ENTANGLED)
    job.training = lattice_target(lattice, job.options, job.budget)
    job.judge = LatticeJudge(job.training)


def confirmed(job: Job, candidate: Candidate) -> Candidate:
    """With its error checked by the second method, if it is on a lattice."""
    if not isinstance(job.judge, LatticeJudge):
        return candidate
    job.tell("checking by Pauli propagation", candidate.depth, candidate.certificate.measured)
    certificate = job.judge.confirm(candidate.circuit, candidate.certificate)
    return replace(candidate, certificate=certificate)
