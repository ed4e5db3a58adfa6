"""Coefficient functions, as polynomials on panels that shrink toward their jumps."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from tncompile.errors import TooLargeError
from tncompile.tensors.matrices import Array

PANELS, MAX_PANELS = 256, 50_000  # a pulse is found if it lasts a fifth of one
DEGREE = 8
NODES = (1 + chebyshev.chebpts2(DEGREE + 1)) / 2
_TO_POWERS = np.linalg.inv(polynomial.polyvander(NODES, DEGREE))
_TO_LAST_TERMS = np.linalg.inv(chebyshev.chebvander(2 * NODES - 1, DEGREE))[-2:]
ACCURACY = 1e-14  # of a panel's integral, beside the largest value
SHARP = 1e-7  # a panel this narrow is next to a jump


class Pulses:
    """Functions f(s) on 0 ≤ s ≤ 1, with their integrals."""

    def __init__(self, values: Callable[[float], Array]) -> None:
        from scipy.interpolate import PPoly

        def panel(start: float, width: float) -> tuple[float, float, Array]:
            return start, width, np.array([values(start + width * it) for it in NODES.tolist()])

        waiting = [panel(k / PANELS, 1 / PANELS) for k in reversed(range(PANELS))]
        scale, done = np.max([abs(it[2]) for it in waiting], axis=(0, 1)), []
        while waiting:
            start, width, samples = waiting.pop()
            if (width * abs(_TO_LAST_TERMS @ samples) <= ACCURACY * scale).all() or width < 1e-15:
                done.append((start, width, samples))
            elif len(done) > MAX_PANELS:
                raise TooLargeError("a coefficient function changes too often to be followed")
            else:
                waiting += [panel(start + width / 2, width / 2), panel(start, width / 2)]
        starts, widths, samples = map(np.array, zip(*done, strict=True))
        powers = _TO_POWERS @ samples / widths[:, None, None] ** np.arange(DEGREE + 1)[:, None]
        self._once = PPoly(powers.swapaxes(0, 1)[::-1], [*starts, 1]).antiderivative()
        self._twice = self._once.antiderivative()
        self.sizes = widths @ abs(samples).mean(axis=1)
        valleys = (widths < SHARP) & (widths <= np.roll(widths, 1)) & (widths < np.roll(widths, -1))
        self._jumps = starts[valleys]
        # Steps that span whole oscillations could agree with each other, and still be wrong.
        flat = samples.reshape(-1, samples.shape[2])
        swings = abs(np.diff(flat, axis=0)).sum(axis=0) / np.maximum(np.ptp(flat, axis=0), 1e-300)
        self.least_steps = 2 + int(swings.max())

    def __bytes__(self) -> bytes:
        return bytes(self._once.x.tobytes() + self._once.c.tobytes())

    def between(self, start: float, stop: float) -> Pulses:
        """The functions on this stretch, with a clock of its own."""
        values, length = self._once.derivative(), stop - start
        return Pulses(lambda clock: length * values(start + length * clock))

    def integrals(self, clock: Array) -> Array:
        """∫f from each reading of the clock to the next."""
        return np.asarray(np.diff(self._once(np.clip(clock, 0, 1)), axis=0))

    def moments(self, steps: int) -> Array:
        """∫f and ∫f·x over each step, where x runs from −½ to ½. Steps also end at the jumps."""
        knots = np.unique([0, *self._jumps, 1])
        counts = np.ceil(np.diff(knots) * self.least_steps) * (steps // self.least_steps)
        clock = np.interp(np.arange(counts.sum() + 1), np.cumsum([0, *counts]), knots)
        once, lengths = self._once(clock), np.diff(clock)[:, None]
        leaning = (once[1:] + once[:-1]) / 2 - np.diff(self._twice(clock), axis=0) / lengths
        return np.stack([np.diff(once, axis=0), leaning * (lengths > SHARP)], axis=1)
