"""A region with the conditions on each of its parts, as a figure."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch

from pdebench.bench.views import boundary_loops
from pdebench.geometry.box import lengths, space_axes
from pdebench.reading.loaded import LoadedProblem
from pdebench.report.canvas import plain
from pdebench.report.colours import COLOURS
from pdebench.report.maps import MOST_STRETCH, region_path
from pdebench.report.region import by_conditions

_CURVE_POINTS, _SURFACE_POINTS = 200, 600
_LABEL_WIDTH = 52  # characters


def region_figure(problem: LoadedProblem) -> Figure:
    """In a plane the outline; beyond it, points of the surfaces in the first three coordinates."""
    box, space = problem.axes, space_axes(problem.axes)[:3]
    figure = Figure((9.5, 4.5))
    ax: Any = figure.add_axes((0.08, 0.12, 0.52, 0.78), projection="3d" if len(space) == 3 else None)
    ax.locator_params(nbins=5)
    if problem.outline:
        ax.add_patch(PathPatch(region_path(boundary_loops(problem)), facecolor="0.93", edgecolor="none"))
    for k, (text, parts) in enumerate(by_conditions(problem).items()):
        label = "\n".join(plain(line, _LABEL_WIDTH) for line in text.split("; "))
        style = {"color": COLOURS[k % len(COLOURS)], "label": label, "clip_on": False}
        if problem.outline:
            s = np.append(np.linspace(0, 1, _CURVE_POINTS), np.nan)
            lines = [curve.at(np.nan_to_num(s)) + 0 * s[:, None] for part in parts for curve in part.curves]
            ax.plot(*np.concatenate(lines)[:, space].T, "--" if parts[0].is_interface else "-", linewidth=2, **style)
        else:
            points = np.concatenate([part.sample(_SURFACE_POINTS).points for part in parts])[:, space]
            ax.plot(*points.T, *[0 * points] * (len(space) == 1), ".", markersize=1.5 if len(space) > 1 else 9, **style)
    ax.set(**{f"{axis}label": plain(box[d].name) for axis, d in zip("xyz", space, strict=False)})
    if len(space) > 1 and lengths(box)[space].max() < MOST_STRETCH * lengths(box)[space].min():
        ax.set_aspect("equal")
    figure.legend(loc="center left", bbox_to_anchor=(0.63, 0.5), markerscale=6 if len(space) > 2 else 1)
    figure.suptitle(plain(problem.name))
    return figure
