"""From a sweep's TOML file to its axes, under their proper names."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from tncompile.errors import InputError
from tncompile.files import FilePath, read_text
from tncompile.hamiltonians.models import COMMON_KEYS, MODELS
from tncompile.options import Options, series_times, whole

OPTIONS = tuple(it.name for it in fields(Options))
# `seed` is that of `compile`, and Hubbard's `t` would be taken for the time.
MODEL_KEYS = (
    "size",
    "model_seed",
    *(it for it in COMMON_KEYS if it != "seed"),
    *(it for model in MODELS.values() for it in model.couplings if it != "t"),
)
TABLES = "grid sweep axes options compile fixed settings defaults parameters params output run"
SYNONYMS = {
    "target": "model hamiltonian file circuit",
    "size": "n site",
    "model_seed": "disorder_seed",
    "basis": "bases",
    "ansatz": "ansatze ansaetze",
    "output": "out folder dir directory output_dir output_folder output_directory out_dir",
    "workers": "worker n_worker",
}
NAMES = {
    spelling.lower() + ending: name
    for name in ("target", *OPTIONS, *MODEL_KEYS, "output", "workers")
    for spelling in (name, *SYNONYMS.get(name, "").split())
    for ending in ("", "s")
}
HINTS = {
    "t": "write time, or put Hubbard's t in the model, as in hubbard:t=2",
    "scheduler": "give it as --scheduler, or scheduler= in Python",
    "report": "every point gets a report in the output folder",
    "checkpoint": "a sweep keeps its own checkpoints",
}


@dataclass(frozen=True)
class Spec:
    """Files are relative to `base`."""

    axes: dict[str, list[Any]]
    base: Path
    output: Path
    workers: int | None


def _plain(key: object) -> str:
    return re.sub(r"[-\s]+", "_", str(key).strip().lower())


def _entries(table: Mapping[Any, Any]) -> Iterator[tuple[str, str, Any]]:
    """Each key as it was typed, with its proper name and its value."""
    for typed, value in table.items():
        key = _plain(typed)
        if isinstance(value, Mapping) and key in TABLES.split():
            yield from _entries(value)
        elif key in NAMES:
            yield typed, NAMES[key], value
        elif isinstance(value, Mapping):
            raise InputError(f"unknown table [{typed}]; put its keys under [grid], or in no table")
        else:
            near = difflib.get_close_matches(key, NAMES, 1, 0.7)
            known = ", ".join(dict.fromkeys(NAMES.values()))
            hint = HINTS.get(key, f"did you mean {near[0]}?" if near else f"the keys are {known}")
            raise InputError(f"unknown key {typed!r}; {hint}")


def _values(typed: str, name: str, value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if name == "time" and isinstance(value, str):
        return series_times(value)
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise InputError(f"{typed} is an empty list")
    if any(isinstance(it, Mapping) for it in values):
        raise InputError(f"{typed} must be a value or a list of values, not a table")
    if name == "coupling" and all(
        isinstance(it, list | tuple) and it and isinstance(it[0], int) for it in values
    ):
        return [values]  # one list of edges
    if name == "placement" and all(isinstance(it, int) for it in values):
        return [values]  # one list of qubits
    return [os.fspath(it) if isinstance(it, os.PathLike) else it for it in values]


def _from_table(table: Mapping[Any, Any], base: Path, default_output: str) -> Spec:
    axes: dict[str, list[Any]] = {}
    first: dict[str, str] = {}
    for typed, name, value in _entries(table):
        if name in axes and name != "target":
            raise InputError(f"{name} is given twice, as {first[name]} and as {typed}")
        first[name], axes[name] = typed, axes.get(name, []) + _values(typed, name, value)
    if "target" not in axes:
        raise InputError('there is nothing to compile; give models = ["ising"], or files')
    output, *other_outputs = axes.pop("output", [default_output])
    if other_outputs or not isinstance(output, str) or not output.strip():
        raise InputError("output must be the name of one folder")
    workers, *other_workers = axes.pop("workers", [None])
    if other_workers:
        raise InputError("workers must be one number")
    workers = None if workers is None else whole("workers", workers, least=1)
    return Spec(axes, base, base / os.path.expanduser(output), workers)


def read_spec(spec: FilePath | Mapping[str, Any]) -> Spec:
    """From a TOML file, or from a mapping with the same keys."""
    if isinstance(spec, Mapping):
        return _from_table(spec, Path(), "sweep-results")
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"a sweep is a TOML file or a dict, not a {type(spec).__name__}")
    text, path = read_text(spec), Path(spec)
    try:
        return _from_table(tomllib.loads(text), path.parent, f"{path.stem}-results")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
