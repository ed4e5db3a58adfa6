"""V = W·D·W†, with D diagonal. Scaling D's angles gives any power of V at the same depth.

The parameters are D's angles (Z on each site, then ZZ on each bond), then W's: a turn of each site,
and 15 angles for each block, from the outermost layer inward.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from tncompile.circuits.template import Operation, Template
from tncompile.hamiltonians.chain import Chain
from tncompile.tensors.matrices import PAULI_PAIRS, PAULIS, Array


def _diagonal_size(sites: int) -> int:
    return 2 * sites - 1


def diagonal_form(sites: int, layers: int, values: Array) -> Template:
    """The form whose W has this many layers. Values that are missing at the end are zero."""
    numbers = count(_diagonal_size(sites))
    turns = [((site,), PAULIS[axis], next(numbers)) for site in range(sites) for axis in (3, 2)]
    inward: list[tuple[tuple[int, ...], Array, int]] = [*turns]
    for layer in range(layers):
        for bond in range(layer % 2, sites - 1, 2):
            inward += [((bond, bond + 1), pauli, next(numbers)) for pauli in PAULI_PAIRS[1:]]
    # The couplings on the innermost layer's bonds commute with the rest, and join its blocks.
    bonds = sorted(range(sites - 1), key=lambda bond: (bond + layers + 1) % 2)
    operations = [
        *(Operation(where, matrix, [(number, -1)]) for where, matrix, number in inward),
        *(Operation((site,), PAULIS[3], [(site, 1)]) for site in range(sites)),
        *(Operation((bond, bond + 1), PAULI_PAIRS[15], [(sites + bond, 1)]) for bond in bonds),
        *(Operation(where, matrix, [(number, 1)]) for where, matrix, number in inward[::-1]),
    ]
    return Template.of(sites, operations, np.pad(values, (0, next(numbers) - len(values))))


def power(form: Template, exponent: float) -> Template:
    values = form.values.copy()
    values[: _diagonal_size(form.sites)] *= exponent
    return form.at(values)


def diagonal_starts(chain: Chain) -> Iterator[Array]:
    """Values that keep the part of H along one axis per site: its field's, or X, Y or Z."""
    fields = chain.fields + np.array([0, 0, 1e-12])
    for axes in fields / np.linalg.norm(fields, axis=1, keepdims=True), *np.eye(3)[::-1]:
        axes = np.broadcast_to(axes, fields.shape)
        couplings = np.einsum("ka,kab,kb->k", axes[:-1], chain.couplings, axes[1:])
        turns = np.arctan2(axes[:, 1], axes[:, 0]), np.arccos(np.clip(axes[:, 2], -1, 1))
        yield np.concatenate(
            [(chain.fields * axes).sum(axis=1), couplings, np.ravel(turns, "F") / 2]
        )
