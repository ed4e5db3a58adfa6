"""The distinct points of a sweep, each checked, and named after all that decides its result."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tncompile.errors import InputError, TooLargeError
from tncompile.files import check_bytes, read_opening
from tncompile.hamiltonians.lattices import chain, lattice
from tncompile.hamiltonians.load import WRITTEN_OUT, is_circuit
from tncompile.hamiltonians.models import COMMON_KEYS, MODELS, SPECIFICATION, build_model
from tncompile.options import Options
from tncompile.workflows.results.report import REPORT_FORMAT
from tncompile.workflows.start import BITS
from tncompile.workflows.sweep.spec import MODEL_KEYS, OPTIONS, Spec

MAX_POINTS = 10_000
POINT_FORMAT = 1


@dataclass(frozen=True)
class Point:
    """`arguments` are keywords of `compile`. `files` holds the contents of those that are files."""

    name: str
    arguments: dict[str, Any]
    files: dict[str, bytes]
    size: int | None


class Input(NamedTuple):
    """A target, a state or a coupling. Two with one `identity` are the same."""

    value: Any
    identity: Any
    content: bytes | None = None
    size: int | None = None
    timed: bool = True


def _text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{name} must be text in quotes, not {value!r}")
    return value


def _file(typed: str, base: Path, otherwise: str) -> Input:
    path = base / os.path.expanduser(typed)
    if not os.path.isfile(path):
        raise InputError(f"{typed[:200]!r} is {otherwise}, and there is no file {path!s:.300}")
    check_bytes(size := path.stat().st_size, path)
    content, name = read_opening(path, size), os.path.normpath(typed)
    identity = name, hashlib.sha256(content).hexdigest()
    return Input(name, identity, content, timed=not is_circuit(path))


def _model(name: str, items: list[str]) -> Input:
    """Whatever the order, the case and the spelling of numbers, and with or without defaults."""
    # One with no size is checked on a stand-in for the coupling.
    build_model(text := f"{name}:{','.join(items)}", chain(2, periodic=False))
    model = MODELS[name]
    defaults = {key.lower(): it.default for key, it in model.couplings.items()}
    identity: dict[str, Any] = {}
    for key, value in (map(str.strip, it.lower().split("=", 1)) for it in items):
        read: Any = {"seed": int, model.size_key: int, "lattice": str}.get(key, float)
        number = value == "true" if key == "periodic" else read(value)
        if number != defaults.get(key, 0):
            identity[key] = number
    size = len(lattice(identity["lattice"]).sites) if "lattice" in identity else None
    return Input(text, (name, identity), size=identity.get(model.size_key, size))


def _has_edges(spec: Spec) -> bool:
    """Whether every point has a coupling that a model with no size can take."""
    couplings = (Options.checked(coupling=it).coupling for it in spec.axes.get("coupling", [None]))
    return all(it not in (None, "line", "graph") for it in couplings)


def _models(name: str, settings: str, spec: Spec, used: set[str]) -> Iterator[Input]:
    """The model at each value of the axes that it has, and does not set itself."""
    model, items = MODELS[name], [it.strip() for it in settings.split(",") if it.strip()]
    own = {it.partition("=")[0].strip().lower() for it in items}
    sizing = {model.size_key, "lattice"}
    if own & sizing:
        own |= sizing
    keys = {it: it for it in (*model.couplings, *COMMON_KEYS)}
    keys = {"size": model.size_key} | keys | {"model_seed": "seed"}
    axes = [
        axis
        for axis, key in keys.items()
        if axis in MODEL_KEYS and axis in spec.axes and key.lower() not in own
    ]
    if not ({"size", "lattice"} & {*axes, *own} or _has_edges(spec)):
        raise InputError(f"the model {name} needs a size; give sizes = [10, 20]")
    used.update(axes)
    for values in product(*(spec.axes[it] for it in axes)):
        added = [f"{keys[axis]}={it}" for axis, it in zip(axes, values, strict=True)]
        yield _model(name, [*added, *items])


def _targets(spec: Spec) -> list[Input]:
    targets, used = list[Input](), set[str]()
    for typed in (_text("a model or a file", it) for it in spec.axes["target"]):
        match, exists = SPECIFICATION.fullmatch(typed), os.path.isfile(spec.base / typed)
        if match and match[1].lower() in MODELS and not exists:
            targets += _models(match[1].lower(), match[2] or "", spec, used)
        elif WRITTEN_OUT.search(typed) and not exists:
            targets.append(Input(typed, typed, timed=not is_circuit(typed)))
        else:
            targets.append(_file(typed, spec.base, f"not one of the models {', '.join(MODELS)}"))
    for axis in (it for it in MODEL_KEYS if it in spec.axes and it not in used):
        raise InputError(f"{axis} applies to no target: it is for a model that leaves it open")
    if "time" in spec.axes and not any(it.timed for it in targets):
        raise InputError("time applies to no target: a circuit takes none")
    if "time" not in spec.axes and any(it.timed for it in targets):
        raise InputError("a Hamiltonian needs an evolution time; give times = [0.5, 1]")
    return targets


def _state(value: object, base: Path) -> Input:
    text = _text("state", value).strip().lower().replace("néel", "neel")
    if text == "neel" or BITS.fullmatch(text):
        return Input(text, text)
    return _file(str(value), base, "neither neel nor a string of bits")


def _coupling(value: object, base: Path) -> Input:
    coupling = Options.checked(coupling=value).coupling
    if isinstance(coupling, str) and coupling not in ("line", "graph"):
        return _file(coupling, base, "neither line nor graph")
    return Input(coupling, coupling)


def _point(target: Input, given: dict[str, Any]) -> Point:
    inputs = {name: it for name, it in given.items() if isinstance(it, Input)}
    given = given | {name: it.value for name, it in inputs.items()}
    if given.get("key") is not None:
        _text("key", given["key"])
    if not target.timed:
        given["time"] = None
    elif given["time"] is None:
        raise InputError("time must be a number, not None")
    options, defaults = asdict(Options.checked(**given).with_a_goal()), asdict(Options())
    if options["time"] == 0:
        options["time"] = 0.0  # and not −0.0
    inputs["target"] = target
    # Defaults are left out, so that a new option renames no point.
    identity = {name: it for name, it in options.items() if it != defaults[name]}
    identity |= {name: it.identity for name, it in inputs.items()}
    stamp = json.dumps([POINT_FORMAT, REPORT_FORMAT, identity], sort_keys=True)
    label = f"{target.identity[0]}-{target.size}" if target.size else Path(target.value).stem
    words = re.findall(r"[A-Za-z0-9]+", label[:40]) or ["target"]
    words += [f"t{options['time']:g}"] if target.timed else []
    return Point(
        "_".join([*words, hashlib.sha256(stamp.encode()).hexdigest()[:16]]),
        {"target": target.value} | options,
        {name: it.content for name, it in inputs.items() if it.content is not None},
        target.size,
    )


def grid_points(spec: Spec) -> list[Point]:
    """The points in the order of the spec, with the targets outermost."""
    distinct = {name: list({repr(it): it for it in at}.values()) for name, at in spec.axes.items()}
    if (count := math.prod(map(len, distinct.values()))) > MAX_POINTS:
        raise TooLargeError(f"the grid has {count:,} points, past the limit of {MAX_POINTS:,}")
    axes = {name: values for name, values in distinct.items() if name in OPTIONS}
    for name, read in (("state", _state), ("coupling", _coupling)):
        if name in axes:
            axes[name] = [it if it is None else read(it, spec.base) for it in axes[name]]
    points: dict[str, Point] = {}
    for target, *values in product(_targets(replace(spec, axes=distinct)), *axes.values()):
        point = _point(target, dict(zip(axes, values, strict=True)))
        points.setdefault(point.name, point)
    return list(points.values())
