"""Whatever the user gives as a target, laid on sites with the graph that gates may use."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.likeness import likeness
from tncompile.circuits.network import Network, System
from tncompile.circuits.routing import routing_kinds
from tncompile.circuits.weyl import simplify
from tncompile.errors import InputError
from tncompile.export.program import Readout
from tncompile.export.qasm_reader import load_circuit
from tncompile.hamiltonians.arrangement import Placement, as_chain
from tncompile.hamiltonians.coupling import (
    geometry_name,
    interaction_graph,
    is_sparse,
    read_coupling,
)
from tncompile.hamiltonians.drive import Drive
from tncompile.hamiltonians.load import is_circuit
from tncompile.hamiltonians.ordering import Edge, Supports, is_fermionic, narrow_order, supports
from tncompile.hamiltonians.pauli_sum import label
from tncompile.hamiltonians.schedule import Schedule, check_terms, load_parts, timed
from tncompile.options import Options
from tncompile.targets.given import is_operator, load_operator, nearest_product
from tncompile.tensors.mpo import Mpo


@dataclass(frozen=True)
class Problem(Placement):
    """`geometry` describes the target's own graph. `readout` is that of a circuit."""

    system: System
    geometry: str
    readout: Readout | None = None


def _edges(qubits: int, joined: Supports, coupling: Any, own: bool) -> set[Edge] | None:
    """Where gates may sit, or None for a line. With `own`, the default is the target's graph."""
    if coupling == "line" or (coupling is None and not own):
        return None
    if coupling in ("graph", None):
        return interaction_graph(joined)
    allowed = read_coupling(coupling, qubits)
    return interaction_graph(joined) if allowed.issuperset(joined) else allowed


def _laid(
    qubits: int,
    joined: Supports,
    edges: set[Edge] | None,
    pairs: Iterable[Edge],
    fixed: bool = False,
) -> tuple[tuple[int, ...], list[int], tuple[Edge, ...]]:
    """The layout, each qubit's site, and the edges between sites."""
    strengths = dict.fromkeys([*(edges or ()), *pairs], max(joined.values(), default=1.0))
    layout = tuple(range(qubits)) if fixed else narrow_order(qubits, strengths | dict(joined))
    site_of: list[int] = np.argsort(layout).tolist()
    placed = [sorted(map(site_of.__getitem__, it)) for it in (joined if edges is None else edges)]
    if edges is None:
        placed = [[site, site + 1] for it in placed for site in range(it[0], it[-1])]
    return layout, site_of, tuple(sorted({(first, second) for first, second in placed}))


def from_schedule(schedule: Schedule, options: Options, pairs: Sequence[Edge] = ()) -> Problem:
    qubits, drive, phase = schedule
    if options.conserve and (string := drive.breaks_number()):
        raise InputError(
            f"the Hamiltonian does not conserve number: with the term {label(string)}, it does "
            "not commute with the sum of all Z; drop --conserve, or change that term"
        )
    joined = supports(drive)
    edges = _edges(qubits, joined, options.coupling, is_sparse(qubits, joined))
    if (edges is None or edges == set(joined)) and (found := as_chain(schedule, pairs)):
        return Problem(
            found.layout, phase, found.chain, geometry_name(qubits, joined, found.layout)
        )
    check_terms(len(drive.strings), qubits)
    # Jordan–Wigner strings are what they are only in the order of their modes.
    fermionic = drive.weights.max(initial=0) > 2 and all(map(is_fermionic, drive.strings))
    layout, site_of, placed = _laid(qubits, joined, edges, pairs, fermionic and edges is None)
    network = Network(max(qubits, 2), drive.placed(site_of), placed)
    if options.conserve and not routing_kinds(network, conserving=True):
        raise InputError(
            "--conserve needs terms on one or two qubits or, on a line, hops between fermion modes "
            "with their Jordan-Wigner strings"
        )
    return Problem(layout, phase, network, geometry_name(qubits, joined, layout))


def _from_circuit(target: object, options: Options, pairs: Sequence[Edge]) -> Problem:
    loaded = load_circuit(target)
    qubits = _widened(loaded.qubits, options)
    own, weyl = simplify(loaded.on_sites(range(qubits)))
    joined: Supports = Counter(map(tuple, own.pairs[weyl.gate_counts("su4") > 0].tolist()))
    edges = _edges(qubits, joined, options.coupling, own=True)
    layout, site_of, placed = _laid(qubits, joined, edges, (it for it in pairs if it[1] < qubits))
    circuit: Circuit = simplify(
        loaded.on_sites(site_of) if layout != tuple(range(qubits)) else own
    )[0]
    drive, frame = likeness(circuit)
    network = Network(circuit.sites, drive, placed, circuit, frame)
    return Problem(
        layout, loaded.phase, network, geometry_name(qubits, joined, layout), loaded.readout
    )


def _from_operator(target: object, options: Options) -> Problem:
    qubits, unitary = load_operator(target)
    if _widened(qubits, options) > qubits:
        raise InputError(f"qubits is {options.qubits}, but the operator has {qubits}")
    edges = {(site, site + 1) for site in range(qubits - 1)}
    if options.coupling == "graph":
        raise InputError("an operator has no interaction graph; give a coupling of line, or edges")
    if options.coupling not in (None, "line"):
        edges = read_coupling(options.coupling, qubits)
    sites = unitary.sites if isinstance(unitary, Mpo) else int(math.log2(len(unitary)))
    network = Network(sites, Drive.of([{}], None), tuple(sorted(edges)), unitary)
    return Problem(
        tuple(range(qubits)), 0.0, replace(network, frame=nearest_product(unitary)), "an operator"
    )


def _widened(qubits: int, options: Options) -> int:
    if (options.qubits or qubits) < qubits:
        raise InputError(f"qubits is {options.qubits}, but the target has {qubits}")
    return options.qubits or qubits


def is_hamiltonian(target: object) -> bool:
    return not is_operator(target) and not is_circuit(target)


def read_problem(target: object, options: Options, pairs: Sequence[Edge] = ()) -> Problem:
    """The target, in a layout that also keeps the qubits of `pairs` near each other."""
    if is_hamiltonian(target):
        schedule = timed(*load_parts(target, options))
        return from_schedule(schedule, options, [it for it in pairs if it[1] < schedule.qubits])
    name = "an operator" if is_operator(target) else "a circuit"
    unsuited: dict[str, object] = {
        "--time": options.time,
        "--conserve": options.conserve,
        "--key": options.key,
    }
    unsuited["--placement"] = options.placement
    unsuited[f"--ansatz {options.ansatz}"] = None if options.ansatz == "blocks" else True
    for option in (option for option, value in unsuited.items() if value is not None):
        raise InputError(f"the target is {name}, but {option} is for a Hamiltonian")
    return (
        _from_operator(target, options)
        if is_operator(target)
        else _from_circuit(target, options, pairs)
    )
