"""Cut a system's time into slices."""

from dataclasses import replace

import numpy as np

from tncompile.checkpoint import digest
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.likeness import likeness
from tncompile.circuits.network import Network, System, as_network
from tncompile.hamiltonians.chain import Chain


def is_divisible(system: System) -> bool:
    return isinstance(system, Chain) or isinstance(system.unitary, Circuit | None)


def is_steady(system: System) -> bool:
    """Whether all slices of one length are the same."""
    return isinstance(system, Chain) or (system.unitary is None and system.drive.is_constant)


def is_symmetric(system: System) -> bool:
    """Whether U is its own transpose, as it is for a real and constant Hamiltonian."""
    strings = as_network(system).drive.strings if is_steady(system) else None
    return strings is not None and all(sum(a == "Y" for _, a in it) % 2 == 0 for it in strings)


def _network_slice(network: Network, index: int, count: int) -> Network:
    if isinstance(circuit := network.unitary, Circuit):
        part = circuit.part(circuit.brick_layers * count // circuit.layers == index)
        drive, frame = likeness(part)
        return replace(network, drive=drive, unitary=part, frame=frame)
    drive = network.drive
    if drive.pulses:
        pulses = drive.pulses.between(index / count, (index + 1) / count)
        return replace(network, drive=replace(drive, pulses=pulses))
    # Each constant part takes an equal stretch of the clock.
    parts = len(drive.parts)
    starts = np.arange(parts) * count
    shares = (
        np.minimum(starts + count, (index + 1) * parts) - np.maximum(starts, index * parts)
    ) / count
    rows = (shares[:, None] * drive.parts)[shares > 0]
    kept = replace(drive, parts=rows).chosen(np.flatnonzero(rows.any(axis=0)))
    return replace(network, drive=kept)


def one_slice(system: System, index: int, count: int) -> System:
    """Number `index` of `count`."""
    if isinstance(system, Chain) or is_steady(system):
        return system.scaled(1 / count)
    return _network_slice(system, index, count)


def slices(system: System, count: int) -> list[System]:
    """In time order. Slices that are the same are one object."""
    if is_steady(system):
        return [one_slice(system, 0, count)] * count
    known: dict[str, System] = {}
    parts = (one_slice(system, index, count) for index in range(count))
    return [known.setdefault(digest(part), part) for part in parts]
