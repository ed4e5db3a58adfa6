"""The gates that exports are written in: their matrices, as Qiskit has them, and definitions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tncompile.tensors.matrices import HADAMARD, PAULIS, Array, evolve, from_pauli_pairs, pauli_rows


def rotation(axis: str, angles: Array | float) -> Array:
    """exp(−i·angle·σ/2), over any leading axes."""
    half = np.asarray(angles)[..., None, None] / 2
    return np.asarray(np.cos(half) * PAULIS[0] - 1j * np.sin(half) * PAULIS["IXYZ".index(axis)])


def _u3(theta: Array, phi: Array, lam: Array) -> Array:
    phase = np.exp(0.5j * (phi + lam))[:, None, None]
    return np.asarray(phase * rotation("Z", phi) @ rotation("Y", theta) @ rotation("Z", lam))


def _su4(*angles: Array) -> Array:
    return evolve(from_pauli_pairs(np.transpose(angles) @ pauli_rows("XX", "YY", "ZZ")), 0.5)


class Gate(NamedTuple):
    """`matrix` takes an array of values for each parameter. A `definition` goes in the file.

    Definitions are exact, phase included, so a loader with its own gate of that name agrees.
    """

    matrix: Callable[..., Array]
    definition: str = ""


GATES = {
    "u3": Gate(_u3),
    "rz": Gate(lambda angle: rotation("Z", angle)),
    "rx": Gate(lambda angle: rotation("X", angle)),
    "x": Gate(lambda: PAULIS[1]),
    "sx": Gate(lambda: HADAMARD @ np.diag([1, 1j]) @ HADAMARD, "gate sx a { h a; s a; h a; }"),
    "cz": Gate(lambda: np.diag([1, 1, 1, -1 + 0j])),
    "rzz": Gate(
        lambda angle: _su4(0 * angle, 0 * angle, angle),
        "gate rzz(theta) a,b { cx a,b; rz(theta) b; cx a,b; }",
    ),
    "su4": Gate(
        _su4,
        "gate su4(alpha,beta,gamma) a,b { sdg b; cx a,b; s b; s a; rx(-beta) a; cz a,b; "
        "rx(alpha) a; rz(gamma) b; cx a,b; }",
    ),
}
