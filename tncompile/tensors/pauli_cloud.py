"""A few local operators as sparse sums of Pauli strings, carried through layers of blocks."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tncompile.tensors.matrices import Array

MAX_STRINGS = 200_000  # past which the threshold rises
SLOTS = 32  # sites that a string can span: it is one 64-bit word, with two bits for each
# For each site that a layer acts on: the block's sites, and its 16 × 16 Pauli transfer matrix.
Layer = Mapping[int, tuple[int, int, Array]]
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)
_FIRST, _SECOND = np.divmod(np.arange(16, dtype=np.uint64), 4)


def _precision(threshold: float) -> type:
    """The type of number whose rounding is far below a threshold."""
    return np.float32 if threshold > 3e-6 else np.float64


def transfer_layers(
    pairs: Array, transfers: Array, layers: Iterable[Array], threshold: float
) -> list[Layer]:
    """`layers` holds the numbers of each one's blocks."""
    listed, transfers = pairs.tolist(), transfers.astype(_precision(threshold))
    return [
        {site: (*listed[k], transfers[k]) for k in layer.tolist() for site in listed[k]}
        for layer in layers
    ]


class PauliCloud:
    """`values[i, j]` is the coefficient of the string `keys[i]` in operator j.

    Strings whose coefficients fall below `threshold` are dropped, and so are those that would
    spread to more sites than there are slots.
    """

    def __init__(self, sites: Sequence[int], coefficients: Array, threshold: float) -> None:
        """`coefficients` has a row for each string on the one or two `sites`."""
        self.shifts = {site: 2 * slot for slot, site in enumerate(sites[::-1])}
        self.keys = np.flatnonzero(abs(coefficients).max(axis=1) > threshold).astype(np.uint64)
        self.values: Array = coefficients[self.keys].astype(_precision(threshold))
        self._threshold = threshold

    def _apply(self, first: int, second: int, transfer: Array) -> None:
        shifts, is_full = self.shifts, len(self.shifts) == SLOTS
        for site in first, second:
            if site not in shifts and not is_full:
                shifts[site] = min(set(range(0, 2 * SLOTS, 2)) - set(shifts.values()))
        high, low = shifts.get(first, 64), shifts.get(second, 64)  # a shift by 64 gives zero
        if 64 in (high, low):
            transfer = transfer * ((_FIRST if high == 64 else _SECOND) == 0)[:, None]
        spelt = _FIRST << np.uint64(high) | _SECOND << np.uint64(low)
        mask, columns = spelt[-1], self.values.shape[1]
        is_touched = (self.keys & mask) != 0
        touched, others = np.flatnonzero(is_touched), np.flatnonzero(~is_touched)
        keys = self.keys.take(touched)
        rests, rows = np.unique(keys & ~mask, return_inverse=True)
        # A row for each pair of letters and each rest of a string.
        table = np.zeros((16 * len(rests), columns), self.values.dtype)
        letters = ((keys >> high & 3) << 2 | keys >> low & 3).view(int)
        table[letters * len(rests) + rows] = self.values.take(touched, axis=0)
        table = (transfer @ table.reshape(16, -1)).reshape(-1, columns)
        kept = np.flatnonzero((table * table) @ np.ones(columns, table.dtype) > self._threshold**2)
        letters, rows = np.divmod(kept, max(len(rests), 1))
        self.keys = np.concatenate([self.keys.take(others), rests.take(rows) | spelt.take(letters)])
        self.values = np.concatenate([self.values.take(others, axis=0), table.take(kept, axis=0)])

    def carry(self, layers: Iterable[Layer]) -> None:
        for layer in layers:
            blocks = {layer[site][0]: layer[site] for site in self.shifts if site in layer}
            for block in blocks.values():
                self._apply(*block)
                self._threshold *= 1.2 if len(self.keys) > MAX_STRINGS else 1
            present = int(np.bitwise_or.reduce(self.keys))
            self.shifts = {site: it for site, it in self.shifts.items() if present >> it & 3}

    def letters(self, site: int) -> Array:
        """Each string's letter on a site, with I, X, Y and Z as 0 to 3."""
        return np.asarray(self.keys >> self.shifts.get(site, 64) & 3)

    def weights(self) -> Array:
        """The number of sites that each string acts on."""
        return np.asarray(np.bitwise_count((self.keys | self.keys >> 1) & _LOW_BITS))

    def names(self, codes: Array) -> Array:
        """A hash of each string that all clouds agree on, from random `codes[site, letter]`."""
        sites, shifts = np.array([*self.shifts.items()], np.uint64).reshape(-1, 2).T
        return np.asarray(np.bitwise_xor.reduce(codes[sites, self.keys[:, None] >> shifts & 3], 1))
