"""Errors as angles, θ = arcsin √error. The errors of a circuit's parts add up at most as these.

Errors as costs too, which add up over the sites. It loads no numerical library.
"""

import math


def as_angle(error: float) -> float:
    return math.asin(math.sqrt(min(error, 1)))


def as_error(angle: float) -> float:
    return math.sin(min(angle, math.pi / 2)) ** 2


def cost_of(error: float) -> float:
    """f = −log(1 − error). Unlike the error, it adds up along the chain."""
    return -math.log1p(-error) if error < 1 else math.inf


def error_of(cost: float) -> float:
    return max(-math.expm1(-cost), 0.0) + 0.0  # never minus zero
