"""One-qubit unitaries in the gates that a device takes."""

import math
from collections.abc import Callable

import numpy as np

from tncompile.tensors.matrices import Array

DECIMALS = 14  # keeps an angle typed in decimals as it was typed, without rounding's tail
NO_ANGLE = 1e-12

# Gates in time order, as (name, angles).
Sequence = list[tuple[str, tuple[float, ...]]]


def euler_angles(unitaries: Array) -> Array:
    """(θ, φ, λ) with each unitary equal to Rz(φ)·Ry(θ)·Rz(λ), up to a phase."""
    special = unitaries / np.sqrt(np.linalg.det(unitaries))[:, None, None]
    theta = 2 * np.arctan2(abs(special[:, 1, 0]), abs(special[:, 1, 1]))
    total, difference = np.angle(special[:, 1, 1]), np.angle(special[:, 1, 0])
    return np.stack([theta, total + difference, total - difference], axis=1)


def tidy(angle: float) -> float:
    """The angle as it is written: in [−π, π], and rounded."""
    return round(math.remainder(angle, math.tau), DECIMALS) + 0.0


def _rz(angle: float) -> Sequence:
    return [("rz", (turn,))] if abs(turn := tidy(angle)) > NO_ANGLE else []


def _portable(theta: float, phi: float, lam: float) -> Sequence:
    return [("u3", (tidy(theta), tidy(phi), tidy(lam)))]


def _ibm(theta: float, phi: float, lam: float) -> Sequence:
    if abs(theta - math.pi / 2) < NO_ANGLE:
        return [*_rz(lam - math.pi / 2), ("sx", ()), *_rz(phi + math.pi / 2)]
    if abs(theta - math.pi) < NO_ANGLE:
        return [("x", ()), *_rz(phi - lam + math.pi)]
    return [*_rz(lam), ("sx", ()), *_rz(theta + math.pi), ("sx", ()), *_rz(phi + math.pi)]


def _quantinuum(theta: float, phi: float, lam: float) -> Sequence:
    return [*_rz(lam - math.pi / 2), ("rx", (tidy(theta),)), *_rz(phi + math.pi / 2)]


BASES: dict[str, Callable[[float, float, float], Sequence]] = {
    "portable": _portable,
    "ibm": _ibm,
    "quantinuum": _quantinuum,
}


def one_qubit_gates(basis: str, theta: float, phi: float, lam: float) -> Sequence:
    return BASES[basis](theta, phi, lam) if theta > NO_ANGLE else _rz(phi + lam)
