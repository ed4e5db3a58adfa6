"""Operators of Qiskit, OpenFermion, PennyLane, Cirq and quimb.

An object is known by the names of its classes, so that only its own library is ever imported, and
whoever has the object has imported that already.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from importlib import import_module
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from tncompile.errors import InputError
from tncompile.hamiltonians.fermions import jordan_wigner
from tncompile.hamiltonians.pauli_sum import LETTERS, PauliSum, Term, check_terms, collect, label
from tncompile.tensors.matrices import PAULIS


def class_names(target: object) -> list[str]:
    """The object's classes, each as "library.Class"."""
    return [f"{kind.__module__.split('.')[0]}.{kind.__name__}" for kind in type(target).__mro__]


def from_object(target: object, qubits: int | None) -> PauliSum | None:
    """The Hamiltonian of a library's operator, or None if this is no such object."""
    names = class_names(target)
    if "quimb.SpinHam1D" in names:
        if qubits is None:
            raise InputError("a quimb SpinHam1D has no length; give qubits")
        target = target.build_local_ham(qubits)  # type: ignore[attr-defined]
        names = class_names(target)
    return next((READERS[name](target) for name in names if name in READERS), None)


def _value(coefficient: Any, term: Callable[[], object]) -> complex:
    try:
        return complex(coefficient)
    except TypeError, RuntimeError:
        raise InputError(f"the term {term()} has the unbound coefficient {coefficient}") from None


def _term(coefficient: Any, factors: Iterable[tuple[int, str]]) -> Term:
    string = tuple(factors)
    return Term(_value(coefficient, lambda: label(string)), string)


def _numbering(sites: Collection[Any], sorts: bool) -> dict[Any, int]:
    """Whole numbers stay as they are. Other sites are numbered in order, if they have one."""
    if all(isinstance(site, Integral) and int(site) >= 0 for site in sites):
        return {site: int(site) for site in sites}
    if not sorts or any(isinstance(site, Integral) for site in sites):
        raise InputError(f"number the qubits from 0; they are {list(sites)!r:.80}")
    return {site: index for index, site in enumerate(sorted(sites))}


def _size(numbering: dict[Any, int]) -> int:
    return max(numbering.values(), default=0) + 1


def _qiskit(operator: Any) -> PauliSum:
    kind = import_module("qiskit.quantum_info").SparsePauliOp
    if "qiskit.SparseObservable" in class_names(operator):
        operator = operator.as_paulis()
    elif not isinstance(operator, kind):
        operator = kind(operator)
    check_terms(len(operator))
    terms = (
        _term(coefficient, zip(map(int, qubits), letters, strict=True))
        for letters, qubits, coefficient in operator.to_sparse_list()
    )
    return collect(terms, max(operator.num_qubits, 1))


def _openfermion_qubits(operator: Any) -> PauliSum:
    check_terms(len(operator.terms))
    return collect(_term(value, string) for string, value in operator.terms.items())


def _openfermion_fermions(operator: Any) -> PauliSum:
    modes = getattr(operator, "n_qubits", 1)
    if "openfermion.FermionOperator" not in class_names(operator):
        operator = import_module("openfermion").get_fermion_operator(operator)
    products = ((_value(value, term.__repr__), term) for term, value in operator.terms.items())
    return collect(jordan_wigner(products), modes)


def _pennylane(operator: Any) -> PauliSum:
    if (sentence := operator.pauli_rep) is None:
        raise InputError(f"this {type(operator).__name__} is not a sum of Pauli words")
    qubit = _numbering(list(operator.wires), sorts=False)
    terms = (
        _term(value, ((qubit[wire], letter) for wire, letter in word.items()))
        for word, value in sentence.items()
    )
    return collect(terms, _size(qubit))


def _cirq(operator: Any) -> PauliSum:
    cirq = import_module("cirq")
    strings = [operator] if isinstance(operator, cirq.PauliString) else operator
    on_line = all(isinstance(qubit, cirq.LineQubit) for qubit in operator.qubits)
    site = {qubit: qubit.x if on_line else qubit for qubit in operator.qubits}
    number = _numbering(site.values(), sorts=True)
    return collect(
        _term(term.coefficient, ((number[site[qubit]], str(gate)) for qubit, gate in term.items()))
        for term in strings
    )


def _two_site_terms(matrix: Any, qubits: list[int]) -> Iterator[Term]:
    if np.shape(matrix) != (4, 4):
        raise InputError(f"the term on sites {qubits} is not an operator on two qubits")
    tensor = np.asarray(matrix).reshape(2, 2, 2, 2)
    values = np.einsum("aki,blj,ijkl->ab", PAULIS, PAULIS, tensor) / 4
    values[abs(values) < 1e-15 * abs(values).max()] = 0
    for letters, value in zip(product(LETTERS, repeat=2), values.flat, strict=True):
        yield _term(value, zip(qubits, letters, strict=True))


def _quimb_local(hamiltonian: Any) -> PauliSum:
    qubit = _numbering(hamiltonian.sites, sorts=True)
    return collect(
        term
        for sites, matrix in hamiltonian.terms.items()
        for term in _two_site_terms(matrix, [qubit[site] for site in sites])
    )


def _quimb_builder(builder: Any) -> PauliSum:
    # A second builder does the decomposing, so that the user's own is left as it was.
    paulis = type(builder)(hilbert_space=builder.hilbert_space, pauli_decompose=True, atol=1e-300)
    for value, factors in builder.terms:
        paulis.add_term(value, *factors)
    sites = [builder.reg_to_site(place) for place in range(builder.nsites)]
    numbered = all(isinstance(site, Integral) for site in sites)
    qubit = _numbering(sites, sorts=False) if numbered else {s: k for k, s in enumerate(sites)}
    terms = (
        _term(value, ((qubit[site], letter.upper()) for letter, site in factors))
        for value, factors in paulis.terms
    )
    return collect(terms, _size(qubit))


READERS: dict[str, Callable[[Any], PauliSum]] = {
    "qiskit.SparsePauliOp": _qiskit,
    "qiskit.SparseObservable": _qiskit,
    "qiskit.Pauli": _qiskit,
    "openfermion.QubitOperator": _openfermion_qubits,
    "openfermion.IsingOperator": _openfermion_qubits,
    "openfermion.FermionOperator": _openfermion_fermions,
    "openfermion.MajoranaOperator": _openfermion_fermions,
    "openfermion.PolynomialTensor": _openfermion_fermions,
    "openfermion.DiagonalCoulombHamiltonian": _openfermion_fermions,
    "pennylane.Operator": _pennylane,
    "pennylane.PauliSentence": _pennylane,
    "pennylane.PauliWord": _pennylane,
    "cirq.PauliSum": _cirq,
    "cirq.PauliString": _cirq,
    "quimb.LocalHamGen": _quimb_local,
    "quimb.SparseOperatorBuilder": _quimb_builder,
}
