"""The banded metric's two halves and its tied solvers, against dense algebra."""

import numpy as np
import pytest
from test_engines import random_ansatz

from tncompile.optimize.metric import FisherMetric


@pytest.mark.parametrize("dense", [0, 1000])
def test_tied_solvers_invert_the_tied_metric(dense, monkeypatch, budget):
    monkeypatch.setattr("tncompile.optimize.metric.DENSE_PARAMETERS", dense)
    ansatz = random_ansatz(np.random.default_rng(0), 14, 5, 3).tied()
    metric = FisherMetric(ansatz.circuit, ansatz.generators, ansatz.owners)
    ties = ansatz.sharing.toarray()
    tied = ties.T @ np.linalg.solve(metric.solver(0.1)(np.eye(len(ties))), ties)
    found = metric.shared_solver(0.1, ansatz.sharing)(tied)
    np.testing.assert_allclose(found, np.eye(len(tied)), atol=1e-9)
