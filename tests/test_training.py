"""Compiling from product states, the held-out certificate, and fast-forwarding."""

import numpy as np
import pytest
from held_out_coverage import trial
from oracles import check, evolution, ising, model, sampled_error, true_error

import tncompile
from tncompile.targets.forecast import Forecast
from tncompile.targets.target import Target


@pytest.mark.parametrize("first", range(0, 18, 6))
def test_the_interval_holds_the_exact_error(first):
    assert all(trial(seed)["held"] for seed in range(first, first + 6))


@pytest.mark.parametrize("gate", ["su4", "cz", "rzz"])
def test_product_states_meet_an_error_that_is_measured_on_the_operator(gate):
    result = tncompile.compile(ising(6), 1.0, error=1e-3, gate=gate, train="product")
    assert check(result, ising(6), 1.0) <= 1e-3
    assert result.two_qubit_depth < result.baseline.equal_error.two_qubit_depth
    assert result.training.samples >= 8


def test_too_few_states_overfit_and_the_report_shows_it():
    few, enough = (
        tncompile.compile(ising(5), 1.5, depth=5, gate="su4", train="product", samples=it)
        for it in (3, None)
    )
    assert check(few, ising(5), 1.5) > 3 * few.training.cost
    assert check(enough, ising(5), 1.5) < min(few.error, 2 * enough.training.cost)


def test_no_fit_on_states_sees_the_operator(monkeypatch):
    monkeypatch.delattr(Target, "fine")
    result = tncompile.compile(ising(7), 1.0, depth=5, gate="su4", samples=12, certify="product")
    assert (result.error_kind, result.ansatz) == ("estimate", "blocks")
    assert (
        abs(true_error(result, evolution(ising(7), 1.0)) - result.error) <= result.error_uncertainty
    )


def test_the_local_cost_trains_too():
    result = tncompile.compile(ising(4), 1.0, depth=3, gate="su4", samples=6, cost="local")
    assert check(result, ising(4), 1.0) < result.baseline.equal_depth.error / 3


def test_tied_gates_generalise_from_fewer_states(monkeypatch):
    monkeypatch.setattr("tncompile.workflows.fitting.attempt.THOROUGH_RACE_SECONDS", 1)
    free, tied = (
        tncompile.compile(ising(14), 1.0, depth=5, gate="su4", samples=2, tied=it)
        for it in (False, True)
    )
    assert sampled_error(tied, ising(14), 1.0) == pytest.approx(tied.error, rel=0.1)
    assert tied.error < free.error


def test_the_default_moves_to_states_when_the_operator_does_not_fit(monkeypatch):
    monkeypatch.setattr("tncompile.workflows.methods.forecast", lambda *_: Forecast(1e4, 1e15, 1e9))
    assert tncompile.inspect(ising(9), 1.0).train == "product"
    with pytest.raises(tncompile.TooLargeError, match="too entangled"):
        tncompile.compile(ising(9), 1.0, train="operator")
    result = tncompile.compile(ising(9), 1.0, gate="su4")
    assert (result.error_kind, result.met, result.training is None) == ("estimate", True, False)
    assert (
        abs(true_error(result, evolution(ising(9), 1.0)) - result.error) <= result.error_uncertainty
    )


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("ising:n=8", {"train": "operator", "samples": 4}, "need --train product"),
        ("ising:n=8,disorder=0.1", {"tied": True}, "uniform chain"),
        ("ising:n=8", {"samples": 0}, "at least 1"),
        ("ising:n=8", {"samples": 10**9}, "past the limit"),
    ],
)
def test_bad_options(target, options, cause):
    with pytest.raises(tncompile.InputError, match=cause):
        tncompile.compile(target, 1.0, **options)


def test_fast_forward_keeps_its_depth_and_measures_each_multiple():
    hamiltonian = model(4, {"XX": 1, "YY": 1}, {"Z": 0.4})
    form = tncompile.fast_forward(hamiltonian, 0.3, layers=4)
    for multiple in 1, -2.5, 100:
        later = form.at(multiple)
        assert check(later, hamiltonian, 0.3 * multiple) < 1e-6
        assert later.two_qubit_depth <= 26
    assert later.baseline.equal_depth.error > 0.1


def test_fast_forward_is_honest_where_the_form_is_poor():
    result = tncompile.fast_forward(ising(5), 0.5, multiple=6, layers=1, error=1e-3)
    assert check(result, ising(5), 3.0) > 1e-3
    assert not result.met
    assert np.isclose(check(result.at(0), ising(5), 0), 0)
