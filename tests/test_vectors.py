"""The vector engine's plans, against blocks applied one by one."""

import numpy as np
import pytest
from scipy.stats import unitary_group

from tncompile.circuits.circuit import Circuit
from tncompile.engines.vectors import VectorEngine


@pytest.mark.parametrize("tape_bytes", [0, 2**26])
@pytest.mark.parametrize("chain", [True, False])
@pytest.mark.parametrize(
    ("sites", "layers", "rest"), [(2, 1, 1), (3, 3, 200), (5, 0, 1), (9, 7, 3), (12, 6, 1)]
)
def test_overlaps_and_environments(sites, layers, rest, chain, tape_bytes, monkeypatch, budget):
    monkeypatch.setattr("tncompile.engines.vectors.TAPE_BYTES", tape_bytes)
    random = np.random.default_rng(sites)
    pairs = [
        (bond, bond + 1) if chain else sorted(random.choice(sites, 2, replace=False))
        for layer in range(layers)
        for bond in range(layer % 2, sites - 1, 2)
    ]
    blocks = np.reshape([unitary_group.rvs(4, random_state=random) for _ in pairs], (-1, 4, 4))
    circuit = Circuit(sites, np.array(pairs, int).reshape(-1, 2), blocks)
    inputs, outputs = random.normal(size=(2, 2, rest << sites, 2)) @ [1, 1j]

    def wanted(blocks):
        moved = [circuit.with_blocks(blocks).apply(it.reshape(-1, rest)) for it in inputs]
        return np.array(list(map(np.vdot, outputs, moved, strict=True)))

    engine = VectorEngine(inputs, outputs, circuit)
    overlaps, environments = engine.environments(blocks)
    np.testing.assert_allclose([overlaps, engine.overlaps(blocks)], [wanted(blocks)] * 2)
    assert environments.shape == (2, *blocks.shape)
    for index in range(0, len(blocks), 3):
        changed = blocks.copy()
        changed[index] = random.normal(size=(4, 4))
        found = (environments[:, index] * changed[index]).sum(axis=(1, 2))
        np.testing.assert_allclose(found, wanted(changed))
