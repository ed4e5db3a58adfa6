"""The one start state that a circuit is asked to hold for."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tncompile.circuits.circuit import Circuit, fuse
from tncompile.circuits.network import as_network
from tncompile.errors import InputError, TooLargeError
from tncompile.export.qasm_reader import load_circuit
from tncompile.hamiltonians.coupling import device_edges
from tncompile.hamiltonians.load import describe, is_circuit
from tncompile.hamiltonians.ordering import Edge
from tncompile.options import Options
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
    """A state on sites and, if one was given, the circuit that makes it, up to `phase`.

    `edges` are those of the user's coupling, of which the target may need only some.
    """

    state: Mps
    preparation: Circuit | None = None
    phase: float = 0.0
    edges: tuple[Edge, ...] = ()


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


def _sites(found: int, layout: Sequence[int], placement: Sequence[int] | None) -> list[int]:
    """The sites of a state's `found` qubits, followed by those of the qubits that it leaves out."""
    site_of: list[int] = np.argsort(layout).tolist()
    if placement and found == len(placement):
        return [site_of[it] for it in dict.fromkeys([*placement, *range(len(layout))])]
    if found != len(layout):
        wanted = len(placement or layout)
        raise InputError(f"the start state has {found} qubits, but the target has {wanted}")
    return site_of


def _reordered(state: Mps, site_of: list[int], budget: Budget) -> Mps:
    """The state with its tensor k moved to `site_of[k]`, by an odd-even sort."""
    order, swaps, parity = list(site_of), [], 0
    while order != sorted(order):
        for bond in range(parity := 1 - parity, len(order) - 1, 2):
            if order[bond] > order[bond + 1]:
                order[bond], order[bond + 1] = order[bond + 1], order[bond]
                swaps.append(((bond, bond + 1), SWAP + 0j))
    return made_by(fuse(state.sites, swaps), state, budget) if swaps else state


def read_start(
    given: Any, layout: tuple[int, ...], budget: Budget, placement: Sequence[int] | None = None
) -> Start:
    """From a bit string, `neel`, a circuit, a vector or an MPS, all in the user's qubit order.

    A state as long as the `placement` moves with the Hamiltonian, and leaves the other qubits zero.
    """
    sites = max(len(layout), 2)
    text = given.strip().lower() if isinstance(given, str) else ""
    if text in ("neel", "néel"):
        text = ("01" * sites)[: len(placement or layout)]
    if match := BITS.fullmatch(text):
        typed, bits = re.findall("[01]", match[1]), np.zeros(sites, int)
        bits[_sites(len(typed), layout, placement)[: len(typed)]] = typed
        return Start(product_state(np.eye(2)[bits]))
    if isinstance(given, str | os.PathLike) and not os.path.exists(given) and ";" not in text:
        raise InputError(
            f"the state {os.fspath(given)[:200]!r} is no string of bits, nor neel, nor a file"
        )
    if isinstance(given, str | os.PathLike) or is_circuit(given):
        loaded = load_circuit(given)
        circuit = loaded.on_sites(_sites(loaded.qubits, layout, placement))
        return Start(made_by(circuit, zeros(circuit.sites), budget), circuit, loaded.phase)
    (state,) = read_states([given], "the start state").members
    site_of, idle = _sites(state.sites, layout, placement), zeros(sites - state.sites).tensors
    return Start(_reordered(Mpo(state.tensors + idle), site_of, budget))


def start_to_prepare(
    given: Any, layout: tuple[int, ...], budget: Budget, options: Options
) -> Start:
    site_of: list[int] = np.argsort(layout).tolist()
    pairs = ((site_of[a], site_of[b]) for a, b in device_edges(options.coupling) or ())
    edges = tuple(sorted((min(it), max(it)) for it in pairs))
    return replace(read_start(given, layout, budget, options.placement), edges=edges)
