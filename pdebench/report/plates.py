"""Figures in the manner of the source papers."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from pdebench.problem.program import Array
from pdebench.report.canvas import COLOURS, panels
from pdebench.report.fields import Arrays, Map, draw_maps, value_scale


def maps_plate(title: str, lines: Arrays, solutions: Sequence[Map], errors: Sequence[Map]) -> Figure:
    """Solutions on one colour scale, and in the last column signed errors on another."""
    columns = ceil(len(solutions) / 2)
    figure, axes = panels(2, columns + 1, (3.3, 2.8))
    lettered = [Map(f"({chr(97 + i)}) {item.title}", item.values) for i, item in enumerate([*solutions, *errors])]
    for ax in axes[:, :columns].ravel():  # room for the first colour bar
        box = ax.get_position()
        ax.set_position((box.x0 - 0.045 * ax.get_subplotspec().colspan.start, box.y0, box.width - 0.035, box.height))
    draw_maps(figure, axes[:, :columns].ravel(), lettered[: len(solutions)], lines, value_scale(solutions), "u")
    reach = max(np.abs(item.values).max() for item in errors)
    draw_maps(figure, axes[:, columns], lettered[len(solutions) :], lines, Normalize(-reach, reach), "ANN − exact")
    figure.suptitle(title)
    return figure


def time_plate(title: str, series: Mapping[str, Mapping[int, float]]) -> Figure:
    figure, axes = panels(1, 1, (4.6, 3.2), margin=0.3)
    for (name, seconds), marker in zip(series.items(), "os^", strict=False):
        axes[0, 0].plot(list(seconds), 1e3 * np.array(list(seconds.values())), marker=marker, label=name)
    axes[0, 0].set(xlabel="training steps T", ylabel="time, set-up included (ms)", ylim=(0, None))
    axes[0, 0].legend()
    figure.suptitle(title)
    return figure


def bars_plate(title: str, groups: Sequence[str], series: Mapping[str, Sequence[tuple[float, float]]]) -> Figure:
    """Bars of time, each labelled with the error that it bought."""
    figure, axes = panels(1, 1, (5.6, 3.2), margin=0.3)
    ax, width = axes[0, 0], 0.8 / len(series)
    for i, (name, pairs) in enumerate(series.items()):
        positions = np.arange(len(groups)) + (i - (len(series) - 1) / 2) * width
        bars = ax.bar(positions, [1e3 * seconds for seconds, _ in pairs], width, label=name, color=COLOURS[3 * i])
        ax.bar_label(bars, [f"error\n{error:.1e}" for _, error in pairs], fontsize=7, padding=2)
    ax.set(xticks=range(len(groups)), xticklabels=groups, ylabel="time, set-up included (ms)")
    ax.margins(y=0.2)
    ax.legend(loc="upper left")
    figure.suptitle(title)
    return figure


def tutorial_plate(title: str, loss: Array, solution: Arrays, exact: Array) -> Figure:
    figure = Figure((9, 3.8))
    ax = figure.add_axes((0.08, 0.14, 0.38, 0.7))
    ax.semilogy(np.arange(1, len(loss) + 1), loss, linewidth=0.5)
    ax.set(xlabel="epoch", ylabel="loss: mean squared scaled residual", title="(a) training")
    ax.minorticks_off()
    surface: Any = figure.add_axes((0.5, 0.05, 0.46, 0.8), projection="3d", computed_zorder=False)
    x, y = np.meshgrid(solution["x"], solution["y"], indexing="ij")
    surface.plot_surface(x, y, solution["u"], cmap="viridis", rcount=16, ccount=16, alpha=0.85)
    dots = np.s_[::16, ::16]
    surface.scatter(x[dots], y[dots], exact[dots], color="black", s=6, depthshade=False)
    surface.set(xlabel="x", ylabel="y", zlabel="u", title="(b) the network, with exact values as dots")
    figure.suptitle(title)
    return figure
