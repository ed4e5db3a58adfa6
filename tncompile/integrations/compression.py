"""A transpiler pass that replaces a deep circuit with a shallower one."""

from collections.abc import Callable
from typing import Any

from qiskit import QuantumCircuit, generate_preset_pass_manager
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.transpiler import Target, TransformationPass

import tncompile
from tncompile.angles import as_angle, as_error
from tncompile.errors import TooLargeError
from tncompile.integrations.calls import checked, compiled, transpiler_errors
from tncompile.integrations.hardware import native_gate, own_gate
from tncompile.integrations.protection import angle_at_worst, protected
from tncompile.integrations.stretches import Stretches
from tncompile.options import DEFAULT_ERROR, real


def _depth(circuit: QuantumCircuit) -> int:
    return int(circuit.depth(lambda it: len(it.qubits) > 1 and not it.is_directive()))


class Compress(TransformationPass):  # type: ignore[misc]
    """Refit each stretch of fixed gates, on its own pairs of qubits, if that makes it shallower.

    `error` is for all stretches together. The property set gets a bound on what was spent, as
    `tncompile_error`, and the `Result` of each new stretch, as `tncompile_results`.
    docs/qiskit.md explains the rest.
    """

    def __init__(
        self,
        error: float = DEFAULT_ERROR,
        *,
        target: Target | None = None,
        gate: str | None = None,
        max_seconds: float | None = None,
        device: str = "cpu",
        seed: int = 0,
        progress: Callable[[tncompile.Progress], None] | None = None,
    ) -> None:
        super().__init__()
        self._options: dict[str, Any] = {"max_seconds": max_seconds, "device": device, "seed": seed}
        with transpiler_errors():
            self._error = real("error", error, above=0, below=1)
            options = checked(self._options | {"gate": gate}, (*self._options, "gate"))
        self._gate = gate and options.gate
        self._target, self._progress = target, progress

    def __call__(
        self, circuit: QuantumCircuit, property_set: dict[str, Any] | None = None
    ) -> QuantumCircuit:
        """Unlike Qiskit's own passes, keep the layout of a circuit that is transpiled already."""
        found = {} if property_set is None else property_set
        if circuit.layout is not None:
            circuit.layout.write_into_property_set(found)
        return super().__call__(circuit, found)

    def run(self, dag: DAGCircuit) -> DAGCircuit:
        with transpiler_errors():
            stretches = Stretches(dag)
            gate = self._gate or native_gate(self._target, own_gate(stretches.gate_names))
            kept = dict(stretches.circuits)
            translator = generate_preset_pass_manager(0, basis_gates=["u", gate])
            native = {node: translator.run(circuit) for node, circuit in kept.items()}
            # The shallow ones go first, so that what they do not spend is left for the deep ones.
            deep = sorted(
                (it for it in native if _depth(native[it]) > 1), key=lambda it: _depth(native[it])
            )
            results, spent = [], 0.0
            whole = _depth(dag_to_circuit(stretches.joined(native)))
            for done, node in enumerate(deep):
                share = (as_angle(self._error) - spent) / (len(deep) - done)
                if (result := self._fitted(kept[node], as_error(share), gate)) is None:
                    continue
                circuit = protected(result)
                if _depth(circuit) >= _depth(native[node]):
                    continue
                # Stretches can overlap in time, so a shallower one may still delay the rest.
                depth = _depth(dag_to_circuit(stretches.joined(native | {node: circuit})))
                if depth <= whole:
                    whole, kept[node], native[node] = depth, circuit, circuit
                    spent += angle_at_worst(result, circuit)
                    results.append(result)
        self._record(spent, results)
        return stretches.joined(kept) if results else dag

    def _fitted(self, circuit: QuantumCircuit, error: float, gate: str) -> tncompile.Result | None:
        try:
            result = compiled(
                circuit, error=error, gate=gate, progress=self._progress, **self._options
            )
        except TooLargeError:
            return None
        return result if result.met else None

    def _record(self, spent: float, results: list[tncompile.Result]) -> None:
        """Add to what an earlier `Compress` in the same run has left."""
        found = self.property_set
        total = as_angle(found["tncompile_error"] or 0.0) + spent
        found["tncompile_error"] = as_error(total)
        found["tncompile_results"] = [*(found["tncompile_results"] or ()), *results]
