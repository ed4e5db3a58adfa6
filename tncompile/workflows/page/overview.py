"""The plots that only a series, or only a learned Hamiltonian, has."""

from tncompile.workflows.learned import Learned
from tncompile.workflows.page import canvas
from tncompile.workflows.page.canvas import FORMULAS, MANY, OURS, Picture, floored
from tncompile.workflows.series import Series

MOST_NAMED = 60


def along_times(series: Series) -> Picture:
    """Our depth beside the formulas' at equal error, and our error beside theirs at equal depth."""
    figure, gate = canvas.picture(5.2), series[0].gate
    depths, errors = figure.subplots(2, sharex=True)
    ordered = sorted(zip(series.times, series, strict=True), key=lambda it: it[0])
    style = {"marker": "o", "markersize": 5 if len(series) < 50 else 2, "linewidth": 1}
    style |= {"rasterized": len(series) > MANY}
    shown: list[float] = []
    for axes, key, rival in (depths, "two_qubit_depth", "error"), (errors, "error", "depth"):
        formulas = [(time, getattr(it.baseline, f"equal_{rival}", None)) for time, it in ordered]
        for rows, colour, label in (
            (formulas, FORMULAS, f"best formula at equal {rival}"),
            (ordered, OURS, "these circuits"),
        ):
            if values := {time: getattr(it, key) for time, it in rows if it}:
                shown = shown + floored(values.values()) if axes is errors else []
                heights = floored(values.values()) if axes is errors else [*values.values()]
                axes.plot([*values], heights, color=colour, label=label, **style)
    canvas.labelled(depths, "", f"two-qubit depth ({gate})").set_ylim(bottom=0)
    canvas.whole_ticks(depths.yaxis)
    canvas.error_axis(canvas.labelled(errors, "time", "error"), shown, series[0].options["error"])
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
