"""Faults that users have met in other compilers."""

import re

import numpy as np
import pytest
from oracles import check, evolution, ising, load, operator
from qiskit.quantum_info import Operator

import tncompile

GATES = ["cz", "rzz", "su4"]


def exactly(hamiltonian, time, **options):
    result = tncompile.compile(hamiltonian, time, error=1e-11, **options)
    assert result.met
    assert check(result, hamiltonian, time) <= 1e-11
    written = np.exp(1j * result.global_phase) * Operator(load(result.to_qasm())).data
    np.testing.assert_allclose(written, evolution(hamiltonian, time), atol=2e-5)
    return result


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(
    ("terms", "qubits", "time"),
    [
        ([("", [], 3)], 1, 0.7),
        ([("", [], 3)], 3, 0.7),
        ([("", [], 3), ("Z", [0], 1)], 2, 0.7),
        ([("Z", [0], 1)], 1, 1),
        ([("X", [0], 1), ("Y", [0], 1)], 1, 0.3),
        ([("X", [0], 1), ("Y", [0], 1)], 1, -0.3),
        ([("X", [1], 1)], 4, 0.4),
        ([("ZZ", [0, 1], 1), ("ZZ", [1, 0], -1)], 2, 1),
        ([("ZZ", [0, 1], 1), ("X", [1], 1), ("XY", [1, 2], 1)], 3, 0),
    ],
)
def test_targets_without_entanglement_take_no_two_qubit_gate(terms, qubits, time, gate):
    assert exactly(operator(terms, qubits), time, gate=gate).two_qubit_gates == 0


@pytest.mark.parametrize("gate", GATES)
def test_terms_land_on_their_qubits(gate):
    result = exactly(operator([("ZX", [0, 1], 1), ("Z", [0], 0.3)], 3), 0.6, gate=gate)
    assert "q[2]" not in result.to_qasm()
    assert result.two_qubit_gates == (2 if gate == "cz" else 1)


def test_idle_qubits_can_be_added():
    result = tncompile.compile("1.0 [X1]", 0.4, qubits=4)
    assert check(result, operator([("X", [1], 1)], 4), 0.4) < 1e-20


def test_shuffled_repeated_and_cancelling_terms_give_the_same_circuit():
    clean = "0.5 [Z0 Z1] + 0.75 [X1] + 1 [Y1 Y2]"
    messy = "1 [Y2 Y1] + 2 [X0 X2] + 0.25 [X1] + 0.5 [Z1 Z0] + 0.5 [X1] - 2 [X2 X0]"
    assert tncompile.compile(messy, 0.5).to_qasm() == tncompile.compile(clean, 0.5).to_qasm()


@pytest.mark.parametrize(("gate", "depth"), [("rzz", 2), ("su4", 2), ("cz", 4)])
def test_commuting_terms_are_exact(gate, depth):
    hamiltonian = operator([("ZZ", [0, 1], 5), ("ZZ", [0, 2], 5), ("ZZ", [2, 3], 5)], 4)
    assert exactly(hamiltonian, 1, gate=gate).two_qubit_depth <= depth


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("coupling", ["graph", "line"])
@pytest.mark.parametrize(
    "terms",
    [
        [("ZZ", [0, other], 5) for other in (1, 2, 3)],
        [("", [], 1), ("YYYY", [0, 1, 2, 3], 1)],
        [("XXXX", [0, 1, 2, 3], 0.3), ("YYYY", [0, 1, 2, 3], 1), ("ZZ", [0, 3], 2)],
    ],
)
def test_commuting_terms_off_a_chain_are_exact(terms, coupling, gate):
    exactly(operator(terms, 4), 1, gate=gate, coupling=coupling)


@pytest.mark.parametrize("coefficient", ["1j", "nan", "inf", "(1+0.1j)"])
def test_bad_coefficients_are_refused_by_term(coefficient):
    with pytest.raises(tncompile.InputError, match=r"line 2: the term \[X0 Z1\]"):
        tncompile.compile(f"1 [Z0] +\n{coefficient} [X0 Z1]", 1)


def test_rounding_in_the_imaginary_part_is_accepted():
    result = tncompile.compile("(1+1e-17j) [X0 Z1]", 1)
    assert check(result, operator([("XZ", [0, 1], 1)], 2), 1) < 1e-20


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("time", [1e-8, 1e-5])
def test_tiny_times(time, gate):
    exactly(ising(4), time, gate=gate)


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("offset", [0, 1e-13, 1e-9, -1e-5])
@pytest.mark.parametrize(
    "terms",
    [
        [("ZX", [0, 1], 1), ("Z", [0], -1), ("X", [1], -1)],
        [("XX", [0, 1], 1), ("YY", [0, 1], 1), ("ZZ", [0, 1], 1)],
        [("XX", [0, 1], 1), ("YY", [0, 1], 1)],
        [("ZZ", [0, 1], 4)],
    ],
    ids=["cx", "swap", "iswap", "identity"],
)
def test_gates_at_and_near_special_points(terms, offset, gate):
    exactly(operator(terms, 2), np.pi / 4 + offset, gate=gate)


@pytest.mark.parametrize(("angle", "digits"), [(1 / 4096, "0.000244140625"), (2e-5, "0.00002")])
def test_small_angles_survive_digit_for_digit(angle, digits):
    for terms, name in ([("ZZ", [0, 1], angle / 2)], "rzz"), ([("Z", [0], angle / 2)], "rz"):
        text = exactly(operator(terms, 2), 1, gate="rzz").to_qasm()
        assert re.findall(rf"^{name}\((.*)\)", text, re.MULTILINE) == [digits]


@pytest.mark.parametrize("gate", GATES)
def test_a_chain_numbered_out_of_order_leaves_no_permutation(gate):
    terms = [("ZZ", [0, 2], 1), ("XY", [2, 1], 0.5), ("ZX", [1, 3], 0.7), ("X", [2], 0.3)]
    result = tncompile.compile(operator(terms, 4), 0.3, error=1e-6, gate=gate)
    assert check(result, operator(terms, 4), 0.3) <= 1e-6
    assert result.layout == (0, 2, 1, 3)


@pytest.mark.parametrize("options", [{"depth": 2, "error": 1e-9}, {"error": 1e-30}])
def test_an_error_that_cannot_be_reached_is_reported_truly(options):
    result = tncompile.compile(ising(4), 0.3, **options)
    assert not result.met
    assert check(result, ising(4), 0.3) > options["error"]
