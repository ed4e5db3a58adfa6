"""Each script's quick mode runs, and shows what the paper claims."""

import importlib
from pathlib import Path

import pytest
from experiments import reproduce


@pytest.fixture
def quick(tmp_path):
    def quick(name):
        script = importlib.import_module(name)
        arguments = ["--quick", str(tmp_path)]
        rows = reproduce(script.__file__, script.cases, script.run, script.plot, arguments)
        assert sorted(map(Path.name.fget, tmp_path.iterdir())) == [f"{name}.csv", f"{name}.png"]
        return rows

    return quick


def test_two_product_states_teach_a_hamiltonian(quick):
    assert all(it["haar_risk"] < min(10 * it["training_cost"], 1e-5) for it in quick("caro_fig3"))


def test_training_on_noisy_shots(quick):
    first, *_, last = quick("caro_fig4")
    assert last["haar_risk"] < first["haar_risk"] / 10


def test_lemma_1(quick):
    assert all(1 <= it["error"] / it["product_risk"] <= 2 for it in quick("caro_figc1"))


@pytest.mark.parametrize("name", ["caro_figc2", "caro_gap"])
def test_the_gap_falls_with_the_states(quick, name):
    few, many = quick(name)
    assert many["gap"] < few["gap"] / 2


def test_ranks_saturate_at_the_algebra(quick):
    assert max(it["rank"] for it in quick("haug_rank")) == 63


def test_convergence_needs_parameters_and_generalisation_needs_states(quick):
    for it in quick("haug_onset"):
        converges = it["parameters"] >= it["critical_parameters"]
        assert (it["training_cost"] < 1e-8) == converges
        assert (it["test_error"] < 1e-8) == (converges and it["states"] >= it["critical_states"])


@pytest.mark.parametrize("name", ["haug_symmetry", "haug_distribution"])
def test_product_states_teach_more_than_symmetric_ones(quick, name):
    symmetric, product = quick(name)
    assert product["test_error"] < symmetric["test_error"]
