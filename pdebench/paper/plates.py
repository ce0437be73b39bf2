"""Figures in the manner of the source papers."""

from collections.abc import Mapping, Sequence
from math import ceil
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure

from pdebench.bench.records import Record
from pdebench.paper.readings import Row
from pdebench.paper.tables import band, middle, or_infinite
from pdebench.report.canvas import entitle, grow, legend, panels
from pdebench.report.colours import METHODS, colour_of, line_styles
from pdebench.report.maps import BAR_ROOM, Arrays, Map, draw_maps, value_scale
from pdebench.report.table import scientific
from pdebench.report.ticks import label_powers, logarithmic
from pdebench.symbolic.program import Array

_FAR_LARGER = 10  # beside an error so many times its size, another shows only on a logarithmic scale
_APART = 1.4  # inches more before the column of errors, for the colour bar of the solutions
_BAR = 0.45  # of the distance between two examples
_ROW, _BESIDE_NAMES = 0.26, 0.7  # inches for a published row, and the share of the width that its name leaves


def maps_plate(title: str, lines: Arrays, solutions: Sequence[Map], errors: Sequence[Map]) -> Figure:
    """Solutions on the colour scale of the first, and in the last column signed errors on another."""
    columns = ceil(len(solutions) / 2)
    figure, axes = panels(2, columns + 1, (2.7, 2.9), BAR_ROOM, gaps=(0.35, 0.45))
    grow(figure, right=_APART)
    for ax in axes[:, -1]:
        ax.set_position(ax.get_position().translated(_APART / figure.get_figwidth(), 0))
    lettered = [
        Map(f"({ascii_lowercase[i]}) {item.title}", item.values) for i, item in enumerate([*solutions, *errors])
    ]
    draw_maps(figure, axes[:, :-1], lettered[: len(solutions)], lines, value_scale(solutions[:1]), "u")
    least, most = (extreme(np.abs(item.values).max() for item in errors) for extreme in (min, max))
    norm = Normalize(-most, most)
    if 0 < _FAR_LARGER * least <= most:
        norm = SymLogNorm(10.0 ** np.floor(np.log10(least)), vmin=-most, vmax=most)
    draw_maps(figure, axes[:, -1:], lettered[len(solutions) :], lines, norm, "ANN − exact")
    entitle(figure, title)
    return figure


def time_plate(title: str, series: Mapping[str, Mapping[int, Sequence[Record]]]) -> Figure:
    """The median time of the runs of each length."""
    figure, ((ax,),) = panels(1, 1, (4.6, 3.2))
    styles = line_styles(next(iter(by_steps.values()))[0] for by_steps in series.values())
    for (name, by_steps), style in zip(series.items(), styles, strict=True):
        ax.plot(
            list(by_steps), [1e3 * middle(r.seconds for r in runs) for runs in by_steps.values()], **style, label=name
        )
    ax.set(xlabel="training steps T", ylabel="time, set-up included (ms)", ylim=(0, None))
    legend(ax)
    entitle(figure, title)
    return figure


def _grid(record: Record) -> str:
    return f"{record.nodes[0]}²"


def bars_plate(title: str, pairs: Mapping[str, tuple[Record, Sequence[Record]]]) -> Figure:
    """FDM's time beside the network's, each labelled with its points and the error that it bought."""
    figure, ((ax,),) = panels(1, 1, (5.6, 3.4))
    handles = {}
    for x, (fdm, trained) in enumerate(pairs.values()):
        names = f"FDM, five-point{', Gauss–Seidel' * bool(fdm.options.get('solver'))}", f"ANN, T = {trained[0].steps}"
        for shift, runs, name in zip((-_BAR / 2, _BAR / 2), ([fdm], trained), names, strict=True):
            milliseconds, error = 1e3 * middle(r.seconds for r in runs), middle(r.max_error for r in runs)
            handles[name] = ax.bar(x + shift, milliseconds, _BAR, label=name, color=colour_of(runs[0]))
            ax.bar_label(
                handles[name], [f"{_grid(runs[0])} points\nerror {scientific(error)}"], fontsize=6.5, padding=2
            )
    ax.set(xticks=range(len(pairs)), xticklabels=list(pairs), ylabel="time, set-up included (ms)", yscale="log")
    ax.set_ylim(1, 4 * ax.get_ylim()[1])
    label_powers(ax.yaxis)
    legend(ax, list(handles.values()))
    unlike = [
        f"In {name} it sets {_grid(fdm)} nodes against {_grid(trained[0])} training points"
        for name, (fdm, trained) in pairs.items()
        if fdm.nodes != trained[0].nodes
    ]
    entitle(figure, "\n".join([title, *unlike]))
    return figure


def readings_plate(title: str, rows: Sequence[Row]) -> Figure:
    """The error of every reading, over the published band."""
    figure, ((ax,),) = panels(1, 1, (7, 1.0 + _ROW * len(rows)))
    handles = {}
    for y, row in enumerate(rows):
        lo, hi = band(row.error)
        handles["band"] = ax.barh(y, hi - lo, 0.9, lo, color="0.8", label="published band")
        errors = np.array([or_infinite(run.max_error) for run in row.runs])
        heights = y + np.linspace(-0.3, 0.3, len(errors))  # apart, so that equal errors all show
        label = "FDM on one grid" if row.dw is None else "one reading of the network"
        (handles[label],) = ax.plot(errors, heights, ".", color=colour_of(row.runs[0]), markersize=3, label=label)
    ax.set(yticks=range(len(rows)), ylim=(len(rows) - 0.4, -0.6), xlabel="maximum error")
    ax.set_yticklabels([f"Table {row.table}, row {row.number}: {row.method}" for row in rows])
    ax.set_position(ax.get_position().shrunk(_BESIDE_NAMES, 1).anchored("E", ax.get_position()))
    ax.use_sticky_edges = False
    logarithmic(ax, "x")
    legend(ax, list(handles.values()))
    entitle(figure, title)
    return figure


def tutorial_plate(title: str, loss: Array, solution: Arrays, exact: Array) -> Figure:
    figure = Figure((9, 3.8))
    ax = figure.add_axes((0.08, 0.14, 0.38, 0.7))
    ax.plot(np.arange(1, len(loss) + 1), loss, linewidth=0.5, color=METHODS["adam"])
    ax.set(xlabel="epoch", ylabel="loss: mean squared scaled residual", title="(a) training")
    logarithmic(ax)
    surface: Any = figure.add_axes((0.5, 0.05, 0.46, 0.8), projection="3d", computed_zorder=False)
    x, y = np.meshgrid(solution["x"], solution["y"], indexing="ij")
    surface.plot_surface(x, y, solution["u"], cmap="viridis", rcount=16, ccount=16, alpha=0.85)
    dots = np.s_[::16, ::16]
    surface.scatter(x[dots], y[dots], exact[dots], color="black", s=6, depthshade=False)
    surface.set(xlabel="x", ylabel="y", zlabel="u", title="(b) the network, with exact values as dots")
    figure.suptitle(title)
    return figure
