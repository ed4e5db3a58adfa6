"""How many parameters and training states an ansatz needs, from the data Fisher metric."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tncompile.circuits.template import Template
from tncompile.errors import InputError
from tncompile.export.template_reader import load_template
from tncompile.geometry.algebra import carried_generators, check_algebra_size, lie_closure
from tncompile.geometry.coverage import Coverage
from tncompile.geometry.tangents import Tangents, rank
from tncompile.options import whole
from tncompile.targets.states import check_vector_size, read_states
from tncompile.tensors.machine import own_machine
from tncompile.tensors.matrices import Array

INDEPENDENT = 1e-6  # a state this far from the span of the others adds to it


@dataclass(frozen=True)
class Capacity:
    """Entry L − 1 of `ranks` is R_L, the metric's rank on the first L states.

    That of `critical_parameters` is M_c(L), how many parameters from the circuit's start reach
    R_L. `critical_states` is L_c, the fewest states that reach the last rank.
    """

    ranks: tuple[int, ...]
    critical_parameters: tuple[int, ...]
    critical_states: int


def read_values(values: Any, count: int, name: str) -> Array:
    array = np.asarray(values)
    if array.shape != (count,) or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise InputError(f"{name} must be {count} finite real numbers, one for each parameter")
    return array.astype(float)


def _prepared(ansatz: Any, states: Any, values: Any, seed: int) -> tuple[Template, Array]:
    template, read = load_template(ansatz), read_states(states)
    if read.qubits != ansatz.num_qubits:
        raise InputError(
            f"the states have {read.qubits} qubits, but the ansatz has {ansatz.num_qubits}"
        )
    check_vector_size(read.qubits, "the data Fisher metric")
    if values is None:
        values = np.random.default_rng(whole("seed", seed)).uniform(
            0, 2 * np.pi, len(template.values)
        )
    vectors = read.dense if read.qubits > 1 else np.kron(read.dense, [1, 0])
    return template.at(read_values(values, len(template.values), "values")), vectors


def _projected_metric(template: Template, vectors: Array) -> Array:
    """Π is a mixed state, and the metric is that of its purification."""
    _, values, basis = np.linalg.svd(vectors, full_matrices=False)
    basis = basis[values > INDEPENDENT]
    return Tangents.of(template).metric(basis.T[None] / np.sqrt(len(basis)))


def data_fisher_metric(ansatz: Any, states: Any, values: Any = None, *, seed: int = 0) -> Array:
    """Q = 4·Re[tr(Π ∂U†∂U) − tr(Π ∂U†U)·tr(Π U†∂U)] for a parameterised Qiskit circuit U.

    Π projects on the span of the states, and has trace one. Without `values` they are random.
    """
    with own_machine():
        return _projected_metric(*_prepared(ansatz, states, values, seed))


def capacity(ansatz: Any, states: Any, *, seed: int = 0) -> Capacity:
    """The ranks of the data Fisher metric at random parameters, as states and gates are added."""
    with own_machine():
        template, vectors = _prepared(ansatz, states, None, seed)
        numbers = {parameter: index for index, parameter in enumerate(ansatz.parameters)}
        angles = (angle for instruction in ansatz.data for angle in instruction.params)
        used = (numbers[it] for angle in angles for it in getattr(angle, "parameters", ()))
        order = list(dict.fromkeys(used))
        ranks, critical = [], []
        for count in range(1, len(vectors) + 1):
            metric = _projected_metric(template, vectors[:count])[np.ix_(order, order)]
            ranks.append(rank(metric))
            critical.append(_reaching(metric, ranks[-1]))
    return Capacity(tuple(ranks), tuple(critical), ranks.index(max(ranks)) + 1)


def _reaching(metric: Array, full: int) -> int:
    return bisect_left(
        range(len(metric)), full, lo=full, key=lambda size: rank(metric[:size, :size])
    )


def least_states(ansatz: Any, *, seed: int = 0) -> int:
    """A lower bound on the random product states that determine a parameterised Qiskit circuit."""
    template = load_template(ansatz)
    if not template.circuit.is_chain:
        check_vector_size(template.sites, "an ansatz that is not a chain")
    with own_machine():
        return Coverage(template, np.random.default_rng(whole("seed", seed))).least_states()


def lie_algebra_dimension(generators: Any) -> int:
    """The dimension of the dynamical Lie algebra, without the identity.

    `generators` is a parameterised Qiskit circuit, or a list of Hermitian `SparsePauliOp`s.
    """
    from qiskit.quantum_info import SparsePauliOp

    with own_machine():
        if not isinstance(generators, Sequence | SparsePauliOp):
            template = load_template(generators)
            check_algebra_size(template.sites)
            return lie_closure(template.sites, carried_generators(template))
        listed = list(generators)
        for index, it in enumerate(listed):
            if not isinstance(it, SparsePauliOp) or it.num_qubits != listed[0].num_qubits:
                raise InputError(f"generator {index} is not a SparsePauliOp on the same qubits")
            check_algebra_size(it.num_qubits)
            if not it.equiv(it.adjoint()):
                raise InputError(f"generator {index} is not Hermitian")
        return lie_closure(listed[0].num_qubits, (it.to_matrix() for it in listed)) if listed else 0
