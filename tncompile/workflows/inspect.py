"""Say what was read, and what compiling it would take."""

from dataclasses import dataclass

from tncompile.errors import InputError
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.hamiltonians.ordering import arrange
from tncompile.options import DEFAULT_ERROR, real, whole
from tncompile.targets.forecast import forecast, too_large
from tncompile.targets.target import certifying_tolerance
from tncompile.tensors.machine import own_machine


@dataclass(frozen=True)
class Inspection:
    """A target at a glance. The last three figures are estimates, and need a time.

    `fits` is None for a supported target with no time. `obstacle` says why it is False.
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


def inspect(
    target: object,
    time: float | None = None,
    *,
    error: float | None = None,
    qubits: int | None = None,
) -> Inspection:
    """Read a target and forecast the job. Raises `InputError` only if it cannot be read."""
    time = None if time is None else real("time", time)
    error = DEFAULT_ERROR if error is None else real("error", error, above=0, below=1)
    hamiltonian = load_hamiltonian(
        target, None if qubits is None else whole("qubits", qubits, least=1)
    )
    counts = hamiltonian.qubits, len(hamiltonian.terms), max(map(len, hamiltonian.terms), default=0)
    largest = max((abs(value) for value in hamiltonian.terms.values()), default=1.0)
    try:
        evolution = arrange(hamiltonian, 1 / largest if time is None else time)
    except InputError as refusal:
        return Inspection(*counts, fits=False, obstacle=str(refusal))
    known = *counts, evolution.layout, not evolution.chain.changes_number().any()
    if time is None:
        return Inspection(*known)
    with own_machine() as budget:
        expected = forecast(evolution.chain, certifying_tolerance(error), budget)
    fits = expected.memory <= budget.memory
    obstacle = None if fits else too_large(expected, budget)
    return Inspection(
        *known, fits, obstacle, expected.bond_dimension, expected.memory, expected.seconds
    )
