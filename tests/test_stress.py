"""A quick slice of scripts/stress.py."""

from dataclasses import replace

import numpy as np
import pytest
from stress import faults
from stress_jobs import draw


@pytest.mark.parametrize("seed", range(28))
def test_a_random_job_has_true_figures(seed):
    assert faults(draw(seed, most_qubits=5), seconds=0.25) == []


def test_a_wrong_figure_would_be_noticed():
    job = replace(draw(0), target="ising:n=2", qubits=2, edges=set(), state=None)
    options = {"time": 0.3, "gate": "cz", "basis": "portable", "seed": 1}
    found = faults(replace(job, options=options, unitary=lambda _: np.eye(4)), seconds=1)
    assert {it.split()[1] for it in found} >= {"error", "sit", "goal", "product"}
