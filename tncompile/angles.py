"""Errors as angles, θ = arcsin √error. The errors of a circuit's parts add up at most as these.

It loads no numerical library.
"""

import math


def as_angle(error: float) -> float:
    return math.asin(math.sqrt(min(error, 1)))


def as_error(angle: float) -> float:
    return math.sin(min(angle, math.pi / 2)) ** 2
