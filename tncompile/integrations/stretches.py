"""A circuit cut into stretches of fixed gates, between whatever has no known unitary."""

import copy
from collections.abc import Iterator, Mapping

from qiskit.circuit import CircuitInstruction, Instruction, Operation, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate
from qiskit.converters import circuit_to_dag
from qiskit.dagcircuit import DAGCircuit, DAGOpNode
from qiskit.dagcircuit.collect_blocks import BlockCollector


def _leaves(operation: Operation) -> Iterator[str | None]:
    """The names of the gates that it is made of, with None for whatever has no one unitary.

    An evolution has none yet, since it may be synthesised in many ways.
    """
    # A controlled gate's own `is_parameterized` is always false.
    packed = CircuitInstruction(operation)
    if (
        not isinstance(operation, Instruction)
        or isinstance(operation, PauliEvolutionGate)
        or operation.num_clbits
        or packed.is_parameterized()
    ):
        yield None
    elif isinstance(operation, UnitaryGate) or packed.is_standard_gate():
        yield operation.name
    elif operation.definition is None:
        yield None
    else:
        for instruction in operation.definition.data:
            yield from _leaves(instruction.operation)


class Stretches:
    """`circuits` holds the longest connected stretches, each on its own qubits alone."""

    def __init__(self, dag: DAGCircuit) -> None:
        self._frame = frame = copy.deepcopy(dag)  # with one node in the place of each stretch
        self.circuits: dict[DAGOpNode, QuantumCircuit] = {}
        blocks = BlockCollector(frame).collect_all_matching_blocks(
            lambda node: bool(node.qargs) and all(_leaves(node.op)), min_block_size=1
        )
        self.gate_names = {
            name for it in blocks for node in it for name in _leaves(node.op) if name
        }
        for block in blocks:
            used = {qubit for node in block for qubit in node.qargs}
            qubits = sorted(used, key=lambda qubit: frame.find_bit(qubit).index)
            places = {qubit: place for place, qubit in enumerate(qubits)}
            circuit = QuantumCircuit(len(qubits))
            for node in block:
                circuit.append(node.op, [places[it] for it in node.qargs])
            blank = Instruction("stretch", len(qubits), 0, [])
            self.circuits[frame.replace_block_with_op(block, blank, places, False)] = circuit

    def joined(self, circuits: Mapping[DAGOpNode, QuantumCircuit]) -> DAGCircuit:
        """The whole, with these circuits for its stretches."""
        dag = self._frame.copy_empty_like()
        for node in self._frame.topological_op_nodes():
            if node in circuits:
                dag.compose(circuit_to_dag(circuits[node]), list(node.qargs))
            else:
                dag.apply_operation_back(node.op, node.qargs, node.cargs)
        return dag
