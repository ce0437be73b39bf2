"""Figures in the manner of the source papers."""

from collections.abc import Mapping, Sequence
from math import ceil
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure

from pdebench.report.canvas import panels
from pdebench.report.colours import COLOURS
from pdebench.report.maps import Arrays, Map, draw_maps, value_scale
from pdebench.symbolic.program import Array

_FAR_LARGER = 10  # beside an error so many times its size, another shows only on a logarithmic scale


def maps_plate(title: str, lines: Arrays, solutions: Sequence[Map], errors: Sequence[Map]) -> Figure:
    """Solutions on the colour scale of the first, and in the last column signed errors on another."""
    columns = ceil(len(solutions) / 2)
    figure = Figure((2.7 * columns + 4.7, 5.6))
    frame = {"bottom": 0.09, "top": 0.88, "hspace": 0.45}
    left = figure.subplots(2, columns, gridspec_kw={"left": 0.07, "right": 0.56, "wspace": 0.35, **frame})
    right = figure.subplots(2, 1, gridspec_kw={"left": 0.7, "right": 0.89, **frame})
    lettered = [
        Map(f"({ascii_lowercase[i]}) {item.title}", item.values) for i, item in enumerate([*solutions, *errors])
    ]
    draw_maps(figure, left, lettered[: len(solutions)], lines, value_scale(solutions[:1]), "u")
    least, most = (extreme(np.abs(item.values).max() for item in errors) for extreme in (min, max))
    norm = Normalize(-most, most)
    if 0 < _FAR_LARGER * least <= most:
        norm = SymLogNorm(10.0 ** np.floor(np.log10(least)), vmin=-most, vmax=most)
    draw_maps(figure, right[:, None], lettered[len(solutions) :], lines, norm, "ANN − exact")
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
        bars = ax.bar(positions, [1e3 * seconds for seconds, _ in pairs], width, label=name, color=COLOURS[i])
        ax.bar_label(bars, [f"error\n{error:.1e}" for _, error in pairs], fontsize=7, padding=2)
    ax.set(xticks=range(len(groups)), xticklabels=groups, ylabel="time, set-up included (ms)")
    ax.set_yscale("log")
    ax.set_ylim(1, 4 * ax.get_ylim()[1])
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
