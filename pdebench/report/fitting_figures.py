"""Figures of an inverse problem: the fit over its readings, the functions that were found, and error against time."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pdebench.bench.fit_standings import Ranking, found_errors
from pdebench.bench.manifest import Case
from pdebench.bench.names import slug
from pdebench.bench.records import Record
from pdebench.bench.store import Store
from pdebench.report.canvas import entitle, legend, panels, plain
from pdebench.report.colours import colour_of, line_styles
from pdebench.report.fields import LEAST_SHARE, MOST_PANELS, plane
from pdebench.report.maps import BAR_ROOM, Arrays, Map, draw_maps, panel_size, trim, value_scale
from pdebench.report.ticks import logarithmic

_BAND = 2  # standard errors, or deviations of the noise: about 95% lie within
_PANEL = 3.8, 3.0  # inches
_MAP_GAP = 1.9  # inches after a map, for its colour bar and the next panel's labels
_INK = 1500  # square points that the dots of all readings share, so that many do not hide the fit
_DOTS = 2, 22  # square points of one, at least and at most
_MOST_MAPS = 3  # of found functions, beside the true one


def fit_figures(store: Store, case: Case, named: Mapping[str, Record]) -> Iterator[tuple[str, Figure]]:
    """The readings are drawn with the best fit."""
    ranked = sorted(
        (name for name in named if named[name].misfit or named[name].found), key=lambda n: _rank(case, named[n])
    )
    fits = {name: arrays for name in ranked[:MOST_PANELS] if (arrays := store.arrays(named[name].key))}
    yield from figures_of_fits(case, named, fits)


def figures_of_fits(
    case: Case, named: Mapping[str, Record], fits: Mapping[str, Arrays]
) -> Iterator[tuple[str, Figure]]:
    """`fits` holds each one's arrays, the best first."""
    for name, arrays in list(fits.items())[:1]:
        if "readings.fit" in arrays:
            yield "fit", _fit_figure(case, name, named[name], arrays)
    for n, (function, arguments) in enumerate(case.sought.items(), 1):
        if arguments and fits:
            figure = (
                _function_curves(function, arguments[0], named, fits)
                if len(arguments) == 1
                else _function_maps(case, function, fits)
            )
            held = f"\nat the middle of {', '.join(arguments[2:])}" * (len(arguments) > 2)
            entitle(figure, f"{case.name}: {function}({', '.join(arguments)}) as it was found{held}")
            yield f"found-{n}-{slug(function)}", figure


def _rank(case: Case, record: Record) -> tuple[bool, float]:
    """Converged ones first; then by the error of what was found, or else by the misfit."""
    errors = found_errors(record, case.truth) if case.truth.found else [m or 0 for m in record.misfit.values()]
    return record.status != "converged", max(errors, default=0)


def _fit_figure(case: Case, name: str, record: Record, arrays: Arrays) -> Figure:
    """For each unknown that was read: the fit with the readings, and what is left of them."""
    read = [m for m in range(len(case.unknowns)) if np.isfinite(arrays["readings.values"][:, m]).any()]
    is_map, along = len(case.coordinates) == 2, case.time or case.coordinates[0]
    size = panel_size(case, plane(case, arrays), _PANEL) if is_map else _PANEL
    figure, axes = panels(len(read), 2, size, gaps=(_MAP_GAP if is_map else 0.9, 0.85))
    handles = []
    for row, m in zip(axes, read, strict=True):
        unknown, is_read = case.unknowns[m], np.isfinite(arrays["readings.values"][:, m])
        points, values, fit = (arrays[f"readings.{key}"][is_read] for key in ("points", "values", "fit"))
        values, fit = values[:, m], fit[:, m]
        dots: dict[str, Any] = {"s": np.clip(_INK / len(values), *_DOTS), "color": "0.25", "linewidths": 0}
        if is_map:
            _map_with_readings(figure, row[0], case, arrays, unknown, points, values, dots["s"])
        elif len(case.coordinates) == 1:
            row[0].scatter(points[:, 0], values, **dots)
            handles = row[0].plot(arrays[along], arrays[unknown], color=colour_of(record), label="fit")
            row[0].set(xlabel=plain(along), ylabel=plain(unknown))
        else:
            row[0].scatter(fit, values, **dots)
            handles = row[0].plot(np.sort(fit)[[0, -1]], np.sort(fit)[[0, -1]], color=colour_of(record), label="fit")
            row[0].set(xlabel=f"fitted {plain(unknown)}", ylabel=f"{plain(unknown)} as it was read")
        noise = _BAND * (record.noise.get(unknown) or 0)
        band = row[1].axhspan(-noise, noise, color=colour_of(record), alpha=0.2, linewidth=0, label=f"±{_BAND} × noise")
        readings = row[1].scatter(points[:, case.coordinates.index(along)], values - fit, **dots, label="readings")
        row[1].set(xlabel=plain(along), ylabel=f"reading − fit of {plain(unknown)}")
    legend(axes[0, 1], [readings, *handles, band])
    entitle(figure, f"{case.name}: the fit and the readings\n{name}")
    return figure


def _map_with_readings(
    figure: Figure, ax: Any, case: Case, arrays: Arrays, unknown: str, points: Any, values: Any, area: float
) -> None:
    """The dots are on the map's colour scale, so that one which the fit misses stands out."""
    maps = [Map("", arrays[unknown])]
    scale = value_scale([*maps, Map("", values)])
    trim(draw_maps(figure, np.array([[ax]]), maps, plane(case, arrays), scale, unknown), case)
    colours = ax.images[0].to_rgba(values)
    ax.scatter(*points.T, s=2 * area, c=colours, edgecolors="white", linewidths=min(0.5, area / 16), clip_on=False)


def _function_curves(function: str, argument: str, named: Mapping[str, Record], fits: Mapping[str, Arrays]) -> Figure:
    """The best has a band of standard errors."""
    figure, ((ax,),) = panels(1, 1, (5, 3.2))
    key, handles = f"found.{function}", list[Any]()
    for (name, arrays), style in zip(fits.items(), line_styles(named[name] for name in fits), strict=True):
        x, y, band = arrays[f"{key}.at.{argument}"], arrays[key], _BAND * arrays[f"{key}.uncertainty"]
        handles += ax.plot(x, y, **style | {"marker": None}, linewidth=1.2, label=name, zorder=2 + (not handles))
        if len(handles) == 1:
            label = f"its ±{_BAND} standard errors"
            handles.append(ax.fill_between(x, y - band, y + band, color=style["color"], alpha=0.2, lw=0, label=label))
            if f"{key}.true" in arrays:
                handles += ax.plot(x, arrays[f"{key}.true"], "k--", linewidth=1, label="truth", zorder=4)
            ax.autoscale_view()
            ax.set_ylim(ax.get_ylim())  # a fit that went astray must not flatten the others
    ax.set(xlabel=plain(argument), ylabel=plain(function))
    legend(ax, handles)
    return figure


def _function_maps(case: Case, function: str, fits: Mapping[str, Arrays]) -> Figure:
    """The best few and the truth on one scale, and under them the best one's standard error and error."""
    key, best = f"found.{function}", next(iter(fits.values()))
    lines = {argument: best[f"{key}.at.{argument}"] for argument in case.sought[function][:2]}
    maps = [Map(plain(name, 30), arrays[key]) for name, arrays in list(fits.items())[:_MOST_MAPS]]
    errors = [Map("standard error of the first", best[f"{key}.uncertainty"])]
    if f"{key}.true" in best:
        maps.append(Map("truth", best[f"{key}.true"]))
        errors.append(Map("its error", np.abs(best[key] - best[f"{key}.true"])))
    is_plane = list(lines) == case.coordinates[:2]
    size = panel_size(case, lines, (2.7, 2.4)) if is_plane else (2.7, 2.4)
    figure, axes = panels(2, len(maps), size, BAR_ROOM, (0.35, 0.85))
    used = draw_maps(
        figure, axes[:1], maps, lines, value_scale([maps[0], maps[-1]] if len(errors) > 1 else maps[:1]), function
    )
    used += draw_maps(figure, axes[1:], errors, lines, value_scale(errors), f"error of {function}")
    trim(used if is_plane else [], case)
    return figure


def error_time_figure(case: Case, ranking: Ranking) -> Figure:
    """A large mark for each contender's median time and error, and a faint one for each sample."""
    figure, ((ax,),) = panels(1, 1, (4.6, 3.6))
    field, handles = [s for s in ranking.field if s in ranking.order()], []
    for standing, style in zip(field, line_styles(s.first for s in field), strict=True):
        mark = style | {"linestyle": "none"}
        for record in (record for record in standing.samples if standing.share(record) < inf):
            ax.plot(record.seconds, max(standing.share(record), LEAST_SHARE), **mark, alpha=0.3, markersize=4)
        error = max(standing.share(standing.typical), LEAST_SHARE)
        handles += ax.plot(standing.timing(0).median, error, **mark, markersize=7, label=standing.label)
    handles.append(ax.axhline(ranking.floors.max(), color="0.3", linewidth=0.8, linestyle=":", label="equal below"))
    ax.set(
        xlabel="time of the whole fit (s)",
        ylabel=f"error of {'what was found' if case.truth.found else 'the solution'}",
    )
    logarithmic(ax, "xy")
    legend(ax, handles)
    entitle(figure, case.name)
    return figure
