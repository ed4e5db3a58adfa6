"""Say what was read, and what compiling it would take."""

from dataclasses import dataclass, replace

import numpy as np

from tncompile.circuits.blocks import block_shapes
from tncompile.circuits.formulas import EVEN_FIRST, LIE
from tncompile.errors import InputError, TooLargeError
from tncompile.geometry.coverage import Coverage
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.hamiltonians.ordering import arrange
from tncompile.options import DEFAULT_ERROR, Options
from tncompile.tensors.machine import own_machine
from tncompile.workflows.methods import default_method
from tncompile.workflows.rehearsal import MAX_DEPTH

ALIKE_SITES = 18  # a longer brickwork needs no fewer states than its first stretch does


@dataclass(frozen=True)
class Inspection:
    """A target at a glance. The bond, memory and seconds are estimates, and need a time.

    `fits` is None for a supported target with no time. `obstacle` says why it is False.
    `train` is what `compile` would fit on. `least_states` needs a depth.
    """

    qubits: int
    terms: int
    max_weight: int
    layout: tuple[int, ...] | None = None
    conserves_number: bool | None = None
    fits: bool | None = None
    obstacle: str | None = None
    bond_dimension: float | None = None
    memory_bytes: float | None = None
    target_seconds: float | None = None
    train: str | None = None
    least_states: int | None = None


def _least_states(chain: Chain, options: Options, depth: int) -> int:
    """A lower bound on the product states that determine a circuit of this depth."""
    if depth > MAX_DEPTH:
        raise TooLargeError(f"the depth {depth} is past the limit of {MAX_DEPTH} for a fit")
    random, chain = np.random.default_rng(0), chain.window(0, ALIKE_SITES + chain.sites % 2)
    shapes = block_shapes(depth, options.gate, conserving=False)
    ansatze = (shape.from_formula(chain, EVEN_FIRST, LIE.stages(2)) for shape in shapes)
    return min(Coverage(it, random).least_states() for it in ansatze)


def inspect(
    target: object,
    time: float | None = None,
    *,
    error: float | None = None,
    depth: int | None = None,
    gate: str | None = None,
    qubits: int | None = None,
) -> Inspection:
    """Read a target and forecast the job. Raises `InputError` only on bad input."""
    options = Options.checked(
        time=0 if time is None else time, error=error, depth=depth, gate=gate, qubits=qubits
    )
    hamiltonian = load_hamiltonian(target, options.qubits)
    found = Inspection(
        hamiltonian.qubits, len(hamiltonian.terms), max(map(len, hamiltonian.terms), default=0)
    )
    largest = max((abs(value) for value in hamiltonian.terms.values()), default=1.0)
    try:
        evolution = arrange(hamiltonian, 1 / largest if time is None else options.time)
    except InputError as refusal:
        return replace(found, fits=False, obstacle=str(refusal))
    chain = evolution.chain
    found = replace(
        found, layout=evolution.layout, conserves_number=not chain.changes_number().any()
    )
    with own_machine() as budget:
        if options.depth is not None:
            found = replace(found, least_states=_least_states(chain, options, options.depth))
        if time is None:
            return found
        train, expected = default_method(chain, options.error or DEFAULT_ERROR, budget)
    fits = expected.memory <= budget.memory
    return replace(
        found,
        fits=fits,
        obstacle=None if fits else expected.refusal(budget),
        bond_dimension=expected.bond_dimension,
        memory_bytes=expected.memory,
        target_seconds=expected.seconds,
        train=train,
    )
