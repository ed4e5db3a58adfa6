"""The plots that only a series, or only a learned Hamiltonian, has."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from tncompile.risks.certificate import EXACT_FLOOR
from tncompile.workflows.page import canvas
from tncompile.workflows.page.canvas import FORMULAS, LOWEST, MANY, OURS, Picture
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.series import Series

MOST_NAMED = 60


def _line(axes: Axes, values: Mapping[float, float], label: str, colour: str) -> None:
    if values:
        times, size = sorted(values), 5 if len(values) < 50 else 2
        heights, many = [values[it] for it in times], len(values) > MANY
        axes.plot(times, heights, "o-", color=colour, label=label, ms=size, lw=1, rasterized=many)


def along_times(series: Series) -> Picture:
    """Our depth beside the formulas' at equal error, and our error beside theirs at equal depth."""
    figure, ours = canvas.picture(5.2), dict(zip(series.times, series, strict=True))
    depths, errors = figure.subplots(2, sharex=True)
    baselines = {time: it.baseline for time, it in ours.items() if it.baseline}
    theirs = {
        time: it.equal_error.two_qubit_depth for time, it in baselines.items() if it.equal_error
    }
    _line(depths, theirs, "best formula at equal error", FORMULAS)
    _line(depths, {time: it.two_qubit_depth for time, it in ours.items()}, "these circuits", OURS)
    # An error of zero, as at time zero, would squeeze all others to the top.
    least = EXACT_FLOOR if any(it.error > EXACT_FLOOR for it in series) else 0
    own = {time: max(it.error, LOWEST) for time, it in ours.items() if it.error >= least}
    rival = {
        time: max(it.equal_depth.error, LOWEST)
        for time, it in baselines.items()
        if it.equal_depth and it.equal_depth.error >= least
    }
    _line(errors, rival, "best formula at equal depth", FORMULAS)
    _line(errors, own, "these circuits", OURS)
    canvas.labelled(depths, "", f"two-qubit depth ({series[0].gate})").set_ylim(bottom=0)
    canvas.whole_ticks(depths.yaxis)
    canvas.labelled(errors, "time", "error")
    canvas.error_axis(errors, [*own.values(), *rival.values()], series[0].options["error"])
    for axes in depths, errors:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return figure


def coefficients(result: Learned) -> Picture:
    found = result.coefficients or {}
    figure, axes = canvas.plain("term", "coefficient")
    if len(found) <= MOST_NAMED:
        axes.bar([*found], [*found.values()], color=OURS)
        axes.tick_params("x", labelrotation=90 * (len(found) > 10), labelsize=8)
        axes.grid(False, axis="x")
    else:
        axes.plot([*found.values()], ".", color=OURS, rasterized=len(found) > MANY)
    return figure
