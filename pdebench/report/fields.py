"""Figures of solutions and errors: curves, maps, snapshots and slices."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.bench.snapshots import SLICES
from pdebench.bench.targets import Targets
from pdebench.report.canvas import entitle, grow, legend, panels, plain, wrapped
from pdebench.report.colours import line_styles
from pdebench.report.maps import BAR_ROOM, Arrays, Map, draw_maps, panel_size, streamlines, trim, value_scale
from pdebench.report.ticks import logarithmic
from pdebench.symbolic.program import Array

MOST_PANELS = 12
LEAST_SHARE = 1e-16  # of a solution's size: round-off, which stands in for 0 on a logarithmic scale

_PROFILES = 5  # even times, or values of a parameter, at which a solution on a line is drawn
_DIGITS = 5  # of a position in a label, at least
_LIGHTEST = 0.85  # of their colour scale, whose end is too pale for a line
_MOST_COLUMNS = 4
_ALONE, _AMONG_OTHERS = (3.8, 3.0), (2.7, 2.4)  # inches of a panel
_MAP_GAP = 0.35  # inches between two maps, which share their labels
_TITLE_LINE, _TITLE_CHARACTER = 0.15, 0.07  # inches, over a panel
_DARK_SHARE = 0.3  # of a map of errors may be black: the smallest errors are only where the sign changes
_LEAST_SPAN = 100  # of a logarithmic colour scale, so that even errors do not look varied


def plane(case: Case, arrays: Arrays) -> dict[str, Array]:
    """The lines of the two coordinates that a map shows."""
    return {name: arrays[name] for name in case.coordinates if len(arrays[name]) > SLICES}


def _positions(case: Case, name: str, values: Array) -> list[str]:
    """With as many digits as tell them apart."""
    digits = next((n for n in range(_DIGITS, 17) if len({f"{x:.{n}g}" for x in values}) == len(values)), 17)
    return [f"{name} = {x:.{digits}g}" + " (switch)" * bool(name == case.time and x in case.switches) for x in values]


def slices(case: Case, arrays: Arrays, values: Array) -> list[Map]:
    """One map for two axes; else one for each snapshot or slice."""
    shape = [len(line) for line in plane(case, arrays).values()]
    for d, name in enumerate(case.coordinates):
        if 1 < len(arrays[name]) <= SLICES:
            titles = _positions(case, name, arrays[name])
            return [Map(plain(title), np.reshape(values.take(i, d), shape)) for i, title in enumerate(titles)]
    return [Map("", values.reshape(shape))]


def _held(case: Case, arrays: Arrays) -> str:
    """A line of the title, for the coordinates that all panels take at one value."""
    held = [f"{name} = {arrays[name][0]:.3g}" for name in case.coordinates if len(arrays[name]) == 1]
    return f"\nat {', '.join(held)}" * bool(held)


def solution_figure(case: Case, name: str, arrays: Arrays, colour: str = "black") -> Figure:
    """One solution: all its unknowns. `colour` is that of its method."""
    if len(case.coordinates) == 1:
        figure = _curves(case, arrays, colour)
    elif len(case.coordinates) == 2 and (stepped := next(iter(case.family[::-1]), case.time)):
        figure = _maps_with_profiles(case, arrays, stepped)
    else:
        figure = _maps(case, arrays)
    entitle(figure, f"{case.name}\n{name}{_held(case, arrays)}")
    return figure


def _curves(case: Case, arrays: Arrays, colour: str) -> Figure:
    """Each unknown has a panel, since their sizes may differ by orders."""
    (along,), count = case.coordinates, len(case.unknowns)
    columns = ceil(count / ceil(count / 3))
    figure, axes = panels(ceil(count / columns), columns, (5, 3.2) if count == 1 else (3.2, 2.6))
    for ax, unknown in zip(axes.flat, case.unknowns, strict=False):
        ax.plot(arrays[along], arrays[unknown], color=colour)
        ax.set(xlabel=plain(along), ylabel=plain(unknown))
    for ax in axes.flat[count:]:
        ax.remove()
    return figure


def _maps_with_profiles(case: Case, arrays: Arrays, stepped: str) -> Figure:
    """For two coordinates, of which one is time or a parameter: the map, and curves at a few of its values."""
    d, line = case.coordinates.index(stepped), arrays[stepped]
    along, wanted = case.coordinates[1 - d], np.linspace(line[0], line[-1], _PROFILES)
    if stepped == case.time:
        wanted = np.append(wanted, case.switches)
    else:  # a parameter's line is even in its own scale
        wanted = line[np.linspace(0, len(line) - 1, _PROFILES).astype(int)]
    chosen = np.unique(np.abs(line[:, None] - wanted).argmin(axis=0))
    colours = colormaps["viridis"](np.linspace(0, _LIGHTEST, len(chosen)))
    figure, axes = panels(len(case.unknowns), 2, _ALONE, gaps=(BAR_ROOM + 0.85, 0.7))
    for row, unknown in zip(axes, case.unknowns, strict=True):
        maps = [Map("", arrays[unknown])]
        draw_maps(figure, row[None, :1], maps, plane(case, arrays), value_scale(maps), unknown)
        for i, label, colour in zip(chosen, _positions(case, stepped, line[chosen]), colours, strict=True):
            row[1].plot(arrays[along], arrays[unknown].take(i, d), color=colour, label=plain(label))
        row[1].set(xlabel=plain(along), ylabel=plain(unknown))
    legend(axes[0, 1], axes[0, 1].lines[:])
    return figure


def _maps(case: Case, arrays: Arrays) -> Figure:
    """Each unknown has a block of rows. Those of a flow's first component carry the streamlines."""
    lines = plane(case, arrays)
    sliced = {unknown: slices(case, arrays, arrays[unknown]) for unknown in case.unknowns}
    count = len(sliced[case.unknowns[0]])
    rows = ceil(count / _MOST_COLUMNS)
    size = panel_size(case, lines, _ALONE if count == 1 else _AMONG_OTHERS)
    figure, axes = panels(
        rows * len(sliced), ceil(count / rows), size, BAR_ROOM, (_MAP_GAP, 0.6 if count == 1 else 0.8)
    )
    speed = max((np.abs(np.nan_to_num(arrays[name])).max() for name in case.velocity.values()), default=0.0)
    used = {}
    for block, (unknown, maps) in zip(np.split(axes, len(sliced)), sliced.items(), strict=True):
        norm = value_scale(maps, speed * (unknown in case.velocity.values()))
        used[unknown] = draw_maps(figure, block, maps, lines, norm, unknown)
        trim(used[unknown], case)
    if set(lines) <= set(case.velocity):
        across, up = (case.velocity[name] for name in lines)
        for ax, u, v in zip(used[across], sliced[across], sliced[up], strict=True):
            streamlines(ax, lines, u, v)
    return figure


def error_figure(case: Case, named: Mapping[str, Record], solutions: Mapping[str, Arrays], truth: Arrays) -> Figure:
    """Each solution's largest error over the unknowns, and over the slices, on one logarithmic scale."""
    targets = Targets(case.truth)
    # A system's unknowns are on one scale only as shares of their ranges.
    as_shares = len(case.unknowns) > 1 and case.truth.by_unknown and targets.scales.all()
    scales = targets.scales if as_shares else np.ones(len(case.unknowns))
    quantity = f"error / {targets.scale_name.removeprefix('the ')}" if as_shares else "absolute error"
    floor = max((targets.own_errors / scales).max(), LEAST_SHARE * (1 if as_shares else case.truth.size or 1))
    errors = {}
    for name, arrays in list(solutions.items())[:MOST_PANELS]:
        each = [np.abs(arrays[u] - truth[u]) / scale for u, scale in zip(case.unknowns, scales, strict=True)]
        errors[name] = np.fmax(np.nan_to_num(np.max(each, axis=0), posinf=0), floor)
        if case.is_shaped:
            errors[name][np.isnan(arrays[case.unknowns[0]])] = np.nan
    if len(case.coordinates) == 1:
        styles = line_styles(named[name] for name in errors)
        figure = _error_curves(case.coordinates[0], truth, errors, styles, quantity)
    else:
        figure = _error_maps(case, truth, errors, floor, quantity)
    over = ", greatest over the slices" * (len(case.coordinates) > 2)
    is_blank = not any((error > floor).any() for error in errors.values())
    blank = f"\ntoo small to measure: below {floor:.1e} everywhere" * is_blank
    entitle(figure, f"{case.name}: error{over}{_held(case, truth)}{blank}")
    return figure


def _error_curves(along: str, truth: Arrays, errors: Arrays, styles: Sequence[dict[str, Any]], quantity: str) -> Figure:
    figure, ((ax,),) = panels(1, 1, (5, 3.2))
    for (name, error), style in zip(errors.items(), styles, strict=True):
        ax.plot(truth[along], error, **style | {"marker": None}, label=name, linewidth=1)
    ax.set(xlabel=plain(along), ylabel=quantity)
    logarithmic(ax)
    legend(ax, ax.lines[:])
    return figure


def _error_maps(case: Case, truth: Arrays, errors: Arrays, floor: float, quantity: str) -> Figure:
    lines, columns = plane(case, truth), min(len(errors), _MOST_COLUMNS if len(errors) > 6 else 3)
    columns = 2 if len(errors) == 4 else columns
    size = panel_size(case, lines, _ALONE if columns == 1 else _AMONG_OTHERS)
    width = max(12, int((size[0] - _MAP_GAP) / _TITLE_CHARACTER) - 2)
    maps = [
        Map(wrapped(name, width, 3), np.fmax.reduce([item.values for item in slices(case, truth, error)]))
        for name, error in errors.items()
    ]
    more = _TITLE_LINE * max(item.title.count("\n") for item in maps)
    down = more + (0.8 if len(maps) % columns else 0.45)  # a short last row leaves labels under the one above
    figure, axes = panels(ceil(len(maps) / columns), columns, size, BAR_ROOM, (_MAP_GAP, down))
    seen = [item.values[~np.isnan(item.values)] for item in maps]
    seen = [values for values in seen if len(values)] or [np.array([floor])]
    top, dark = max(values.max() for values in seen), min(float(np.quantile(values, _DARK_SHARE)) for values in seen)
    bottom = max(floor, min(dark, top / _LEAST_SPAN))  # what cannot be measured is black
    trim(draw_maps(figure, axes, maps, lines, LogNorm(bottom, max(top, _LEAST_SPAN * bottom)), quantity), case)
    grow(figure, top=more)
    return figure
