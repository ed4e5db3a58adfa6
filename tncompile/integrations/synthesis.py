"""The high-level-synthesis plugin `PauliEvolution.tncompile`."""

from collections.abc import Callable, Sequence
from typing import Any

from qiskit.circuit import Operation, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparseObservable
from qiskit.transpiler import CouplingMap, Target
from qiskit.transpiler.passes import RemoveBarriers
from qiskit.transpiler.passes.synthesis.plugin import HighLevelSynthesisPlugin

import tncompile
from tncompile.errors import InputError
from tncompile.integrations.calls import checked, compiled, transpiler_errors
from tncompile.integrations.hardware import edges_among, native_gate
from tncompile.integrations.protection import protected

OPTIONS = (
    "error", "depth", "gate", "ansatz", "conserve", "gate_error", "train", "samples", "cost",
    "tied", "certify", "engine", "worst_case", "coupling", "device", "max_seconds", "seed",
    "progress", "callback",
)  # fmt: skip
# Qiskit adds these to every plugin's options.
FROM_QISKIT = (
    "input_qubits", "hls_data", "qubit_tracker", "num_clean_ancillas", "num_dirty_ancillas",
    "optimization_metric", "optimization_level",
)  # fmt: skip


def _hamiltonian(gate: PauliEvolutionGate) -> SparseObservable:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    return sum(map(SparseObservable, parts), SparseObservable.zero(gate.num_qubits))


def _time(gate: PauliEvolutionGate) -> float:
    if gate.is_parameterized():
        raise InputError(
            f"the time {gate.time} is unbound, and a fit holds for one time only; "
            "call assign_parameters before transpiling"
        )
    return float(gate.time)


def _will_be_modified(options: dict[str, Any]) -> bool:
    """Whether this is the base of an `AnnotatedOperation`. Qiskit cannot control a barrier."""
    return "hls_data" in options and "annotated" in options["hls_data"].device_insts


class EvolutionSynthesis(HighLevelSynthesisPlugin):  # type: ignore[misc]
    """Compiles a `PauliEvolutionGate`, global phase included. docs/qiskit.md lists the options.

    A gate that cannot be compiled as asked raises `TranspilerError`. To decline it would make
    Qiskit take a single Trotter step, of any error, without a word.
    """

    def __init__(self) -> None:
        self._circuits: dict[str, QuantumCircuit] = {}

    def run(
        self,
        high_level_object: Operation,
        coupling_map: CouplingMap | None = None,
        target: Target | None = None,
        qubits: Sequence[int] | None = None,
        progress: Callable[[tncompile.Progress], None] | None = None,
        callback: Callable[[tncompile.Result], None] | None = None,
        **options: Any,
    ) -> QuantumCircuit | None:
        if not isinstance(gate := high_level_object, PauliEvolutionGate):
            return None
        given = {name: value for name, value in options.items() if name not in FROM_QISKIT}
        given["gate"] = given.get("gate") or native_gate(target)
        device = target.build_coupling_map() if target is not None else coupling_map
        with transpiler_errors():
            hamiltonian, time = _hamiltonian(gate), _time(gate)
            # Before layout there are no qubits yet, and the router will fit the circuit on.
            if device is not None and qubits is not None:
                given["coupling"] = _coupling(hamiltonian, device, qubits)
            job = repr(
                (gate.num_qubits, hamiltonian.to_sparse_list(), time, checked(given, OPTIONS))
            )
            if job not in self._circuits:
                result = compiled(hamiltonian, time=time, progress=progress, **given)
                if callback is not None:
                    callback(result)
                _require_met(result)
                self._circuits[job] = protected(result)
        circuit = self._circuits[job]
        return RemoveBarriers()(circuit) if _will_be_modified(options) else circuit.copy()


def _coupling(hamiltonian: SparseObservable, device: CouplingMap, qubits: Sequence[int]) -> object:
    edges = edges_among(device, qubits)
    if not edges and any(len(term.indices) > 1 for term in hamiltonian):
        raise InputError(f"no edge of the device joins the qubits {list(qubits)}; route them first")
    return edges or None


def _require_met(result: tncompile.Result) -> None:
    from tncompile.workflows.results.summary import shortfall

    if not result.met:
        raise InputError(shortfall(result))
