"""Users' Hamiltonians with their time: constant, piece by piece, or with coefficient functions."""

import cmath
import numbers
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.coupling import device_edges
from tncompile.hamiltonians.drive import Drive
from tncompile.hamiltonians.lattices import Graph
from tncompile.hamiltonians.load import is_model, load_hamiltonian
from tncompile.hamiltonians.models import has_size
from tncompile.hamiltonians.pauli_sum import PauliSum, label, relabelled
from tncompile.hamiltonians.pulses import Pulses
from tncompile.options import Options, evolution_time, real
from tncompile.tensors.matrices import Array

MAX_ANGLE = 1e6  # past this, rounding in a term's angle reaches the errors that are certified
MAX_PIECES = 1000
MAX_TERMS, MAX_TERMS_TIMES_QUBITS = 20_000, 3e7  # of a Hamiltonian that is no chain
CHAIN_TERMS = 12  # the most that a chain has for each qubit


class Schedule(NamedTuple):
    """e^{i·phase} times the evolution under `drive`, whose sites are the user's qubits."""

    qubits: int
    drive: Drive
    phase: float


def _is_pair(item: object) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2


def is_schedule(target: object) -> bool:
    """Whether this is a list of Hamiltonians, and not one of labels with their coefficients."""
    return isinstance(target, list | tuple) and not all(
        _is_pair(item)
        and isinstance(item[0], str)
        and re.fullmatch("[IXYZ]+", item[0].upper())
        and not callable(item[1])
        for item in target
    )


def _pulses(functions: Sequence[Callable[[float], Any]], time: float) -> Pulses:
    def value(index: int, moment: float) -> float:
        found = np.asarray(functions[index](moment))
        if found.ndim or found.dtype.kind not in "biufc" or found.imag or not cmath.isfinite(found):
            raise InputError(
                f"the coefficient of part {index} is {found} at the time {moment:g}, "
                "and not a finite real number"
            )
        return float(found.real)

    return Pulses(lambda s: np.array([value(k, s * time) for k in range(len(functions))]))


def needs_time(target: Any) -> bool:
    """Whether the target has no durations of its own."""
    return not is_schedule(target) or not any(_is_pair(it) and not callable(it[1]) for it in target)


def parts_of(target: Any) -> list[tuple[Any, Any]]:
    """Each Hamiltonian as it was given, with its duration, its function or None."""
    if not is_schedule(target):
        return [(target, None)]
    if len(target) > MAX_PIECES:
        raise TooLargeError(f"{len(target)} parts is past the limit of {MAX_PIECES}")
    return [it if _is_pair(it) else (it, None) for it in target]


def _read(parts: Sequence[object], options: Options) -> list[PauliSum]:
    sizeless = any(is_model(it) and not has_size(str(it)) for it in parts)
    edges = device_edges(options.coupling) if sizeless else None
    read = [
        load_hamiltonian(
            it,
            None if options.placement else options.qubits,
            qubit_order=options.qubit_order,
            key=options.key,
            device=Graph.of(edges) if edges else None,
        )
        for it in parts
    ]
    if not (placement := options.placement):
        return read
    if (qubits := max(it.qubits for it in read)) != len(placement):
        raise InputError(
            f"the placement has {len(placement)} qubits, but the Hamiltonian has {qubits}"
        )
    return [relabelled(it, placement, options.qubits) for it in read]


def load_parts(
    target: Any, options: Options, untimed: bool = False
) -> tuple[list[PauliSum], Array, Pulses | None]:
    """The Hamiltonians, the time that multiplies each, and their coefficient functions.

    With `untimed`, a missing time is taken to be one in which no term turns far.
    """
    pairs = parts_of(target)
    if timeless := needs_time(target):
        fine = len(pairs) == 1 or any(second for _, second in pairs)
    else:
        fine = all(isinstance(second, numbers.Number) for _, second in pairs)
    if not fine:
        raise InputError(
            "a time-dependent Hamiltonian is a list of (H, duration), or a list of "
            "(H, function of the time) in which constant parts stand alone"
        )
    if not timeless and options.time is not None:
        raise InputError("a list of (H, duration) takes no time: it runs for its durations")
    read = _read([it for it, _ in pairs], options)
    if not timeless:
        return (
            read,
            np.array([real(f"the duration of part {k}", it[1]) for k, it in enumerate(pairs)]),
            None,
        )
    if untimed and options.time is None:
        time = 1 / max((abs(value) for it in read for value in it.terms.values()), default=1.0)
    else:
        time = evolution_time(options.time)
    functions = [second or (lambda _: 1.0) for _, second in pairs]
    pulsed = any(second for _, second in pairs)
    return read, np.full(len(read), time), _pulses(functions, time) if pulsed else None


def check_terms(terms: int, qubits: int) -> None:
    if terms > min(MAX_TERMS, MAX_TERMS_TIMES_QUBITS / qubits):
        raise TooLargeError(
            f"{terms:,} terms on {qubits} qubits is past the limit for a Hamiltonian that is no "
            f"chain: {MAX_TERMS:,} terms, and {MAX_TERMS_TIMES_QUBITS:.0e} terms times qubits"
        )


def timed(hamiltonians: Sequence[PauliSum], times: Array, pulses: Pulses | None = None) -> Schedule:
    """Each Hamiltonian multiplied by its time."""
    for hamiltonian in hamiltonians:
        if len(hamiltonian.terms) > CHAIN_TERMS * hamiltonian.qubits:
            check_terms(len(hamiltonian.terms), hamiltonian.qubits)
    parts = [
        {string: coefficient * time for string, coefficient in hamiltonian.terms.items()}
        for hamiltonian, time in zip(hamiltonians, times.tolist(), strict=True)
    ]
    for part, size in zip(parts, pulses.sizes if pulses else np.ones(len(parts)), strict=True):
        for string, angle in part.items():
            if abs(angle) * size > (MAX_ANGLE if string else 1e300):
                raise TooLargeError(
                    f"the term {label(string)} turns by {abs(angle) * size:.3g} radians in this "
                    f"time, past the limit of {MAX_ANGLE:.0e}; check the units of the time and "
                    "the coefficients"
                )
    offsets = np.array([part.get((), 0.0) for part in parts])
    phase = offsets @ pulses.integrals(np.arange(2))[0] if pulses else offsets.sum()
    return Schedule(max(it.qubits for it in hamiltonians), Drive.of(parts, pulses), -float(phase))
