"""Fields over a plane as coloured maps: their panels, colour bars, outlines and streamlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, NullLocator

from pdebench.bench.manifest import Case
from pdebench.report.canvas import LABELS, plain
from pdebench.report.ticks import label_powers, power_text
from pdebench.symbolic.program import Array

Arrays = Mapping[str, Array]

MOST_STRETCH = 20  # a shape whose sides differ by more than this is not drawn to scale
BAR_ROOM = 1.3  # inches for a colour bar with its labels

_BAR_GAP, _BAR_WIDTH = 0.22, 0.12  # inches; the gap clears the last tick label of the map
_TICKS_PER_INCH = 1.7
_OVERSHOOT = 0.01  # of a colour scale: values further beyond it put arrows on the bar
_FLAT = 1e-12  # of its size: a field that varies less is constant, and its round-off is not drawn
_OFF_CENTRE = 1.005  # the very middle of a scale lies between two colours, where round-off would show
_STILL = 1e-6  # of a flow's speed, the default accuracy: the same for a component


@dataclass(frozen=True)
class Map:
    title: str
    values: Array  # indexed [horizontal, vertical]


def value_scale(maps: Sequence[Map], speed: float = 0.0) -> Normalize:
    """`speed` is that of the flow whose component the maps show."""
    finite = np.concatenate([item.values[np.isfinite(item.values)] for item in maps] + [np.zeros(0)])
    least, most = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    if most - least <= max(_FLAT * abs(most), _STILL * speed):
        half = (max(abs(most), speed) or 1) / 2
        return Normalize(least - half, most + half * _OFF_CENTRE)
    return Normalize(least, most)


def panel_size(case: Case, lines: Arrays, plain_size: tuple[float, float]) -> tuple[float, float]:
    """In inches, with its labels. A shape or a flow is drawn to scale, and keeps the panel's area."""
    width, height = (np.ptp(line) for line in lines.values())
    to_scale = (case.is_shaped or case.velocity) and not {case.time, *case.family} & set(lines)
    if not (to_scale and 1 / MOST_STRETCH < width / height < MOST_STRETCH):
        return plain_size
    side, stretch = np.sqrt(np.prod(np.subtract(plain_size, LABELS))), np.sqrt(width / height)
    return LABELS[0] + side * stretch, LABELS[1] + side / stretch


def draw_maps(figure: Figure, axes: Any, maps: Sequence[Map], lines: Arrays, norm: Any, label: str) -> list[Any]:
    """Maps on one colour scale, in a block of axes, with the bar to its right. Returns the axes that were used."""
    (across, x), (up, y) = lines.items()
    colours = "magma" if isinstance(norm, LogNorm) else "RdBu_r" if norm.vmin == -norm.vmax else "viridis"
    columns, used = axes.shape[1], list(axes.flat[: len(maps)])
    for k, (ax, item) in enumerate(zip(used, maps, strict=True)):
        pixels, extent = item.values[np.ix_(_even(x), _even(y))].T, (x[0], x[-1], y[0], y[-1])
        image = ax.imshow(pixels, colours, norm, origin="lower", extent=extent, aspect="auto", interpolation="none")
        ax.set_title(item.title)
        inches = ax.get_position().size * figure.get_size_inches()
        outermost = k + columns >= len(maps), k % columns == 0
        for axis, name, length, is_outer in zip((ax.xaxis, ax.yaxis), (across, up), inches, outermost, strict=True):
            bins = max(2, round(_TICKS_PER_INCH * length))
            axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10]))
            axis.set_label_text(plain(name))
            axis.set_visible(is_outer)
    _colour_bar(figure, list(axes.flat), image, maps, label)
    for ax in axes.flat[len(maps) :]:
        ax.remove()
    return used


def _even(line: Array) -> Any:
    """The nearest nodes to evenly spaced ones: the times of switches are extra."""
    return np.rint(np.interp(np.linspace(line[0], line[-1], len(line)), line, np.arange(len(line)))).astype(int)


def _colour_bar(figure: Figure, axes: Sequence[Any], image: Any, maps: Sequence[Map], label: str) -> None:
    boxes, norm = [ax.get_position() for ax in axes], image.norm
    left, bottom, inch = max(b.x1 for b in boxes), min(b.y0 for b in boxes), 1 / figure.get_figwidth()
    bar = figure.add_axes((left + _BAR_GAP * inch, bottom, _BAR_WIDTH * inch, max(b.y1 for b in boxes) - bottom))
    beyond = any((item.values > norm.vmax + _OVERSHOOT * (norm.vmax - norm.vmin)).any() for item in maps)
    figure.colorbar(image, bar, label=plain(label), extend="both" if beyond else "neither")
    bar.yaxis.set_minor_locator(NullLocator())
    bar.yaxis.set_offset_position("left")  # away from the panel's title
    if isinstance(norm, LogNorm):
        label_powers(bar.yaxis)
    elif isinstance(norm, SymLogNorm):
        bar.yaxis.set_major_formatter(lambda x, _: power_text(x))


def region_path(loops: Sequence[Sequence[tuple[float, float]]]) -> Path:
    return Path.make_compound_path(*(Path([*loop, loop[0]], closed=True) for loop in loops))


def trim(axes: Sequence[Any], case: Case) -> None:
    """Cut the maps along the true outline. They are first continued a little, so that no step of the grid shows."""
    for ax in axes if case.loops else ():
        rim = ax.add_patch(PathPatch(region_path(case.loops), fill=False, linewidth=0.6))
        (image,) = ax.images
        image.set(data=_continued(np.ma.filled(image.get_array(), np.nan)), clip_path=rim)


def _continued(values: Array) -> Array:
    """Each NaN takes the nearest value."""
    from scipy.ndimage import distance_transform_edt  # slow to import

    return np.asarray(values[tuple(distance_transform_edt(np.isnan(values), return_indices=True)[1])])


def streamlines(ax: Any, lines: Arrays, across: Map, up: Map) -> None:
    u, v = (np.ma.masked_invalid(item.values.T) for item in (across, up))
    if u.any() or v.any():
        ax.streamplot(*lines.values(), u, v, color="white", density=0.8, linewidth=0.5, arrowsize=0.6)
        ax.set(xlim=ax.images[0].get_extent()[:2], ylim=ax.images[0].get_extent()[2:])
