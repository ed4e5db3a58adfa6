"""A Hamiltonian's evolution on an open chain, if its terms form one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tncompile.errors import InputError
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.ordering import path_order, supports
from tncompile.hamiltonians.pauli_sum import PauliSum
from tncompile.hamiltonians.schedule import Schedule, timed


@dataclass(frozen=True)
class Placement:
    """The target is e^{i·phase} times a unitary on sites, where site k is qubit `layout[k]`.

    A single qubit is followed by an idle site, which `layout` does not list.
    """

    layout: tuple[int, ...]
    phase: float


@dataclass(frozen=True)
class Evolution(Placement):
    """One whose unitary is exp(−i·chain)."""

    chain: Chain


def as_chain(schedule: Schedule, pairs: Iterable[tuple[int, ...]] = ()) -> Evolution | None:
    """The evolution on a chain that also makes neighbours of all `pairs`."""
    qubits, drive, phase = schedule
    layout = path_order(qubits, [*supports(drive), *pairs])
    if layout is None or not drive.is_constant:
        return None
    sites, drive = max(qubits, 2), drive.placed(np.argsort(layout).tolist())
    chain = Chain(np.zeros((sites - 1, 3, 3)), np.zeros((sites, 3)))
    for string, angle in zip(drive.strings, drive.parts[0], strict=True):
        index = (string[0][0], *("XYZ".index(letter) for _, letter in string))
        (chain.fields if len(string) == 1 else chain.couplings)[index] = angle
    return Evolution(layout, phase, chain)


def arrange(hamiltonian: PauliSum, time: float) -> Evolution:
    """The same for the jobs that take nothing but chains."""
    if evolution := as_chain(timed([hamiltonian], np.array([time]))):
        return evolution
    raise InputError("this needs a Hamiltonian that is an open chain of nearest neighbours")
