"""A product formula with one parameter for each term of a Hamiltonian, shared by all steps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tncompile.circuits.formulas import Scheme
from tncompile.circuits.template import Operation, Template
from tncompile.hamiltonians.pauli_sum import PauliString
from tncompile.tensors.matrices import Array, evolve, pauli_matrix


def commuting_groups(strings: Sequence[PauliString]) -> list[list[PauliString]]:
    """Each string joins the first group in which it commutes with all others."""
    groups: list[list[PauliString]] = []
    on_qubit: defaultdict[int, list[tuple[dict[int, str], int]]] = defaultdict(list)
    # Taking like strings together makes groups such as ZZ+Z and XX+X.
    for string in sorted(strings, key=lambda it: (-len(it), [-ord(a) for _, a in it], it)):
        barred = {
            group
            for qubit, _ in string
            for other, group in on_qubit[qubit]
            if sum(other.get(site, letter) != letter for site, letter in string) % 2
        }
        group = min(set(range(len(groups) + 1)) - barred)
        groups += [[]] * (group == len(groups))
        groups[group].append(string)
        for qubit, _ in string:
            on_qubit[qubit].append((dict(string), group))
    return groups


def term_formula(
    qubits: int,
    unknown: Sequence[PauliString],
    known: Mapping[PauliString, float],
    scheme: Scheme,
    steps: int,
    angles: Array,
) -> Template:
    """exp(−i·(Σ angles·unknown + known)), for terms on one or two qubits."""
    parameter = {string: index for index, string in enumerate(unknown)}
    groups = commuting_groups([*parameter, *(it for it in known if it and it not in parameter)])
    matrices = {
        string: pauli_matrix(letter for _, letter in string) for group in groups for string in group
    }
    operations, parity = [], 0
    for group, weight in scheme.stages(len(groups), steps):
        # A stage starts on the bonds that the last one ended on, so that their blocks merge.
        for string in sorted(groups[group], key=lambda it: (it[0][0] + parity) % 2):
            sites, matrix = tuple(qubit for qubit, _ in string), matrices[string]
            if string in known:
                operations.append(Operation(sites, evolve(matrix, weight * known[string])))
            if string in parameter:
                operations.append(Operation(sites, matrix, [(parameter[string], weight)]))
        parity += len(groups[group][0]) > 1
    return Template.of(qubits, operations, angles)
