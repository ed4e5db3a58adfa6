"""The command that repeats a call."""

import inspect
import numbers
import os
import shlex
from collections.abc import Callable, Mapping
from typing import Any

OPERANDS = "target", "circuit", "data"
LISTS = "times", "placement"  # of numbers, which the caller has checked
UNSAID = "progress", "quiet", "checkpoint"  # they do not change the result
LONGEST = 4096  # characters of a text that is still spelled out


def _literal(value: object) -> str | float | None:
    """The value as it can be typed, unless it is an object or a long text."""
    if isinstance(value, str | os.PathLike):
        return text if len(text := os.fspath(value)) <= LONGEST else None
    if isinstance(value, numbers.Real):
        if isinstance(value, numbers.Integral):
            return value if isinstance(value, bool) else int(value)
        return float(value)
    return None


def command_line(function: Callable[..., object], arguments: Mapping[str, Any]) -> str:
    """For the shell or, where an argument is an object, a Python call that has its name for it."""
    given = {}
    for name, parameter in inspect.signature(function).parameters.items():
        value = arguments[name]
        literal = value if name in LISTS else _literal(value)
        is_default = value is None or (literal is not None and literal == parameter.default)
        if not is_default and name not in UNSAID:
            given[name] = literal
    if None in given.values():
        typed = (
            ("" if name in OPERANDS else f"{name}=") + (name if it is None else repr(it))
            for name, it in given.items()
        )
        return f"tncompile.{function.__name__}({', '.join(typed)})"
    if "times" in given:
        given.setdefault("output", "circuits")
    words = ["tncompile", function.__name__.replace("_", "-")]
    for name, it in given.items():
        text = ",".join(map(repr, it)) if isinstance(it, list) else str(it)
        flag = "--" + name.replace("_", "-")
        if name in OPERANDS:
            words.append("./" * text.startswith("-") + text)
        else:
            words += (
                [flag] if it is True else [f"{flag}={text}"] if text[:1] == "-" else [flag, text]
            )
    return shlex.join(words)
