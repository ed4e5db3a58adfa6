"""The one start state that a circuit is asked to hold for."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.circuits.network import as_network
from tncompile.errors import InputError, TooLargeError
from tncompile.export.qasm_reader import load_circuit
from tncompile.hamiltonians.load import describe, is_circuit
from tncompile.risks.on_state import StateJudge
from tncompile.targets.start_target import StartTarget, evolved, forecast_start
from tncompile.targets.states import read_states
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import SWAP
from tncompile.tensors.mpo import Mpo, compress
from tncompile.tensors.mps import Mps, product_state
from tncompile.workflows.job import Job

TOLERANCE = 1e-8  # of a start state that a circuit makes
BITS = re.compile(r"\|?([01][01\s,_]*)[>⟩]?")


@dataclass(frozen=True)
class Start:
    """A state on sites and, if one was given, the circuit that makes it, up to `phase`."""

    state: Mps
    preparation: Circuit | None = None
    phase: float = 0.0


def state_name(given: object) -> str | None:
    """The state as a report names it."""
    if isinstance(given, str) and not given.strip():
        raise InputError("the state is empty; give a string of bits, neel, or a QASM file")
    return None if given is None else describe(given)


def on_start(job: Job, start: Start, prepared: Mps) -> Job:
    """The job of taking the state `prepared` to what the target makes of the start."""
    target = StartTarget(job.system, job.budget, start.state, prepared)
    return replace(job, training=target, judge=StateJudge(target, prepared=prepared))


def zeros(sites: int) -> Mps:
    return product_state(np.tile([1, 0], (sites, 1)))


def made_by(circuit: Circuit, state: Mps, budget: Budget) -> Mps:
    """The circuit's action on a state, with next to no truncation."""
    network = as_network(circuit)
    if forecast_start(network, state, TOLERANCE, budget).memory > budget.memory:
        raise TooLargeError("the start state is too entangled to fit in memory")
    return compress(evolved(network, state, TOLERANCE, budget), TOLERANCE / 10)


def _check_qubits(found: int, wanted: int) -> None:
    if found != wanted:
        raise InputError(f"the start state has {found} qubits, but the target has {wanted}")


def _reordered(state: Mps, site_of: list[int], budget: Budget) -> Mps:
    """The state with its tensor k moved to `site_of[k]`, by an odd-even sort."""
    order, swaps, parity = list(site_of), [], 0
    while order != sorted(order):
        for bond in range(parity := 1 - parity, len(order) - 1, 2):
            if order[bond] > order[bond + 1]:
                order[bond], order[bond + 1] = order[bond + 1], order[bond]
                swaps.append(((bond, bond + 1), SWAP + 0j))
    return made_by(fuse(state.sites, swaps), state, budget) if swaps else state


def read_start(given: Any, layout: tuple[int, ...], budget: Budget) -> Start:
    """From a bit string, `neel`, a circuit, a vector or an MPS, all in the user's qubit order."""
    site_of, idle = np.argsort(layout).tolist(), zeros(len(layout) == 1).tensors
    text = given.strip().lower() if isinstance(given, str) else ""
    if text in ("neel", "néel"):
        text = ("01" * len(layout))[: len(layout)]
    if match := BITS.fullmatch(text):
        bits = np.array(re.findall("[01]", match[1]), int)
        _check_qubits(len(bits), len(layout))
        return Start(Mpo(product_state(np.eye(2)[bits[list(layout)]]).tensors + idle))
    if isinstance(given, str | os.PathLike) and not os.path.exists(given) and ";" not in text:
        raise InputError(
            f"the state {os.fspath(given)[:200]!r} is no string of bits, nor neel, nor a file"
        )
    if isinstance(given, str | os.PathLike) or is_circuit(given):
        loaded = load_circuit(given)
        _check_qubits(loaded.qubits, len(layout))
        circuit = loaded.on_sites(site_of)
        return Start(made_by(circuit, zeros(circuit.sites), budget), circuit, loaded.phase)
    (state,) = read_states([given], "the start state").members
    _check_qubits(state.sites, len(layout))
    return Start(_reordered(Mpo(state.tensors + idle), site_of, budget))
