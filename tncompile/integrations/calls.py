"""Calling `compile` from inside a transpiler, which has its own ways to fail and to stop."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from qiskit.transpiler import TranspilerError

import tncompile
from tncompile.errors import InputError
from tncompile.integrations.hardware import GATES
from tncompile.options import Options


@contextmanager
def transpiler_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise TranspilerError(f"tncompile: {error}") from error


def checked(given: Mapping[str, Any], known: tuple[str, ...]) -> Options:
    """Refuse an option that is unknown or has a bad value."""
    if unknown := sorted(given.keys() - known):
        raise InputError(f"there is no option {unknown[0]!r}; there are {', '.join(known)}")
    options = Options.checked(**given)
    if options.gate not in GATES:
        raise InputError(f"no device runs {options.gate}; use the gate {' or '.join(GATES)}")
    return options


def compiled(target: object, **options: Any) -> tncompile.Result:
    """`compile`, except that Ctrl-C stops the transpiler and not just this one search."""
    result = tncompile.compile(target, **options)
    assert isinstance(result, tncompile.Result)
    if result.stop_reason == "interrupted":
        raise KeyboardInterrupt
    return result
