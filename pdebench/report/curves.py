"""Figures of training histories, and of work against precision."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pdebench.report.canvas import COLOURS, panels, plain
from pdebench.report.comparison import Comparison
from pdebench.report.fields import LEAST_SHARE, MOST_PANELS
from pdebench.symbolic.program import Array

_FEW_STEPS = 60  # up to which each gets a dot
_LEAST_LOSS = 1e-35  # below the square of round-off; 0 has no logarithm
_LONGEST_LABEL = 26  # characters that fit beside the plot


def history_figure(title: str, quantity: str, histories: Mapping[str, Array]) -> Figure:
    figure, axes = panels(1, 1, (4.6, 3.2), margin=2.7)
    ax = axes[0, 0]
    for name, values in list(histories.items())[:MOST_PANELS][::-1]:  # short runs come first, and must not be hidden
        marker = "." if len(values) < _FEW_STEPS else None
        ax.plot(
            np.arange(1, len(values) + 1),
            np.maximum(values, _LEAST_LOSS),
            marker=marker,
            linewidth=1,
            label=plain(name),
        )
    ax.set(xlabel="step", ylabel=quantity, yscale="log")
    ax.yaxis.set_minor_locator(NullLocator())
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True)
    figure.suptitle(plain(title))
    return figure


def work_precision_figure(comparison: Comparison) -> Figure:
    """The least error so far against time. The first sample is drawn in full, and the others faintly."""
    targets = comparison.targets
    floor = max(targets.share(targets.own_errors), LEAST_SHARE)
    figure, axes = panels(1, 1, (4.6, 3.4), margin=1.7)
    ax = axes[0, 0]
    for i, standing in enumerate(comparison.field):
        style = {"color": COLOURS[i % len(COLOURS)], "marker": "s" if standing.first.method == "fdm" else "o"}
        label: str | None = plain(standing.first.label, _LONGEST_LABEL)
        for record in standing.samples:
            if steps := [(s.seconds, standing.share(s)) for s in record.rungs if s.is_scored]:
                seconds, errors = np.array(steps).T
                errors = np.maximum(np.minimum.accumulate(errors), floor)
                ax.plot(seconds, errors, **style, label=label, alpha=1 if label else 0.2, markersize=3 * bool(label))
                label = None
    for target in targets.measurable:
        ax.axhline(target, color="0.8", linewidth=0.6, zorder=0)
    if targets.lift and any(targets.lift):
        ax.axhline(targets.share(targets.lift), color="0.3", linewidth=0.8, linestyle=":", label="lift alone")
    ax.axvline(comparison.budget, color="0.3", linewidth=0.8, linestyle="--", label="budget")
    error = f"{'maximum' if targets.truth.norm == 'max' else 'mean'} error / {targets.scale_name.removeprefix('the ')}"
    ax.set(xscale="log", yscale="log", xlabel="time, earlier rungs included (s)", ylabel=error)
    ax.minorticks_off()
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.suptitle(plain(comparison.case.name))
    return figure
