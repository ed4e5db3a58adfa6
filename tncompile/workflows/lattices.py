"""Decide whether a job is done on its own graph, and give it the target and the judge for that."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import Formula, Scheme
from tncompile.circuits.lattice import Lattice
from tncompile.circuits.network import System, as_network
from tncompile.circuits.slicing import one_slice
from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.chain import Chain
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.risks.on_lattice import LatticeJudge, lattice_tolerance
from tncompile.targets.forecast import HOPELESS, Forecast
from tncompile.targets.lattice_target import COPIES, LatticeTarget, circuit_pepo
from tncompile.targets.states import MAX_VECTOR_QUBITS
from tncompile.tensors.machine import NOMINAL_RATE, Budget
from tncompile.workflows.estimates import Estimates, estimates_for
from tncompile.workflows.job import Candidate, Job

WIDE_CUT = 4  # edges across a cut of the line, from which the graph itself is the better network
MAX_DEGREE = 6
FEW_SITES = 12  # up to which dense vectors are as quick
PROBE_SITES = 20
WHOLE_SECONDS, SLICE_SECONDS = 0.4, 0.15  # nominal, for each site of a target
MAX_SLICES = 100
TOO_FAR = (
    "the target is too entangled for a tensor network on its lattice; shorten the time or the "
    "circuit, or allow a larger error"
)
GATE_WORK, ENTRY_WORK = 2e6, 30  # multiply-adds: for a gate, and for each entry and bond value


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
    if obstacle or not (options.engine or (network.cut >= WIDE_CUT and degree <= MAX_DEGREE)):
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


def lattice_forecast(lattice: Lattice, error: float, options: Options, budget: Budget) -> Forecast:
    """Build the network for the hardest patch, which gives up as soon as a site is too large."""
    if ("forecast", error) not in lattice.memo:
        lattice.memo["forecast", error] = _forecast(lattice, error, options, budget)
    expected: Forecast = lattice.memo["forecast", error]
    return expected


def _forecast(lattice: Lattice, error: float, options: Options, budget: Budget) -> Forecast:
    patch = lattice.hardest_window(PROBE_SITES)
    sites = lattice.sites if lattice.folded(8, 8) is None else min(lattice.sites, 400)
    share = Budget(memory=budget.memory * patch.sites / sites)
    tolerance = lattice_tolerance(error) * math.sqrt(patch.sites / lattice.sites)
    try:
        circuit = lattice_target(lattice, options, budget).on(patch).circuit(tolerance)
        pepo = circuit_pepo(circuit, tolerance, share)
    except TooLargeError:
        return HOPELESS
    entries, bond = max(it.size for it in pepo.tensors), pepo.bond_dimension
    work = len(circuit.blocks) * sites / patch.sites * (GATE_WORK + ENTRY_WORK * entries * bond / 4)
    return Forecast(bond, 16 * COPIES * entries * sites, work / NOMINAL_RATE)


def slice_of_lattice(lattice: Lattice, count: int, options: Options, budget: Budget) -> Forecast:
    """For the slice in the middle, at its share of the error."""
    part = one_slice(lattice, count // 2, count) if count > 1 else lattice
    assert isinstance(part, Lattice)
    return lattice_forecast(part, (options.error or DEFAULT_ERROR) / count**2, options, budget)


def _is_quick(lattice: Lattice, count: int, options: Options, budget: Budget) -> bool:
    expected = slice_of_lattice(lattice, count, options, budget)
    allowed = (WHOLE_SECONDS if count == 1 else SLICE_SECONDS) * max(lattice.sites, 100)
    return expected.memory <= budget.memory and expected.seconds <= allowed


def lattice_slices(lattice: Lattice, most: int, options: Options, budget: Budget) -> int:
    """The fewest slices of the time, up to `most`, whose networks are quick to build."""
    count = 1
    while count <= min(most, MAX_SLICES):
        if _is_quick(lattice, count, options, budget):
            return count
        count += 1 + count // 3
    return 1


def on_lattice(job: Job, lattice: Lattice, error: float) -> None:
    """Move the job to the lattice, or refuse it."""
    if lattice_forecast(lattice, error, job.options, job.budget).memory > job.budget.memory:
        raise TooLargeError(TOO_FAR)
    job.training = lattice_target(lattice, job.options, job.budget)
    job.judge = LatticeJudge(job.training)


def confirmed(job: Job, candidate: Candidate) -> Candidate:
    """With its error checked by the second method, if it is on a lattice."""
    if not isinstance(job.judge, LatticeJudge):
        return candidate
    job.tell("checking by Pauli propagation", candidate.depth, candidate.certificate.measured)
    certificate = job.judge.confirm(candidate.circuit, candidate.certificate)
    return replace(candidate, certificate=certificate)
