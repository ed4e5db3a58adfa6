"""What the plots share. None touches pyplot or its global settings."""

import io
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tncompile.risks.certificate import EXACT_FLOOR

OURS, FORMULAS, FAINT, INK = "#1f5fbf", "#d9730d", "#c3c9d2", "#1d2430"
WIDTH = 8.6  # inches
LOWEST = 1e-16  # where an error of zero is drawn
MANY = 400  # marks, past which they are stored as pixels


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def picture(height: float) -> Picture:
    return Picture((WIDTH, height), layout="constrained")


def labelled(axes: Axes, x: str, y: str) -> Axes:
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e9ecf0")
    return axes


def plain(x: str, y: str, height: float = 3.4) -> tuple[Picture, Axes]:
    figure = picture(height)
    return figure, labelled(figure.add_subplot(), x, y)


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def floored(errors: Iterable[float]) -> list[float]:
    return [max(it, LOWEST) for it in errors]


def error_axis(axes: Axes, errors: Iterable[float], goal: float | None = None) -> None:
    """A logarithmic axis that holds these errors and the goal, with the rounding band marked."""
    shown = floored([*errors, *filter(None, [goal])])
    low, high = min(shown) / 4, min(max(shown) * 4, 2)
    if goal:
        axes.axhline(goal, color=INK, linewidth=0.8, linestyle=":", label="goal")
    if low < EXACT_FLOOR:
        axes.axhspan(low, EXACT_FLOOR, color="#f0f2f5", zorder=0, label="rounding")
        high = max(high, 10 * EXACT_FLOOR)
    axes.set(yscale="log", ylim=(low, high))


def legend(figure: Figure) -> None:
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
