"""Which plots a result has, and what each shows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tncompile.errors import InputError
from tncompile.workflows.page.canvas import Picture
from tncompile.workflows.page.circuit import circuit
from tncompile.workflows.page.local import local_error
from tncompile.workflows.page.overview import along_times, coefficients
from tncompile.workflows.page.search import convergence, error_against_depth, other_fits
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.record import WORKING
from tncompile.workflows.results.report import Report
from tncompile.workflows.results.result import Result, Verification
from tncompile.workflows.series import Series


class Plot(NamedTuple):
    """Without `draw`, the caption says why there is nothing to show."""

    title: str
    caption: str
    draw: Callable[[], Picture] | None = None


def _depth(result: Result) -> Plot:
    if result.stop_reason == "derived":
        return Plot("Error against depth", "An inverse or a power has no search to show.")
    kinds = {it.kind for it in other_fits(result)}
    notes = {
        "Filled marks rest on measurements of exported circuits.": True,
        "Hollow ones are uncertified figures of fits that were given up.": WORKING in kinds,
        "Formulas are the best Trotter circuits found in the same gate.": result.baseline,
        "Any dashed line is only a forecast for them, from a few qubits.": result.baseline,
        "This circuit is itself one of them.": result.ansatz == "formula",
    }
    caption = " ".join(note for note, applies in notes.items() if applies)
    return Plot("Error against depth", caption, partial(error_against_depth, result))


def _convergence(result: Result | Learned) -> Plot:
    if len(result._record.steps) < 2:
        return Plot("Convergence", "No fit took any steps for this circuit.")
    caption = "The optimiser's own figures, which are not certified."
    if isinstance(result, Result):
        caption += " They jump where the search turns to another depth or start."
        caption += " Most are for one slice of the time." * (result.slices > 1)
    return Plot("Convergence", caption, partial(convergence, result))


def _local(result: Verification) -> Plot:
    if result.state:
        return Plot("Local error", "A circuit for one start state has no mean over states.")
    if result.local_errors is None:
        return Plot("Local error", "This error was not measured qubit by qubit.")
    if not any(result.local_errors):
        return Plot("Local error", "On each qubit, it is too small to measure.")
    caption = "An estimate of each qubit's own mean infidelity over random product states."
    return Plot("Local error", caption, partial(local_error, result))


def plots(result: Report) -> dict[str, Plot]:
    found = {}
    if isinstance(result, Series):
        caption = "Each time has its own circuit. Errors under 1e-12 are drawn only if all are."
        return {
            "times": Plot("Depth and error against time", caption, partial(along_times, result))
        }
    assert isinstance(result, Verification | Learned)
    if isinstance(result, Result):
        found["depth"] = _depth(result)
    if isinstance(result, Learned) and result.coefficients:
        caption = "The Hamiltonian that was learned."
        found["coefficients"] = Plot("Coefficients", caption, partial(coefficients, result))
    if isinstance(result, Result | Learned):
        found["convergence"] = _convergence(result)
    if isinstance(result, Verification):
        found["local"] = _local(result)
    caption = "Time runs to the right, and each gate sits as early as it can."
    return found | {"circuit": Plot("Circuit", caption, partial(circuit, result))}


def plot(result: Report, name: str | None) -> Picture:
    found = plots(result)
    name = next(key for key, it in found.items() if it.draw) if name is None else name
    if not isinstance(name, str) or name not in found:
        raise InputError(f"the plot must be one of {', '.join(found)}, not {name!r}")
    if (draw := found[name].draw) is None:
        raise InputError(f"there is no {name} plot. {found[name].caption}")
    return draw()
