"""The data Fisher metric against its definition and closed forms, and the Lie algebra."""

import numpy as np
import pytest
from oracles import operator
from paper_models import draw, hardware_efficient, xy_ansatz
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Operator

import tncompile
from tncompile.export.template_reader import load_template
from tncompile.geometry.coverage import restriction, summed_metric
from tncompile.geometry.tangents import Tangents, rank
from tncompile.targets.states import read_states


@pytest.mark.parametrize("qubits", [3, 6])  # the derivatives are carried another way on each
def test_the_metric_is_its_formula(qubits):
    ansatz, states = hardware_efficient(qubits, 2), draw("haar", qubits, 3, 0)
    ansatz.crx(ansatz.parameters[0] - 2 * ansatz.parameters[5], 2, 0)
    values = np.random.default_rng(0).normal(size=ansatz.num_parameters)

    def unitary(shift):
        return Operator(ansatz.assign_parameters(values + shift)).data

    slopes = np.array([unitary(h) - unitary(-h) for h in 1e-5 * np.eye(len(values))]) / 2e-5
    projector = states.T @ np.linalg.pinv(states.T) / 3
    first = np.einsum("ab,ncb,mca->nm", projector, slopes.conj(), slopes)
    second = np.einsum("ab,ncb,ca->n", projector, slopes.conj(), unitary(0))
    wanted = 4 * (first - np.outer(second, second.conj())).real
    found = tncompile.data_fisher_metric(ansatz, [*states, states[0]], values)
    np.testing.assert_allclose(found, wanted, atol=1e-7)


@pytest.mark.parametrize(
    ("ansatz", "ensemble", "ranks"),
    [
        (hardware_efficient(3, 14), "product", [16 * k - k**2 - 1 for k in (*range(1, 9), 8)]),
        (xy_ansatz(6, 24), "number", [12 * k - k**2 - 1 for k in (*range(1, 7), 6)]),
        (xy_ansatz(4, 32), "product", [22, 30, 31, 31]),
        (xy_ansatz(6, 40), "product", [56, 71, 71]),
    ],
)
def test_closed_forms(ansatz, ensemble, ranks):
    found = tncompile.capacity(ansatz, draw(ensemble, ansatz.num_qubits, len(ranks), 0))
    assert list(found.ranks) == ranks
    assert ranks[-1] <= tncompile.lie_algebra_dimension(ansatz)
    assert found.critical_states == len(ranks) - 1
    assert abs(found.critical_states - 2 * ranks[-1] / ranks[0]) <= 1
    assert all(r <= m <= 1.6 * r for r, m in zip(ranks, found.critical_parameters, strict=True))


def test_the_training_cost_sees_less_of_the_basis_than_the_data_metric_does():
    ansatz = hardware_efficient(2, 8)
    assert tncompile.capacity(ansatz, np.eye(4)).ranks[-1] == 15
    template = load_template(ansatz).at(np.random.default_rng(0).normal(size=32))
    assert rank(summed_metric(Tangents.of(template), restriction(read_states(np.eye(4))))) == 12


def test_known_algebras():
    def chain(letters, qubits):
        sites = range(qubits + 1 - len(letters))
        return [operator([(letters, range(k, k + len(letters)), 1)], qubits) for k in sites]

    assert tncompile.lie_algebra_dimension(chain("XX", 5) + chain("Z", 5)) == 45  # so(10)
    assert tncompile.lie_algebra_dimension([sum(chain("ZZ", 4)), sum(chain("X", 4))]) == 16  # u(4)
    assert tncompile.lie_algebra_dimension(hardware_efficient(4, 3)) == 255
    with pytest.raises(tncompile.TooLargeError, match="limit of 8"):
        tncompile.lie_algebra_dimension(chain("Z", 9))


def test_the_lower_bound_on_states():
    angles, turns = iter(ParameterVector("a", 150)), QuantumCircuit(50)
    for qubit in range(50):
        turns.u(next(angles), next(angles), next(angles), qubit)
    assert tncompile.least_states(turns) == 2
    assert tncompile.least_states(hardware_efficient(3, 14)) == 8
    bounds = [
        tncompile.inspect("ising:n=4", depth=it, gate="su4").least_states for it in (0, 2, 30)
    ]
    assert bounds == [2, 4, 16]
