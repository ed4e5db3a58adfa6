"""What a user can ask of `compile`, and the checks on it. It loads no numerical library."""

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

from tncompile.errors import InputError, TooLargeError

DEFAULT_ERROR = 1e-3
MAX_TIMES = 10_000
CHOICES = {
    "gate": ("cz", "rzz", "su4"),
    "format": ("qasm2", "qasm3"),
    "basis": ("portable", "ibm", "quantinuum"),
    "ansatz": ("blocks", "trotter", "formula"),
    "conserve": ("number",),
    "qubit_order": ("left", "right"),
    "train": ("operator", "product"),
    "certify": ("operator", "product"),
    "engine": ("lattice", "line"),
    "device": ("cpu", "cuda"),
    "cost": ("global", "local"),
    "ensemble": ("product", "stabiliser", "blocks", "haar", "design", "circuit", "number", "basis"),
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


def series_times(times: Any) -> list[float]:
    """The distinct times of a list, or of a text such as 0.5,1,1.5."""
    if isinstance(times, str):
        try:
            times = [float(it) for it in re.split(r"[,;\s]+", times.strip("[](), \n"))]
        except ValueError:
            raise InputError(f"times must be numbers such as 0.5,1,1.5, not {times!r}") from None
    if not isinstance(times, Iterable) or not (listed := list(islice(times, MAX_TIMES + 1))):
        raise InputError(f"times must be a list of numbers, not {times!r}")
    if len(listed) > MAX_TIMES:
        raise TooLargeError(f"the series is past the limit of {MAX_TIMES} times")
    return list(dict.fromkeys(real("each of the times", it) + 0.0 for it in listed))


def _from_device(coupling: Any) -> tuple[Any, int | None]:
    """The edges and the size of a Qiskit backend, `Target` or `CouplingMap`. Others pass as is."""
    device = getattr(coupling, "target", coupling)
    if hasattr(device, "build_coupling_map") and (device := device.build_coupling_map()) is None:
        return "graph", None  # every pair is coupled
    if not hasattr(device, "get_edges"):
        return coupling, None
    return sorted({tuple(sorted(it)) for it in device.get_edges()}), device.size() or None


def _placement(name: str, value: Any) -> list[int]:
    if isinstance(value, str):
        value = [
            int(it) if re.fullmatch("[0-9]{1,9}", it) else it
            for it in re.split(r"[,;\s]+", value.strip("[](), \n"))
        ]
    if not isinstance(value, Iterable) or isinstance(value, Mapping | Set):
        raise InputError(f"{name} must be a list of qubits, such as 3,4,5")
    qubits = [whole("a qubit of the placement", it) for it in value]
    if not qubits or len(set(qubits)) < len(qubits):
        raise InputError(f"{name} must list a different qubit for each site")
    return qubits


def _coupling(name: str, value: Any) -> str | list[Any]:
    if isinstance(value, str | os.PathLike):
        text: str = os.fspath(value)
        return text.lower() if text.lower() in ("line", "graph") else text
    try:
        return [[whole("a qubit of the coupling", qubit) for qubit in edge] for edge in value]
    except TypeError:
        raise InputError(
            f"{name} must be line, graph, a file, a list of pairs of qubits, or a Qiskit "
            "CouplingMap, Target or backend"
        ) from None


@dataclass(frozen=True)
class Options:
    """The settings that decide the circuit. Each is a keyword of `compile`."""

    time: float | None = None
    state: str | None = None  # as it was typed, or its type
    error: float | None = None
    depth: int | None = None
    gate: str = "cz"
    basis: str = "portable"
    ansatz: str = "blocks"
    conserve: str | None = None
    gate_error: float | None = None
    train: str | None = None
    samples: int | None = None
    cost: str = "global"
    tied: bool = False
    worst_case: bool = False
    certify: str | None = None
    engine: str | None = None
    qubits: int | None = None
    qubit_order: str | None = None
    key: str | None = None
    coupling: str | list[Any] | None = None
    placement: list[int] | None = None
    format: str = "qasm2"
    device: str = "cpu"
    max_seconds: float | None = None
    seed: int = 0

    @classmethod
    def checked(cls, **given: Any) -> Options:
        """The options with their defaults filled in. Raises `InputError` on a bad one."""
        given = asdict(cls()) | {"gate": None} | given
        given["coupling"], size = _from_device(given["coupling"])
        given["qubits"] = size if given["qubits"] is None else given["qubits"]
        given["seed"] = whole("seed", given["seed"])
        for name in ("format", "basis", "ansatz", "cost", "device"):
            given[name] = choice(name, given[name])
        optional: dict[str, Any] = {
            "time": real,
            "gate": choice,
            "qubit_order": choice,
            "coupling": _coupling,
            "placement": _placement,
            "conserve": choice,
            "train": choice,
            "certify": choice,
            "engine": choice,
            "depth": whole,
            "samples": lambda name, value: whole(name, value, least=1),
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
        for name in ("tied", "worst_case"):
            if not isinstance(given[name], bool):
                raise InputError(f"{name} must be True or False, not {given[name]!r}")
        if given["samples"] or given["tied"] or given["cost"] == "local":
            if given["train"] == "operator":
                raise InputError("--samples, --tied and --cost local need --train product")
            given["train"] = "product"
        unsuited = "train", "certify", "worst_case"
        if given["state"] and any(given[name] for name in unsuited):
            raise InputError("--state takes no --train, --samples, --certify or --worst-case")
        others = given["error"], given["gate_error"], given["conserve"], given["train"] == "product"
        if given["worst_case"] and (
            given["depth"] is None or any(others) or given["ansatz"] != "blocks"
        ):
            raise InputError(
                "--worst-case needs --depth, and takes no --error, --gate-error, --conserve, "
                "--ansatz or product states"
            )
        return cls(**given)

    @property
    def limit(self) -> float:
        """The greatest depth allowed."""
        return math.inf if self.depth is None else self.depth

    def with_a_goal(self) -> Options:
        """These options, with the default error if they ask for nothing else."""
        aimless = self.error is self.depth is self.gate_error is None
        return replace(self, error=DEFAULT_ERROR) if aimless else self
