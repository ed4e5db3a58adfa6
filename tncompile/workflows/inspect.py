"""Say what was read, and what compiling it would take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tncompile.circuits.blocks import block_shapes
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import EVEN_FIRST, LIE
from tncompile.circuits.network import Network, System
from tncompile.errors import TooLargeError
from tncompile.geometry.coverage import Coverage
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.embedding import placed
from tncompile.hamiltonians.ordering import Edge
from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.hamiltonians.schedule import load_parts, needs_time, timed
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.targets.forecast import Forecast
from tncompile.tensors.machine import own_machine
from tncompile.tensors.pepo import TOO_ENTANGLED
from tncompile.workflows.fitting.rehearsal import MAX_DEPTH
from tncompile.workflows.lattices import as_lattice, slice_of_lattice
from tncompile.workflows.methods import default_method, furthest_reach, refusal, state_forecast
from tncompile.workflows.problem import Problem, from_schedule, is_hamiltonian, read_problem
from tncompile.workflows.slicing.long_times import planned_slices, slice_forecast
from tncompile.workflows.start import read_start, state_name

ALIKE_SITES = 18  # a longer brickwork needs no fewer states than its first stretch does


@dataclass(frozen=True)
class Inspection:
    """A target at a glance. The bond, memory and seconds are estimates, and need a time.

    `fits` is None for a Hamiltonian with no time. `obstacle` says why it is False.
    `train` is what `compile` would fit on. `least_states` needs a depth, and a chain.
    A circuit has no terms, but `blocks`: runs of gates on one pair of qubits.
    """

    qubits: int
    terms: int | None = None
    max_weight: int | None = None
    blocks: int | None = None
    measurements: int | None = None
    geometry: str | None = None
    layout: tuple[int, ...] | None = None
    coupling: tuple[Edge, ...] | None = None
    placement: list[int] | None = None
    conserves_number: bool | None = None
    fits: bool | None = None
    obstacle: str | None = None
    bond_dimension: float | None = None
    memory_bytes: float | None = None
    target_seconds: float | None = None
    train: str | None = None
    slices: int | None = None
    least_states: int | None = None


def _least_states(chain: Chain, options: Options, depth: int) -> int:
    """A lower bound on the product states that determine a circuit of this depth."""
    if depth > MAX_DEPTH:
        raise TooLargeError(f"the depth {depth} is past the limit of {MAX_DEPTH} for a fit")
    random, chain = np.random.default_rng(0), chain.window(0, ALIKE_SITES + chain.sites % 2)
    shapes = block_shapes(depth, options.gate, conserving=False)
    ansatze = (shape.from_formula(chain, EVEN_FIRST, LIE.stages(2)) for shape in shapes)
    return min(Coverage(it, random).least_states() for it in ansatze)


def _read(target: object, options: Options) -> tuple[Inspection, Problem | None]:
    """What the target holds, and its problem unless that is past a limit."""
    if not is_hamiltonian(target):
        problem = read_problem(target, options)
        found, system = Inspection(len(problem.layout)), problem.system
        if isinstance(system, Network) and isinstance(system.unitary, Circuit) and problem.readout:
            counts = len(system.unitary.blocks), len(problem.readout.measurements)
            found = replace(found, blocks=counts[0], measurements=counts[1])
        return found, problem
    hamiltonians, times, pulses = load_parts(target, options, untimed=True)
    strings = set[PauliString]().union(*(it.terms for it in hamiltonians))
    found = Inspection(
        max(it.qubits for it in hamiltonians), len(strings), max(map(len, strings), default=0)
    )
    try:
        schedule = timed(hamiltonians, times, pulses)
        problem = from_schedule(schedule, options)
    except TooLargeError as obstacle:
        return replace(found, fits=False, obstacle=str(obstacle)), None
    return replace(found, conserves_number=schedule.drive.breaks_number() is None), problem


def inspect(
    target: object,
    time: float | None = None,
    *,
    state: object = None,
    error: float | None = None,
    depth: int | None = None,
    gate: str | None = None,
    engine: str | None = None,
    qubits: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    coupling: object = None,
    placement: Iterable[int] | str | None = None,
) -> Inspection:
    """Read a target and forecast the job. Raises `InputError` only on bad input."""
    options = Options.checked(
        time=time, error=error, depth=depth, gate=gate, qubits=qubits, qubit_order=qubit_order,
        key=key, coupling=coupling, state=state_name(state), engine=engine, placement=placement,
    )  # fmt: skip
    with own_machine() as budget:
        options = placed(target, options)
        found, problem = _read(target, options)
        found = replace(found, placement=options.placement)
        if problem is None:
            return found
        system, layout = problem.system, problem.layout
        edges = (
            system.edges
            if isinstance(system, Network)
            else [(k, k + 1) for k in np.flatnonzero(system.coupled)]
        )
        coupling = tuple((layout[first], layout[second]) for first, second in edges)
        found = replace(found, geometry=problem.geometry, layout=layout, coupling=coupling)
        if options.depth is not None and isinstance(system, Chain):
            found = replace(found, least_states=_least_states(system, options, options.depth))
        if time is None and found.terms is not None and needs_time(target):
            return found

        goal, start = options.error or DEFAULT_ERROR, None
        if state is not None:
            start = read_start(state, layout, budget, options.placement).state

        def predict(system: System) -> Forecast:
            if start:
                return state_forecast(system, start, goal, budget)
            return furthest_reach(system, goal, budget)

        try:
            count = planned_slices(system, options, budget)
        except TooLargeError as obstacle:
            return replace(found, fits=False, obstacle=str(obstacle))
        if lattice := as_lattice(system, options, budget):
            expected = slice_of_lattice(lattice, count, options)
            if expected.memory > budget.memory:
                return replace(found, fits=False, obstacle=TOO_ENTANGLED)
            train = "lattice"
        elif count > 1:
            train, expected = "slices", slice_forecast(system, count, budget)
        elif start:
            train, expected = "state", predict(system)
        else:
            train, expected = default_method(system, goal, budget)
        fits = expected.memory <= budget.memory
        return replace(
            found,
            fits=fits,
            obstacle=None if fits else refusal(system, options.time, expected, budget, predict),
            bond_dimension=expected.bond_dimension,
            memory_bytes=expected.memory,
            target_seconds=expected.seconds,
            train=train,
            slices=count,
        )
