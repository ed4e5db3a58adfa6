"""Dense labels such as XIZ, which do not say which end is qubit 0."""

import math
from collections.abc import Iterable
from dataclasses import replace

from tncompile.errors import InputError
from tncompile.hamiltonians.pauli_sum import PauliString, PauliSum, Term, check_size, collect


class DenseLabels:
    """The labels of one source: they share one length, and one end is qubit 0."""

    def __init__(self, order: str | None, source: str) -> None:
        self._order, self._source = order, source
        self._factors: list[dict[str, tuple[int, str]]] = []  # for each qubit, by letter
        self._first_dense = self._first_numbered = ""

    @property
    def width(self) -> int:
        """The labels' length, or 0 if there were none."""
        return len(self._factors)

    def string(self, label: str, origin: str) -> PauliString:
        """The string of a label in capitals. A lone I is the identity on any register."""
        if label == "I":
            return ()
        if len(label) != len(self._factors):
            if self._factors:
                raise InputError(
                    f"{origin}this label has length {len(label)}, "
                    f"but those before it have length {self.width}"
                )
            check_size(len(label), origin)
            self._factors = [{x: (qubit, x) for x in "XYZ"} for qubit in range(len(label))]
        letters = label[::-1] if self._order == "right" else label
        string: PauliString = tuple(
            filter(None, map(dict.get, self._factors, letters, strict=True))
        )
        if string and not self._first_dense:
            self._first_dense = origin
            self._refuse_mixture()
        return string

    def numbered(self, string: PauliString, origin: str) -> PauliString:
        """Pass on a string whose qubits were numbered. Beside one, a label has lost its numbers."""
        if string and not self._first_numbered:
            self._first_numbered = origin
            self._refuse_mixture()
        return string

    def _refuse_mixture(self) -> None:
        if self._first_dense and self._first_numbered:
            raise InputError(
                f"{self._first_dense}this term has no qubit numbers, but others have them"
            )

    def collect(self, terms: Iterable[Term]) -> PauliSum:
        """Add up the terms, and stop if the order of the labels matters and was not given."""
        hamiltonian = collect(terms)
        if self._first_dense and self._order is None and not self._is_its_mirror(hamiltonian):
            raise InputError(
                f"{self._source}: the labels do not say which end is qubit 0, and the two readings "
                "differ. Give --qubit-order left if XIZ means X on qubit 0, or --qubit-order right "
                "if it means Z on qubit 0, as in Qiskit"
            )
        return replace(hamiltonian, qubits=max(hamiltonian.qubits, self.width))

    def _is_its_mirror(self, hamiltonian: PauliSum) -> bool:
        opposite = self._factors[::-1]
        for string, value in hamiltonian.terms.items():
            mirrored = tuple([opposite[qubit][letter] for qubit, letter in reversed(string)])
            if not math.isclose(value, hamiltonian.terms.get(mirrored, 0.0), rel_tol=1e-14):
                return False
        return True
