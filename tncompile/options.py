"""What a user can ask of `compile`, and the checks on it. It loads no numerical library."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

from tncompile.errors import InputError

DEFAULT_ERROR = 1e-3
CHOICES = {
    "gate": ("cz", "rzz", "su4"),
    "format": ("qasm2", "qasm3"),
    "basis": ("portable", "ibm", "quantinuum"),
    "ansatz": ("blocks", "trotter", "formula"),
    "conserve": ("number",),
}
# The two-qubit gates of each basis, its default first.
BASIS_GATES = {"portable": CHOICES["gate"], "ibm": ("cz", "rzz"), "quantinuum": ("rzz",)}


def choice(name: str, value: object) -> str:
    if not isinstance(value, str) or value.lower() not in CHOICES[name]:
        raise InputError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}")
    return value.lower()


def real(name: str, value: Any, above: float = -math.inf, below: float = math.inf) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not above < float(value) < below
    ):
        limits = [f"above {above:g}"] * (above > -math.inf) + [f"below {below:g}"] * (
            below < math.inf
        )
        raise InputError(
            f"{name} must be a finite number {' and '.join(limits)}".strip() + f", not {value!r}"
        )
    return float(value)


def whole(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def evolution_time(time: object) -> float:
    if time is None:
        raise InputError("a Hamiltonian needs an evolution time: give --time, or time= in Python")
    return real("time", time)


@dataclass(frozen=True)
class Options:
    """The settings that decide the circuit. Each is a keyword of `compile`."""

    time: float
    error: float | None
    depth: int | None
    gate: str
    basis: str
    ansatz: str
    conserve: str | None
    gate_error: float | None
    qubits: int | None
    format: str
    max_seconds: float | None
    seed: int

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        """The options with their defaults filled in. Raises `InputError` on a bad one."""
        given["time"] = evolution_time(given["time"])
        given["seed"] = whole("seed", given["seed"])
        for name in ("format", "basis", "ansatz"):
            given[name] = choice(name, given[name])
        if given["error"] is given["depth"] is given["gate_error"] is None:
            given["error"] = DEFAULT_ERROR
        optional: dict[str, Any] = {
            "gate": choice,
            "conserve": choice,
            "depth": whole,
            "qubits": lambda name, value: whole(name, value, least=1),
            "error": lambda name, value: real(name, value, above=0, below=1),
            "gate_error": lambda name, value: real(name, value, above=0, below=1),
            "max_seconds": lambda name, value: real(name, value, above=0),
        }
        given |= {
            name: check(name, given[name])
            for name, check in optional.items()
            if given[name] is not None
        }
        gates = BASIS_GATES[given["basis"]]
        given["gate"] = given["gate"] or gates[0]
        if given["gate"] not in gates:
            raise InputError(
                f"the basis {given['basis']} has no {given['gate']} gate; use {' or '.join(gates)}"
            )
        return cls(**given)
