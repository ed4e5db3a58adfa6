"""Error against depth, and against the time that the search had run."""

from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes

from tncompile.workflows.page import canvas
from tncompile.workflows.page.canvas import FORMULAS, INK, MANY, OURS, Picture, floored
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.record import FORECAST, WORKING, Point
from tncompile.workflows.results.result import Result

# Filled marks were measured.
MARKS = {
    "exact": ("o", "measured"),
    "bound": ("v", "upper bound"),
    "estimate": ("D", "measured estimate"),
    WORKING: ("o", "working figure"),
}
STAGE_COLOURS = OURS, "#2a9d8f", "#8e5ea2", FORMULAS, "#c2456b", "#7a8594", "#8a6d1f"


def _formula_points(result: Result) -> list[Point]:
    """Those of the report's baseline, and the others of the curve."""
    reported = filter(None, vars(result.baseline).values() if result.baseline else ())
    points = (Point(it.two_qubit_depth, it.error, it.error_kind) for it in reported)
    return sorted({*points, *result._evidence.formulas})


def other_fits(result: Result) -> list[Point]:
    return [it for it in result._record.tried if it.depth != result.two_qubit_depth]


def _frontier(points: Sequence[Point]) -> list[Point]:
    """Those that nothing as shallow beats."""
    kept: list[Point] = []
    for point in sorted(points):
        if not kept or point.error < kept[-1].error:
            kept.append(point)
    return kept


def _marks(axes: Axes, points: Sequence[Point], name: str, colour: str) -> None:
    for kind, (marker, words) in MARKS.items():
        if chosen := [it for it in points if it.kind == kind]:
            axes.plot(
                [it.depth for it in chosen],
                floored(it.error for it in chosen),
                marker,
                color=colour,
                markerfacecolor="white" if kind == WORKING else colour,
                markersize=5.5,
                label=f"{name}: {words}",
            )


def error_against_depth(result: Result) -> Picture:
    figure, axes = canvas.plain(f"two-qubit depth ({result.gate})", "error", 3.9)
    points, depth = _formula_points(result), result.two_qubit_depth
    measured = _frontier([it for it in points if it.kind != FORECAST])
    tried = other_fits(result)
    forecast = [it for it in points if it.kind == FORECAST]
    if len(forecast) > 1:
        depths, errors, _ = zip(*forecast, strict=True)
        label = "formulas: forecast"
        axes.step(depths, floored(errors), "--", where="post", color=FORMULAS, lw=0.8, label=label)
    _marks(axes, measured, "formulas", FORMULAS)
    _marks(axes, tried, "other fits", OURS)
    if result.input_depth is not None:
        axes.axvline(result.input_depth, color=FORMULAS, label="depth of the input")
    label = f"this circuit: {MARKS[result.error_kind][1]}"
    axes.plot(depth, floored([result.error]), "*", color=OURS, mec=INK, mew=0.6, ms=16, label=label)
    shown = [it.error for it in (*measured, *tried, *forecast)]
    canvas.error_axis(axes, [result.error, *shown], result.options["error"])
    right = max(axes.get_xlim()[1], 2)
    axes.set_xlim(-0.03 * right, 1.02 * right)
    canvas.whole_ticks(axes.xaxis)
    canvas.legend(figure)
    return figure


def convergence(result: Result | Learned) -> Picture:
    steps = result._record.steps
    is_fit = isinstance(result, Result)
    figure, axes = canvas.plain("seconds", "working error" if is_fit else "training cost")
    by_stage = defaultdict(list)
    for step in steps:
        by_stage[step.stage].append(step)
    for index, (stage, part) in enumerate(by_stage.items()):
        axes.plot(
            [it.seconds for it in part],
            floored(it.error for it in part),
            ".",
            color=STAGE_COLOURS[index % len(STAGE_COLOURS)],
            markersize=4 if len(part) > 20 else 8,
            rasterized=len(part) > MANY,
            label=stage,
        )
    errors = [it.error for it in steps]
    if result.error is not None:
        errors.append(result.error)
        axes.axhline(*floored([result.error]), color=INK, linewidth=0.9, label="final error")
    canvas.error_axis(axes, errors, result.options["error"])
    canvas.legend(figure)
    return figure
