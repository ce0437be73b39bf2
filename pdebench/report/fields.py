"""Figures of solutions and errors: curves, maps, snapshots and slices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, NullLocator

from pdebench.bench.records import Case
from pdebench.bench.targets import Targets
from pdebench.bench.truth import SLICES
from pdebench.report.canvas import panels, plain
from pdebench.symbolic.program import Array

Arrays = Mapping[str, Array]
MOST_PANELS = 12
LEAST_SHARE = 1e-16  # of a solution's size: round-off, which stands in for 0 on a logarithmic scale

MOST_STRETCH = 20  # a shape whose sides differ by more than this is not drawn to scale

_PROFILES = 5  # times at which a solution in one space dimension is drawn
_LABELS = 0.8, 0.85  # inches of a panel that its labels take, across and up
_BAR_GAP, _BAR_WIDTH = 0.1, 0.12  # inches
_OVERSHOOT = 0.01  # of a colour scale: values further beyond it put arrows on the bar
_DARK_SHARE = 0.3  # of a map of errors may be black: the smallest errors are only where the sign changes
_LEAST_SPAN = 100  # of a logarithmic colour scale, so that even errors do not look varied


@dataclass(frozen=True)
class Map:
    title: str
    values: Array  # indexed [horizontal, vertical]


def plane(case: Case, arrays: Arrays) -> list[str]:
    """The two coordinates that a map shows."""
    return [name for name in case.coordinates if len(arrays[name]) > SLICES]


def slices(case: Case, arrays: Arrays, values: Array) -> list[Map]:
    """One map for two axes; else one for each snapshot or slice."""
    cut = [d for d, name in enumerate(case.coordinates) if len(arrays[name]) <= SLICES]
    maps = []
    for index in np.ndindex(*(values.shape[d] for d in cut)):
        at = dict(zip(cut, index, strict=True))
        title = ", ".join(f"{case.coordinates[d]} = {arrays[case.coordinates[d]][i]:.3g}" for d, i in at.items())
        maps.append(Map(title, values[tuple(at.get(d, slice(None)) for d in range(values.ndim))]))
    return maps


def draw_maps(figure: Figure, axes: Sequence[Any], maps: Sequence[Map], lines: Arrays, norm: Any, label: str) -> None:
    """Maps on one colour scale, with its bar to the right of the last column."""
    (across, x), (up, y) = lines.items()
    colours = "magma" if isinstance(norm, LogNorm) else "RdBu_r" if norm.vmin == -norm.vmax else "viridis"
    for ax, item in zip(axes, maps, strict=False):
        extent = x[0], x[-1], y[0], y[-1]
        image = ax.imshow(
            item.values.T, colours, norm, origin="lower", extent=extent, aspect="auto", interpolation="none"
        )
        ax.set(title=item.title, xlabel=plain(across), ylabel=plain(up))
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    boxes = [ax.get_position() for ax in axes]
    left, bottom, inch = max(b.x1 for b in boxes), min(b.y0 for b in boxes), 1 / figure.get_figwidth()
    bar = figure.add_axes((left + _BAR_GAP * inch, bottom, _BAR_WIDTH * inch, max(b.y1 for b in boxes) - bottom))
    beyond = any((item.values > norm.vmax + _OVERSHOOT * (norm.vmax - norm.vmin)).any() for item in maps)
    figure.colorbar(image, bar, label=plain(label), extend="both" if beyond else "neither")
    bar.yaxis.set_minor_locator(NullLocator())
    for ax in axes[len(maps) :]:
        ax.remove()


def region_path(loops: Sequence[Sequence[tuple[float, float]]]) -> Path:
    return Path.make_compound_path(*(Path([*loop, loop[0]], closed=True) for loop in loops))


def _stretch(case: Case, lines: Arrays) -> float | None:
    """A map's width over its height, where it is drawn to scale: for a shape or a flow."""
    width, height = (np.ptp(line) for line in lines.values())
    to_scale = (case.is_shaped or case.velocity) and case.time not in lines
    return float(width / height) if to_scale and 1 / MOST_STRETCH < width / height < MOST_STRETCH else None


def _panel(case: Case, lines: Arrays, plain_size: tuple[float, float]) -> tuple[float, float]:
    """In inches, with its labels. One that is drawn to scale keeps its area."""
    if (stretch := _stretch(case, lines)) is None:
        return plain_size
    side = np.sqrt(np.prod(np.subtract(plain_size, _LABELS)))
    return _LABELS[0] + side * stretch**0.5, _LABELS[1] + side / stretch**0.5


def _trimmed(axes: Sequence[Any], case: Case, lines: Arrays) -> None:
    """Cut the maps along the true outline. They are first continued a little, so that no step of the grid shows."""
    for ax in axes:
        if _stretch(case, lines):
            ax.set_aspect("equal")
        if case.loops:
            rim = ax.add_patch(PathPatch(region_path(case.loops), fill=False, linewidth=0.6))
            (image,) = ax.images
            image.set(data=_continued(np.ma.filled(image.get_array(), np.nan)), clip_path=rim)


def _continued(values: Array) -> Array:
    """Each NaN takes the nearest value."""
    from scipy.ndimage import distance_transform_edt  # slow to import

    return np.asarray(values[tuple(distance_transform_edt(np.isnan(values), return_indices=True)[1])])


def _streamlines(axes: Sequence[Any], case: Case, arrays: Arrays, lines: Arrays) -> None:
    components = [slices(case, arrays, arrays[case.velocity[name]]) for name in lines]
    for ax, across, up in zip(axes, *components, strict=False):
        u, v = (np.ma.masked_invalid(item.values.T) for item in (across, up))
        if u.any() or v.any():
            ax.streamplot(*lines.values(), u, v, color="white", density=0.8, linewidth=0.5, arrowsize=0.6)
            ax.set(xlim=ax.images[0].get_extent()[:2], ylim=ax.images[0].get_extent()[2:])


def value_scale(maps: Sequence[Map]) -> Normalize:
    finite = np.concatenate([item.values[np.isfinite(item.values)] for item in maps] + [np.zeros(0)])
    return Normalize(finite.min(), finite.max()) if finite.size else Normalize(0, 1)


def solution_figure(case: Case, name: str, arrays: Arrays) -> Figure:
    """One solution: all its unknowns."""
    if len(case.coordinates) == 1:
        figure, axes = panels(1, 1, (5, 3.2), margin=0.3)
        for unknown in case.unknowns:
            axes[0, 0].plot(arrays[case.coordinates[0]], arrays[unknown], label=plain(unknown))
        axes[0, 0].set(xlabel=plain(case.coordinates[0]), ylabel=plain(", ".join(case.unknowns)))
        axes[0, 0].legend()
    else:
        lines = {name: arrays[name] for name in plane(case, arrays)}
        rows = [slices(case, arrays, arrays[unknown]) for unknown in case.unknowns]
        profiles = len(case.coordinates) == 2 and case.time is not None
        size = _panel(case, lines, (3.8, 3) if len(rows[0]) == 1 else (2.7, 2.4))
        figure, axes = panels(len(rows), len(rows[0]) + profiles, size)
        for row, maps, unknown in zip(axes, rows, case.unknowns, strict=True):
            if profiles and case.time:
                _snapshots(row[0], case.coordinates, case.time, arrays, unknown)
            draw_maps(figure, row[profiles:], maps, lines, value_scale(maps), unknown)
            _trimmed(row[profiles:], case, lines)
        if set(lines) <= set(case.velocity):
            _streamlines(axes[case.unknowns.index(case.velocity[next(iter(lines))])], case, arrays, lines)
    figure.suptitle(f"{plain(case.name)} ({plain(name)})")
    return figure


def _snapshots(ax: Any, coordinates: Sequence[str], time: str, arrays: Arrays, unknown: str) -> None:
    d = coordinates.index(time)
    space = coordinates[1 - d]
    for i in np.linspace(0, len(arrays[time]) - 1, _PROFILES).astype(int):
        ax.plot(arrays[space], arrays[unknown].take(i, d), label=f"{plain(time)} = {arrays[time][i]:.3g}")
    ax.set(xlabel=plain(space), ylabel=plain(unknown))
    ax.legend()


def error_figure(case: Case, solutions: Mapping[str, Arrays], truth: Arrays) -> Figure:
    """Each solution's largest error over the unknowns, and over the slices, on one logarithmic scale."""
    targets = Targets(case.truth)
    # A system's unknowns are on one scale only as shares of their ranges.
    as_shares = len(case.unknowns) > 1 and case.truth.by_unknown and targets.scales.all()
    scales = targets.scales if as_shares else np.ones(len(case.unknowns))
    quantity = "error / range" if as_shares else "absolute error"
    floor = max((targets.own_errors / scales).max(), LEAST_SHARE * (1 if as_shares else case.truth.size or 1))
    errors = {}
    for name, arrays in list(solutions.items())[:MOST_PANELS]:
        each = [np.abs(arrays[u] - truth[u]) / scale for u, scale in zip(case.unknowns, scales, strict=True)]
        errors[name] = np.fmax(np.nan_to_num(np.max(each, axis=0), posinf=0), floor)
        if case.is_shaped:
            errors[name][np.isnan(arrays[case.unknowns[0]])] = np.nan
    if len(case.coordinates) == 1:
        figure, axes = panels(1, 1, (5, 3.2), margin=2.9)
        for name, error in errors.items():
            axes[0, 0].semilogy(truth[case.coordinates[0]], error, label=plain(name), linewidth=1)
        axes[0, 0].set(xlabel=plain(case.coordinates[0]), ylabel=quantity)
        axes[0, 0].legend(loc="upper left", bbox_to_anchor=(1, 1))
    else:
        maps = [
            Map(plain(name, 36), np.fmax.reduce([item.values for item in slices(case, truth, error)]))
            for name, error in errors.items()
        ]
        lines = {name: truth[name] for name in plane(case, truth)}
        columns = min(len(maps), 4 if len(maps) > 6 else 3)
        size = _panel(case, lines, (3.6, 3) if columns == 1 else (2.7, 2.4))
        figure, axes = panels(ceil(len(maps) / columns), columns, size)
        seen = [
            np.append(item.values[~np.isnan(item.values)], [floor] * bool(np.isnan(item.values).all())) for item in maps
        ]
        top, bottom = max(values.max() for values in seen), min(np.quantile(values, _DARK_SHARE) for values in seen)
        draw_maps(figure, axes.ravel(), maps, lines, LogNorm(min(bottom, top / _LEAST_SPAN), top), quantity)
        _trimmed(axes.ravel()[: len(maps)], case, lines)
    figure.suptitle(f"{plain(case.name)}: error" + ", greatest over the slices" * (len(case.coordinates) > 2))
    return figure
