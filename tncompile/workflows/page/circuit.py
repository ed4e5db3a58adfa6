"""The circuit: gate by gate as far as that is legible and, if there is more, a map of it all."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap

from tncompile.workflows.page import canvas
from tncompile.workflows.page.canvas import FAINT, FORMULAS, OURS, Picture
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.report import Exportable
from tncompile.workflows.results.result import Verification

WIRES, COLUMNS = 20, 84  # that are drawn gate by gate
MAP_SITES, MAP_LAYERS = 250, 500  # pixels
SQUARES, SHADES = "#8a94a3", LinearSegmentedColormap.from_list("shades", ["white", OURS])


class Gate(NamedTuple):
    """A two-qubit gate, or a run of one-qubit gates before the two-qubit gates of its layer."""

    layer: int
    sites: tuple[int, ...]
    strength: float


def _gates(result: Verification | Learned) -> list[Gate]:
    """Each as early as it can be. A gate's strength is the sum of its angles, if it has any."""
    if isinstance(result, Exportable):
        listed = [(it.sites, sum(map(abs, it.angles))) for it in result._program.instructions]
    else:
        site_of = np.argsort(result.layout).tolist()
        listed = [(tuple(site_of[it] for it in where), 0) for where in result._record.gates]
    free, gates = [0] * max(result.qubits, 2), []
    for sites, strength in listed:
        layer = max(free[site] for site in sites)
        gates.append(Gate(layer, tuple(sorted(sites)), strength))
        if len(sites) == 2:
            free[sites[0]] = free[sites[1]] = layer + 1
    return gates


def _columns(
    gates: Sequence[Gate], wires: int
) -> tuple[dict[tuple[int, ...], list[int]], list[int]]:
    """The columns of the gates on each set of sites, and the column at which each layer starts.

    Gates of one layer that would cover each other get columns of their own.
    """
    by_layer = defaultdict(set)
    for layer, sites, _ in gates:
        if sites[0] < wires:
            by_layer[layer].add(sites)
    columns, starts = defaultdict(list), [0]
    for layer in range(max(by_layer, default=0) + 1):
        if starts[-1] >= COLUMNS:
            break
        ends: list[int] = []
        for sites in sorted(by_layer[layer]):
            lane = -1
            if len(sites) == 2:
                lane = next((k for k, end in enumerate(ends) if end < sites[0]), len(ends))
                ends[lane : lane + 1] = [sites[1]]
            columns[sites].append(starts[-1] + 1 + lane)
        starts.append(starts[-1] + 1 + len(ends))
    return columns, starts


def _diagram(axes: Axes, gates: Sequence[Gate], result: Verification | Learned) -> int:
    """Returns the number of layers that it shows."""
    wires = min(result.qubits, WIRES)
    columns, starts = _columns(gates, wires)
    placed = [(x, sites) for sites, xs in columns.items() for x in xs]
    pairs = [[(x, it[0]), (x, it[1])] for x, it in placed if len(it) == 2]
    singles = np.reshape([(x, it[0]) for x, it in placed if len(it) == 1], (-1, 2))
    size = float(np.clip(330 / starts[-1], 3.6, 7))
    axes.hlines(range(wires), -1, starts[-1], color=FAINT, linewidth=0.8, zorder=1)
    axes.add_collection(LineCollection(pairs, colors=OURS, linewidth=size / 4))
    axes.plot(*singles.T, "s", color=SQUARES, ms=size, mew=0, label="one-qubit gates")
    ends = np.reshape(pairs, (-1, 2)).T
    axes.plot(*ends, "o", color=OURS, ms=size, mew=0, label=result.gate or "two-qubit gate")
    readout = result._program.readout if isinstance(result, Exportable) else None
    layers = min(len(starts) - 1, result.two_qubit_depth)
    if readout and readout.measurements and layers == result.two_qubit_depth:
        read = np.argsort(result.layout)[[it[0] for it in readout.measurements]]
        axes.plot([starts[-1]] * len(read), read, "D", color=FORMULAS, ms=size, label="measured")
    ticks = range(0, layers, 1 + layers // 22)
    axes.set_xticks([(starts[k] + starts[k + 1]) / 2 for k in ticks], [str(k + 1) for k in ticks])
    axes.set_yticks(range(wires), [f"q{it}" for it in result.layout[:wires]])
    axes.set(xlim=(-1.2, max(starts[-1], 12) + 0.6), ylim=(wires - 0.4, -0.6))
    axes.set_xlabel("layer", loc="left")
    axes.tick_params(length=0, labelsize=8.5)
    axes.spines[:].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize=9)
    return layers


def _map(axes: Axes, gates: Sequence[Gate], result: Verification | Learned) -> None:
    """Each pixel is a mean over its qubits and layers."""
    angled = any(it.strength for it in gates if len(it.sites) == 2)
    sizes = result.qubits, result.two_qubit_depth
    cells = [
        (site, layer, strength if angled else 1)
        for layer, sites, strength in gates
        for site in sites * (len(sites) == 2)
    ]
    sites, layers, weights = np.transpose(cells)
    # Whole numbers of sites and layers to a pixel, or the picture would have stripes of its own.
    strides = [-(-size // most) for size, most in zip(sizes, (MAP_SITES, MAP_LAYERS), strict=True)]
    edges = [np.r_[0:size:stride, size] for size, stride in zip(sizes, strides, strict=True)]
    means = np.histogram2d(sites, layers, edges, weights=weights)[0]
    means /= np.outer(*map(np.diff, edges))
    mesh = axes.pcolormesh(
        edges[1] + 0.5, edges[0] - 0.5, means, cmap=SHADES, vmin=0, rasterized=True
    )
    label = f"{result.gate} angle" if angled else "share in a gate"
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.015, 0, 0.015, 1)), label=label)
    axes.set(xlabel="layer", ylabel="qubit", yinverted=True)
    axes.set_title("The whole circuit", loc="left", size=10)
    canvas.whole_ticks(axes.xaxis)
    canvas.whole_ticks(axes.yaxis)
    axes.yaxis.set_major_formatter(
        lambda it, _: str(result.layout[int(it)]) if 0 <= it < result.qubits else ""
    )


def circuit(result: Verification | Learned) -> Picture:
    gates, wires = _gates(result), min(result.qubits, WIRES)
    depth, height = result.two_qubit_depth, 0.95 + wires * (0.3 if wires < 9 else 0.19)
    cropped = wires < result.qubits or len(_columns(gates, wires)[1]) <= depth
    mapped = cropped and depth > 0
    figure = canvas.picture(height + 2.7 * mapped)
    grid = figure.add_gridspec(1 + mapped, height_ratios=[height - 0.9, 1.9][: 1 + mapped])
    layers = _diagram(axes := figure.add_subplot(grid[0]), gates, result)
    if cropped:
        title = f"{wires} of {result.qubits} qubits, {layers} of {depth} layers"
        axes.set_title(title, loc="left", size=10)
    if mapped:
        _map(figure.add_subplot(grid[1]), gates, result)
    return figure
