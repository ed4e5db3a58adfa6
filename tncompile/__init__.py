"""Compile Hamiltonian evolution into shallow circuits, with an error figure that is measured."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tncompile.errors import InputError, TooLargeError

if TYPE_CHECKING:
    from tncompile.risks.averages import UnitaryRisks, unitary_risks
    from tncompile.targets.ensembles import sample_states
    from tncompile.targets.pairs import Pairs
    from tncompile.targets.pairs_reader import load_pairs
    from tncompile.targets.states import States
    from tncompile.workflows.compile import compile
    from tncompile.workflows.inspect import Inspection, inspect
    from tncompile.workflows.job import Progress
    from tncompile.workflows.learning.capacity import (
        Capacity,
        capacity,
        data_fisher_metric,
        least_states,
        lie_algebra_dimension,
    )
    from tncompile.workflows.learning.fast_forward import FastForward, fast_forward
    from tncompile.workflows.learning.learn import learn
    from tncompile.workflows.learning.make_pairs import make_pairs
    from tncompile.workflows.results.learned import Learned
    from tncompile.workflows.results.result import Result, Verification
    from tncompile.workflows.results.saved import load
    from tncompile.workflows.series import Series
    from tncompile.workflows.sweep.run import Sweep, SweepProgress, sweep
    from tncompile.workflows.verify import verify

__version__ = "0.1.0"
__all__ = [
    "Capacity",
    "FastForward",
    "InputError",
    "Inspection",
    "Learned",
    "Pairs",
    "Progress",
    "Result",
    "Series",
    "States",
    "Sweep",
    "SweepProgress",
    "TooLargeError",
    "UnitaryRisks",
    "Verification",
    "capacity",
    "compile",
    "data_fisher_metric",
    "fast_forward",
    "inspect",
    "learn",
    "least_states",
    "lie_algebra_dimension",
    "load",
    "load_pairs",
    "make_pairs",
    "sample_states",
    "sweep",
    "unitary_risks",
    "verify",
]

# These load on first use, so that `tncompile --help` does not wait for numpy.
_MODULES = {
    "risks.averages": ("UnitaryRisks", "unitary_risks"),
    "targets.ensembles": ("sample_states",),
    "targets.pairs": ("Pairs",),
    "targets.pairs_reader": ("load_pairs",),
    "targets.states": ("States",),
    "workflows.learning.capacity": (
        "Capacity",
        "capacity",
        "data_fisher_metric",
        "least_states",
        "lie_algebra_dimension",
    ),
    "workflows.compile": ("compile",),
    "workflows.learning.fast_forward": ("FastForward", "fast_forward"),
    "workflows.inspect": ("Inspection", "inspect"),
    "workflows.job": ("Progress",),
    "workflows.learning.learn": ("learn",),
    "workflows.results.learned": ("Learned",),
    "workflows.learning.make_pairs": ("make_pairs",),
    "workflows.results.result": ("Result", "Verification"),
    "workflows.results.saved": ("load",),
    "workflows.series": ("Series",),
    "workflows.sweep.run": ("Sweep", "SweepProgress", "sweep"),
    "workflows.verify": ("verify",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"tncompile.{module}"), name)
    raise AttributeError(f"module 'tncompile' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
