"""Figures of histories, of outputs, and of work against precision."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.report.canvas import entitle, legend, panels, plain
from pdebench.report.colours import line_styles
from pdebench.report.fields import LEAST_SHARE, MOST_PANELS
from pdebench.report.ticks import logarithmic
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.report.comparison import Comparison

_ACROSS = 3  # panels of outputs in a row
_MARKERS = 8  # along a history
_WIDE = 100  # histories whose lengths differ by this factor get a logarithmic axis of steps


def history_figure(
    title: str, labels: tuple[str, str], named: Mapping[str, Record], histories: Mapping[str, tuple[Array, Array]]
) -> Figure:
    """Each history is its steps and its values, and `labels` names those. A value of 0 leaves a gap."""
    figure, ((ax,),) = panels(1, 1, (4.6, 3.2))
    shown = dict(list(histories.items())[:MOST_PANELS])
    ends = [steps[-1] for steps, _ in shown.values()]
    is_wide = max(ends) > _WIDE * min(ends)
    for (name, (steps, values)), style in zip(shown.items(), line_styles(named[n] for n in shown), strict=True):
        marked = (np.geomspace if is_wide else np.linspace)(1, steps[-1], _MARKERS)
        style["markevery"] = np.searchsorted(steps, marked.round()).tolist() if len(steps) > 3 * _MARKERS else 1
        style["zorder"] = 2 + 1 / (1 + len(values))  # a short run may be the start of a long one
        ax.plot(steps, np.where(values > 0, values, np.nan), **style, markersize=3.5, linewidth=1.2, label=name)
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    logarithmic(ax, "xy" if is_wide else "y")
    legend(ax, ax.lines[:])
    entitle(figure, title)
    return figure


def outputs_figure(case: Case, named: Mapping[str, Record]) -> Figure | None:
    """One panel for each output that is a curve, with a band for each row's estimated error."""
    curves = list(dict.fromkeys(name for r in named.values() for name, own in r.outputs.items() if len(own) > 1))
    if not curves:
        return None
    curves = curves[:MOST_PANELS]
    columns = min(len(curves), _ACROSS)
    figure, axes = panels(-(-len(curves) // columns), columns, (3.6, 3))
    shown, handles = dict(list(named.items())[:MOST_PANELS]), {}
    for ax, name in zip(axes.ravel(), curves, strict=False):
        for (label, record), style in zip(shown.items(), line_styles(shown.values()), strict=True):
            if readings := record.outputs.get(name):
                x, y, error = np.array([[*r.at.values(), r.value, r.error] for r in readings], float).T
                (handles[label],) = ax.plot(x, y, **style | {"marker": None}, label=label, linewidth=1)
                ax.fill_between(x, y - error, y + error, color=style["color"], alpha=0.2, linewidth=0)
                ax.set(xlabel=plain(next(iter(readings[0].at))), title=plain(name))
                if x[0] > 0 and not np.allclose(np.diff(x), x[1] - x[0], atol=0):  # a parameter over decades
                    ax.set_xscale("log")
    legend(axes[0, -1], list(handles.values()))
    for ax in axes.ravel()[len(curves) :]:
        ax.remove()
    entitle(figure, f"{case.name}: outputs")
    return figure


def work_precision_figure(comparison: "Comparison") -> Figure:
    """The least error so far against time. The median time to each error is drawn in full, and samples faintly."""
    targets, field = comparison.targets, comparison.field
    floor = max(targets.share(targets.own_errors), LEAST_SHARE)
    figure, ((ax,),) = panels(1, 1, (4.6, 3.6))
    handles = []
    for standing, style in zip(field, line_styles(standing.first for standing in field), strict=True):
        for record in standing.samples:
            if steps := [(s.seconds, standing.share(s)) for s in record.rungs if s.is_scored]:
                seconds, errors = np.array(steps).T
                errors = np.maximum(np.minimum.accumulate(errors), floor)
                ax.plot(seconds, errors, color=style["color"], alpha=0.25, linewidth=0.8)
        if curve := standing.curve:
            seconds, errors = np.array(curve).T
            handles += ax.plot(
                seconds, np.maximum(errors, floor), **style, markersize=3, zorder=3, label=standing.label
            )
    for target in targets.measurable:
        ax.axhline(target, color="0.85", linewidth=0.6, zorder=0)
    guide = {"color": "0.3", "linewidth": 0.8}
    if targets.lift and any(targets.lift):
        handles.append(ax.axhline(targets.share(targets.lift), **guide, linestyle=":", label="lift alone"))
    handles.append(ax.axvline(comparison.budget, **guide, linestyle="--", label="budget"))
    error = f"{targets.norm_name} error / {targets.scale_name.removeprefix('the ')}"
    ax.set(xlabel="time, earlier rungs included (s)", ylabel=error)
    logarithmic(ax, "xy")
    legend(ax, handles)
    entitle(figure, comparison.case.name)
    return figure
