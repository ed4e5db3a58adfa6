"""Users' states, as vectors or as matrix product states."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.pauli_sum import check_size
from tncompile.tensors.matrices import Array, reverse_bits
from tncompile.tensors.mpo import Mpo, compress, from_dense, overlap
from tncompile.tensors.mps import Mps

MAX_VECTOR_QUBITS = 20
NORM_TOLERANCE = 1e-3  # admits amplitudes typed to three or four digits
ROUNDING = 1e-7  # that of single precision, which would otherwise fill every bond


def check_vector_size(qubits: int, subject: str) -> None:
    if qubits > MAX_VECTOR_QUBITS:
        raise TooLargeError(
            f"{subject} needs vectors, and {qubits} qubits is past their limit of "
            f"{MAX_VECTOR_QUBITS}"
        )


@dataclass(frozen=True, eq=False)
class States:
    """States of the same qubits. `ensemble` names what they were drawn from, if that is known."""

    members: tuple[Mps, ...]
    ensemble: str | None = None

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, part: slice) -> States:
        if not isinstance(part, slice):
            raise TypeError("States take slices; for one state, use vectors() or tensors()")
        return States(self.members[part], self.ensemble)

    def __repr__(self) -> str:
        return f"States({len(self)} of {self.qubits} qubits, ensemble={self.ensemble!r})"

    @property
    def qubits(self) -> int:
        return self.members[0].sites

    @property
    def bond_dimension(self) -> int:
        return max(member.bond_dimension for member in self.members)

    @cached_property
    def dense(self) -> Array:
        """A row for each state, with qubit 0 the most significant."""
        check_vector_size(self.qubits, "this")
        return np.array([member.to_dense().ravel() for member in self.members])

    def vectors(self) -> Array:
        """A row for each state, with qubit 0 the least significant, as in Qiskit."""
        return reverse_bits(self.dense)

    def tensors(self) -> list[list[Array]]:
        """For each state and qubit, a tensor with the legs (left bond, qubit, right bond)."""
        return [[tensor[:, :, 0] for tensor in member.tensors] for member in self.members]


def _numbers(given: Any, name: str) -> Array:
    try:
        array = np.asarray(given, complex)
    except TypeError, ValueError:
        raise InputError(f"{name} is neither a vector nor a list of tensors") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} has an entry that is not finite")
    return array


def _check_norm(norm: float, name: str) -> None:
    if not abs(norm - 1) <= NORM_TOLERANCE:
        raise InputError(f"{name} is not normalised: its norm is {norm:.6g}")


def _from_vector(vector: Array, name: str) -> Mps:
    qubits = len(vector).bit_length() - 1
    if qubits < 1 or len(vector) != 2**qubits:
        raise InputError(f"{name} has {len(vector)} amplitudes, which is not 2, 4, 8, …")
    check_vector_size(qubits, name)
    _check_norm(float(np.linalg.norm(vector)), name)
    return Mpo(from_dense(reverse_bits(vector)[:, None], ROUNDING).tensors)


def _site_tensors(given: Any, name: str) -> Iterator[Array]:
    bond = 1
    for site, part in enumerate(given):
        tensor = _numbers(part, name)
        # The bonds beyond both ends may be left out.
        if tensor.ndim == 2 and site in (0, len(given) - 1):
            tensor = tensor[..., None] if site else tensor[None]
        last = site == len(given) - 1
        if tensor.ndim != 3 or tensor.shape[:2] != (bond, 2) or (last and tensor.shape[2] != 1):
            raise InputError(
                f"{name} has a tensor of shape {np.shape(part)} at qubit {site}, where "
                f"({bond}, 2, {1 if last else 'right bond'}) was expected"
            )
        bond = tensor.shape[2]
        yield tensor[:, :, None]


def _read_state(given: Any, name: str) -> Mps:
    if hasattr(given, "permute_arrays"):  # a quimb MPS
        given = given.copy()
        given.permute_arrays("lpr")
        given = given.arrays
    if not (
        isinstance(given, list | tuple) and given and hasattr(given[0], "shape") and given[0].ndim
    ):
        given = _numbers(given, name)
        if given.ndim == 1 or given.shape[1:] == (1,):
            return _from_vector(given.ravel(), name)
        if given.ndim != 4:
            raise InputError(f"{name} is neither a vector nor a list of tensors")
    check_size(len(given), f"{name}: ")
    state = Mpo(tuple(_site_tensors(given, name)))
    _check_norm(abs(overlap(state, state)) ** 0.5, name)
    if state.bond_dimension == 1:
        return Mpo(tuple(it / np.linalg.norm(it) for it in state.tensors))
    return Mpo(compress(state, ROUNDING).tensors)


def read_states(given: Any, name: str = "state {}") -> States:
    """From a sequence of vectors or of MPS. `name` says how a message calls each one."""
    if isinstance(given, States):
        states = given
    else:
        try:
            listed = list(given)
        except TypeError:
            raise InputError(f"expected a list of states, not a {type(given).__name__}") from None
        states = States(tuple(_read_state(it, name.format(k)) for k, it in enumerate(listed)))
    if not states.members:
        raise InputError("the list of states is empty")
    for index, member in enumerate(states.members):
        if member.sites != states.qubits:
            raise InputError(
                f"{name.format(index)} has {member.sites} qubits, but {name.format(0)} has "
                f"{states.qubits}"
            )
    return states
