"""The MPO of a chain circuit of any depth."""

from tncompile.circuits.circuit import Circuit
from tncompile.tensors.evolving import Evolving
from tncompile.tensors.machine import Budget, side_by_side
from tncompile.tensors.mpo import Mpo, identity_mpo
from tncompile.tensors.product import multiply

SLICE_BOND = 20


def time_slices(circuit: Circuit, tolerance: float, bond_limit: float) -> list[Mpo]:
    """MPOs of consecutive runs of layers, each cut off once a bond passes `bond_limit`."""
    slices = [Evolving(identity_mpo(circuit.sites))]
    for layer in circuit.layer_indices:
        if max(map(len, slices[-1].values)) > bond_limit:
            slices.append(Evolving(identity_mpo(circuit.sites)))
        share = tolerance / max(circuit.layers, 1)
        slices[-1].apply_layer(circuit.bonds[layer], circuit.blocks[layer], share)
    return [evolution.mpo() for evolution in slices]


def circuit_factors(circuit: Circuit, tolerance: float, budget: Budget) -> tuple[Mpo, Mpo]:
    """Two MPOs, the later first, whose product is the circuit to within `tolerance`.

    Block-by-block evolution pays an SVD per block, which is cheap only at small bonds. So the
    circuit is cut into slices of small bond, which are then multiplied in pairs. The last
    product, by far the dearest, is left undone: an overlap does not need it.
    """
    slices = time_slices(circuit, tolerance / 2, SLICE_BOND)

    def product(parts: list[Mpo], share: float) -> Mpo:
        if len(parts) < 2:
            return parts[0] if parts else identity_mpo(circuit.sites)
        half = len(parts) // 2
        later, earlier = product(parts[half:], share / 4), product(parts[:half], share / 4)
        likely = 1.5 * max(later.bond_dimension, earlier.bond_dimension)
        return multiply(later, earlier, share / 2, likely, budget)

    share = (tolerance - sum(part.deviation for part in slices)) / 2
    middle = len(slices) // 2
    return side_by_side(
        lambda: product(slices[middle:], share), lambda: product(slices[:middle], share)
    )
