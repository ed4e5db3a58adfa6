"""Each qubit's own error, along the chain or on the coupling graph."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import Normalize
from scipy.spatial import KDTree

from tncompile.hamiltonians.ordering import Edge
from tncompile.risks.certificate import EXACT_FLOOR
from tncompile.workflows.page import canvas
from tncompile.workflows.page.canvas import FAINT, INK, MANY, OURS, Picture
from tncompile.workflows.page.positions import positions, wrapping
from tncompile.workflows.results.result import Verification

MOST_BARS = 130
ROOM, TALLEST = 7.0, 6.0  # inches for a graph
LARGEST_STEP, LEAST_NUMBERED = 0.8, 0.18  # inches: between neighbours; across a qubit


def _along_chain(errors: Sequence[float], layout: Sequence[int]) -> Picture:
    in_order = list(layout) == sorted(layout)
    name = "qubit" if in_order else "qubit, in the order of the chain"
    figure, axes = canvas.plain(name, "local error", 2.8)
    heights, sites = [errors[qubit] for qubit in layout], len(layout)
    if sites <= MOST_BARS:
        axes.bar(range(sites), heights, color=OURS)
    else:
        axes.plot(heights, color=OURS, linewidth=1, drawstyle="steps-mid")
    canvas.whole_ticks(axes.xaxis)
    if sites <= 24:
        axes.set_xticks(range(sites))
    axes.xaxis.set_major_formatter(lambda it, _: str(layout[int(it)]) if 0 <= it < sites else "")
    axes.ticklabel_format(axis="y", scilimits=(-2, 2), useMathText=True)
    axes.set(xlim=(-0.7, sites - 0.3), ylim=(0, 1.08 * max(*heights, EXACT_FLOOR)))
    axes.grid(False, axis="x")
    return figure


def on_graph(errors: Sequence[float], edges: Sequence[Edge]) -> Picture:
    """Qubits that no edge joins are left out, as on a device they can be most."""
    qubits, ends = np.unique(edges, return_inverse=True)
    errors, edges = [errors[it] for it in qubits], [(low, high) for low, high in ends.tolist()]
    places = positions(len(errors), edges)
    points = np.column_stack([places.real, places.imag])
    diameter = 0.68 * float(np.median(KDTree(points).query(points, [2])[0])) or 0.5
    low, high = points.min(axis=0) - diameter, points.max(axis=0) + diameter
    inches = min(*np.divide((ROOM, TALLEST), high - low), LARGEST_STEP)
    figure = canvas.picture(max(inches * (high - low)[1], 2.2) + 0.2)
    axes, many = figure.add_subplot(aspect="equal"), len(errors) > MANY
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    width = float(np.clip(5 * inches, 0.4, 2))
    lines = []
    for edge, wraps in zip(edges, wrapping(places, edges), strict=True):
        line = points[list(edge)]
        # An edge round the back of a torus is a stub at each end.
        outward = diameter * np.sign(line - line[::-1])
        lines += list(np.stack([line, line + outward], axis=1)) if wraps else [line]
    axes.add_collection(LineCollection(lines, colors=FAINT, lw=width, zorder=1, rasterized=many))
    scale = Normalize(0, max(*errors, EXACT_FLOOR))
    discs = EllipseCollection(
        widths=(drawn := max(diameter, 0.04 / inches)),
        heights=drawn,
        angles=0,
        units="xy",
        offsets=points,
        offset_transform=axes.transData,
        array=errors,
        cmap="viridis",
        norm=scale,
        zorder=2,
        rasterized=many,
    )
    axes.add_collection(discs)
    bar = figure.colorbar(discs, label="local error", shrink=0.85, aspect=18, panchor=False)
    bar.ax.ticklabel_format(axis="y", scilimits=(-2, 2), useMathText=True)
    if inches * diameter >= LEAST_NUMBERED and not many:
        size = min(30 * inches * diameter, 11)
        for qubit, error, (x, y) in zip(qubits, errors, points, strict=True):
            colour = INK if scale(error) > 0.55 else "white"
            axes.text(x, y, str(qubit), ha="center", va="center_baseline", size=size, color=colour)
    return figure


def local_error(result: Verification) -> Picture:
    errors, edges = result.local_errors or (), result._record.edges
    line = {frozenset(it) for it in pairwise(result.layout)}
    if all(frozenset(it) in line for it in edges):
        return _along_chain(errors, result.layout)
    return on_graph(errors, edges)
