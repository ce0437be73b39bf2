"""The figures of sweeps."""

from collections.abc import Callable, Sequence
from math import inf, log
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator

from pdebench.bench.manifest import Case
from pdebench.report.canvas import entitle, legend, panels, plain
from pdebench.report.colours import MARKERS, line_styles
from pdebench.report.fields import LEAST_SHARE, MOST_PANELS
from pdebench.report.sweep_tables import error_name, sweep_count, title_of, value_text
from pdebench.report.sweeps import Curve, Run, Sweep
from pdebench.report.ticks import logarithmic

_MOST_SWEEPS = 4  # panels of one figure
_OWN_TICKS = 7  # sizes each get a tick, if so many of their gaps fit the axis
_ALONG_AN_AXIS = 52  # characters that fit there
_WIDE = 20  # positive values that span this factor get a logarithmic axis


def study_figure(cases: Sequence[Case], sweeps: Sequence[Sweep]) -> Figure | None:
    """The error against each setting that is swept. ω changes only the work."""
    floor = LEAST_SHARE * (cases[0].truth.size or 1)

    def error(run: Run) -> float | None:
        return max(run.error, floor) if run.error < inf else None

    def order(sweep: Sweep, curve: Curve) -> str:
        known = [p for p in sweep.orders(curve) if p is not None]
        return f": observed order {known[-1]:z.1f}" if known else ""

    return _figure(title_of(cases), [s for s in sweeps if s.key != "omega"], error, error_name, order)


def counts_figure(cases: Sequence[Case], sweeps: Sequence[Sweep]) -> Figure | None:
    """The sweeps of Gauss–Seidel and SOR against each setting."""

    def growth(sweep: Sweep, curve: Curve) -> str:
        a, b = curve.points[-2:]
        first, second = sweep_count(a.median), sweep_count(b.median)
        if not (sweep.key == "points" and first and second and a.x and b.x and a.x > b.x):
            return ""
        return f": {2 ** (log(second / first) / log(a.x / b.x)):.1f}x for each halving"

    return _figure(title_of(cases), sweeps, sweep_count, lambda sweep: "sweeps", growth)


def _figure(
    title: str,
    sweeps: Sequence[Sweep],
    measure: Callable[[Run], float | None],
    quantity: Callable[[Sweep], str],
    remark: Callable[[Sweep, Curve], str],
) -> Figure | None:
    """A panel for each sweep in which `measure` gives something. `remark` follows a curve's label."""
    drawn = [(s, [c for c in s.curves if any(measure(p.median) for p in c.points)][:MOST_PANELS]) for s in sweeps]
    if not (drawn := [(sweep, curves) for sweep, curves in drawn if curves][:_MOST_SWEEPS]):
        return None
    figure, axes = panels(len(drawn), 1, (4.6, 3.4))
    for (ax,), (sweep, curves) in zip(axes, drawn, strict=True):
        texts = list(dict.fromkeys(value_text(sweep, point) for curve in curves for point in curve.points))
        handles = []
        for k, (curve, style) in enumerate(zip(curves, line_styles(c.record for c in curves), strict=True)):
            # Hollow and all different, since the errors of two solvers of one system coincide.
            style |= {"marker": MARKERS[k % len(MARKERS)], "fillstyle": "none"}
            if not sweep.is_numeric or sweep.key == "seed":
                style["linestyle"] = "none"
            xs = [texts.index(value_text(sweep, point)) if point.x is None else point.x for point in curve.points]
            medians = [measure(point.median) or np.nan for point in curve.points]
            handles += ax.plot(xs, medians, **style, label=curve.label + remark(sweep, curve))
            for x, point in zip(xs, curve.points, strict=True):
                if len(seeds := [measure(run) or np.nan for run in point.runs]) > 1:
                    ax.plot([x] * len(seeds), seeds, ".", color=style["color"], alpha=0.3)
        ax.set(xlabel=plain(sweep.abscissa), ylabel=quantity(sweep))
        _scale(ax, sweep, texts)
        legend(ax, handles)
    entitle(figure, title)
    return figure


def _scale(ax: Any, sweep: Sweep, texts: Sequence[str]) -> None:
    xs = sorted({point.x for curve in sweep.curves for point in curve.points if point.x is not None})
    is_logarithmic = bool(xs) and xs[0] > 0 and (sweep.is_size or xs[-1] > _WIDE * xs[0]) and sweep.key != "seed"
    logarithmic(ax, "xy" if is_logarithmic else "y")
    if not xs:
        ax.set_xticks(range(len(texts)), [plain(text, _ALONG_AN_AXIS // len(texts) + 1) for text in texts])
        ax.set_xlim(-0.5, len(texts) - 0.5)
    elif is_logarithmic and sweep.is_size and (np.diff(np.log(xs)) > log(xs[-1] / xs[0]) / _OWN_TICKS).all():
        ax.xaxis.set_major_locator(FixedLocator(xs))
        ax.xaxis.set_major_formatter("{x:.3g}" if xs[-1] < 1 else "{x:.5g}")
    elif sweep.key == "seed":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
