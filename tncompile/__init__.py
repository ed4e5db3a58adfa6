"""Compile Hamiltonian evolution into shallow circuits, with an error figure that is measured."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tncompile.errors import InputError, TooLargeError

if TYPE_CHECKING:
    from tncompile.workflows.compile import compile
    from tncompile.workflows.inspect import Inspection, inspect
    from tncompile.workflows.job import Progress
    from tncompile.workflows.result import Result, Verification
    from tncompile.workflows.verify import verify

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Inspection",
    "Progress",
    "Result",
    "TooLargeError",
    "Verification",
    "compile",
    "inspect",
    "verify",
]

# These load on first use, so that `tncompile --help` does not wait for numpy.
_MODULES = {
    "compile": "compile",
    "inspect": "inspect",
    "Inspection": "inspect",
    "Progress": "job",
    "Result": "result",
    "Verification": "result",
    "verify": "verify",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tncompile' has no attribute {name!r}")
    return getattr(import_module(f"tncompile.workflows.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
