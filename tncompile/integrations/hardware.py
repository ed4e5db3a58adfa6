"""What a Qiskit target means for `compile`: the gate to fit, and where it may sit."""

from collections.abc import Iterable, Sequence

from qiskit.transpiler import CouplingMap, Target

# Each is RZZ between one-qubit gates, so the transpiler translates them one for one.
ROTATIONS = frozenset({"rzz", "rxx", "ryy", "rzx"})
GATES = "cz", "rzz"


def native_gate(target: Target | None, otherwise: str = "cz") -> str:
    """RZZ where the target has a two-qubit rotation by any angle. CZ stands for CX and ECR too."""
    if target is None or not target.operation_names:
        return otherwise
    rotations = map(target.operation_from_name, ROTATIONS.intersection(target.operation_names))
    return "rzz" if any(it.is_parameterized() for it in rotations) else "cz"


def own_gate(names: Iterable[str]) -> str:
    """The gate in which a circuit is written, for when there is no target."""
    return "rzz" if ROTATIONS.intersection(names) else "cz"


def edges_among(device: CouplingMap, qubits: Sequence[int]) -> list[tuple[int, int]]:
    """The device's edges between these qubits, which are numbered by their place in the list."""
    place = {qubit: index for index, qubit in enumerate(qubits)}
    return [(place[a], place[b]) for a, b in device.get_edges() if a in place and b in place]
