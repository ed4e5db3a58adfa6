"""The dimension of the dynamical Lie algebra."""

from collections.abc import Iterable, Iterator

import numpy as np

from tncompile.circuits.template import Template
from tncompile.errors import TooLargeError
from tncompile.tensors.matrices import Array, dagger, pair_back, pair_first

MAX_QUBITS = 8
MAX_ENTRIES = 2**25  # the dimension times 4ⁿ: any algebra on 6 qubits, or 512 dimensions on 8
NEW_DIRECTION = 1e-6
BATCH = 128


def carried_generators(template: Template) -> Iterator[Array]:
    """Each rotation's generator as a dense matrix, carried back through the fixed gates before."""
    rows = np.eye(2**template.sites, dtype=complex)  # the transpose of the product so far
    for place, matrix, turning in zip(
        template.places, template.matrices, template.turning, strict=True
    ):
        pair = template.pairs[place]
        applied = pair_back(matrix @ pair_first(rows, pair), pair)
        if turning:
            yield rows.conj() @ applied.T
        else:
            rows = applied


class _Span:
    """An orthonormal basis of traceless Hermitian matrices H, each kept as Re H + Im H."""

    def __init__(self, side: int) -> None:
        self._side, self.size = side, 0
        self._rows = np.empty((min(side**2, MAX_ENTRIES // side**2), side**2))

    def matrices(self, start: int, stop: int) -> Array:
        packed = self._rows[start:stop].reshape(-1, self._side, self._side)
        return np.asarray((packed + packed.mT) / 2 + 0.5j * (packed - packed.mT))

    def add(self, matrices: Array) -> None:
        means = np.trace(matrices, axis1=1, axis2=2).real / self._side
        packed = matrices.real + matrices.imag - means[:, None, None] * np.eye(self._side)
        rows, basis = packed.reshape(len(packed), -1), self._rows[: self.size]
        rows = rows - (rows @ basis.T) @ basis
        rows = rows[np.linalg.norm(rows, axis=1) > NEW_DIRECTION]
        _, values, new = np.linalg.svd(rows - (rows @ basis.T) @ basis, full_matrices=False)
        new = new[values > NEW_DIRECTION]
        if self.size + len(new) > len(self._rows):
            raise TooLargeError(
                f"the Lie algebra is past this size's limit of {len(self._rows)} dimensions"
            )
        self._rows[self.size : self.size + len(new)] = new
        self.size += len(new)


def check_algebra_size(qubits: int) -> None:
    if qubits > MAX_QUBITS:
        raise TooLargeError(f"{qubits} qubits is past the limit of {MAX_QUBITS} for a Lie algebra")


def lie_closure(qubits: int, generators: Iterable[Array]) -> int:
    """The dimension that nested commutators of Hermitian matrices span, without the identity."""
    span = _Span(2**qubits)
    for generator in generators:
        span.add(generator[None] / max(np.linalg.norm(generator), 1e-300))
    seeds, done = span.matrices(0, span.size), 0
    while done < span.size < 4**qubits - 1:
        stop = min(done + BATCH, span.size)
        batch, done = span.matrices(done, stop), stop
        for seed in seeds:
            if span.size < 4**qubits - 1:
                product = seed @ batch
                span.add(1j * 2 ** (qubits / 2) * (product - dagger(product)))
    return span.size
