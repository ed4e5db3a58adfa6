"""Product formulas have their order, and the baseline is the best of them."""

import itertools

import numpy as np
import pytest
from oracles import (
    check,
    error_between,
    evolution,
    heisenberg,
    ising,
    model,
    operator,
    site_ordered,
)

import tncompile
from tncompile.circuits.formulas import SCHEMES, Formula, splittings
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.load import load_hamiltonian


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.name)
@pytest.mark.parametrize("hamiltonian", [ising(4), heisenberg(3)], ids=["ising", "heisenberg"])
def test_every_scheme_shows_its_order_on_every_splitting(scheme, hamiltonian):
    chain, exact = (
        arrange(load_hamiltonian(hamiltonian), 1).chain,
        site_ordered(evolution(hamiltonian, 1)),
    )
    for splitting in splittings(chain):
        coarse, fine = (
            error_between(exact, Formula(splitting, scheme, steps).circuit(chain).to_dense())
            for steps in (6, 12)
        )
        assert np.log2(coarse / fine) / 2 == pytest.approx(scheme.order, abs=0.3)


def ising_formulas(qubits, time, max_depth):
    """(RZZ depth, error) of each formula that alternates the ZZ terms and the fields."""
    couplings = model(qubits, {"ZZ": 1}, {})
    fields = ising(qubits) - couplings
    diagonal = operator([("Z", [k], 0.6) for k in range(qubits)], qubits)
    exact = evolution(ising(qubits), time)
    parts = [(couplings, fields), (couplings + diagonal, fields - diagonal)]
    for scheme, groups, first in itertools.product(SCHEMES, parts, (0, 1)):
        for steps in range(1, max_depth // (len(scheme.weights) // 2 * 2) + 1):
            step = np.eye(2**qubits)
            for index, weight in enumerate(scheme.weights):
                step = evolution(groups[(index + first) % 2], weight * time / steps) @ step
            stages = len(scheme.weights) // 2 * steps + (first == 0 and scheme.order > 1)
            yield 2 * stages, error_between(exact, np.linalg.matrix_power(step, steps))


def test_the_baseline_is_as_good_as_an_exhaustive_search():
    formulas = list(ising_formulas(5, 1.5, 40))
    for depth in 4, 12, 26, 36:
        result = tncompile.compile(ising(5), 1.5, depth=depth, gate="rzz", ansatz="formula")
        best = min(error for needed, error in formulas if needed <= depth)
        assert check(result, ising(5), 1.5) == pytest.approx(best, rel=1e-3)
        assert result.baseline.equal_depth.error == result.error
    for goal in 1e-2, 1e-4, 1e-6:
        result = tncompile.compile(ising(5), 1.5, error=goal, gate="rzz", ansatz="formula")
        assert result.two_qubit_depth == min(needed for needed, error in formulas if error <= goal)
        assert check(result, ising(5), 1.5) <= goal


@pytest.mark.parametrize("target", ["ising:n=12", "heisenberg:n=13,disorder=0.5"])
def test_estimates_do_not_hide_a_better_formula_on_a_long_chain(target, monkeypatch):
    options = {"time": 0.5, "error": 1e-4, "ansatz": "formula"}
    usual = tncompile.compile(target, **options)
    monkeypatch.setattr("tncompile.workflows.baseline.MAX_RIVALS", 100)
    monkeypatch.setattr("tncompile.workflows.baseline.Baseline._hope", lambda *_: 0.2)
    assert tncompile.compile(target, **options).two_qubit_depth == usual.two_qubit_depth
