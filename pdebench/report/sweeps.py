"""The sweeps of `pdebench run`: rows that differ in one setting, as curves with their observed order."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf, isfinite, log
from typing import Any

from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.bench.study import Results
from pdebench.report.labels import setting, varied, who
from pdebench.report.runs import worst_is_bound
from pdebench.solving.goal import ROUND_OFF

_PARAMETER = "parameters."
_SEED = "seed"
_NAMES = {"hidden": "units", "omega": "ω"}


@dataclass(frozen=True)
class Run:
    case: Case
    record: Record

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.record.options | {_PARAMETER + name: value for name, value in self.case.parameters.items()}

    @property
    def error(self) -> float:
        """The worst unknown's; infinite if it was not measured."""
        return max(self.record.judged_errors)

    @property
    def shows_order(self) -> bool:
        """Round-off and the reference's own error do not fall."""
        return ROUND_OFF * (self.case.truth.size or 0) < self.error < inf and not worst_is_bound(self.record)


@dataclass(frozen=True)
class Point:
    value: Any  # of the setting
    x: float | None  # None for a setting that is no number
    runs: Sequence[Run]  # one for each seed

    @cached_property
    def median(self) -> Run:
        """By error; of two in the middle, the worse."""
        return sorted(self.runs, key=lambda run: run.error)[len(self.runs) // 2]


@dataclass(frozen=True)
class Curve:
    label: str
    points: Sequence[Point]  # from coarse to fine

    @property
    def record(self) -> Record:
        return self.points[-1].median.record


@dataclass(frozen=True)
class Sweep:
    key: str  # the setting
    abscissa: str  # what `Point.x` is
    curves: Sequence[Curve]

    @property
    def name(self) -> str:
        return self.key.removeprefix(_PARAMETER)

    @property
    def is_numeric(self) -> bool:
        return self.curves[0].points[0].x is not None

    @property
    def is_size(self) -> bool:
        return self.is_numeric and self.key in ("points", "hidden", "steps")

    def orders(self, curve: Curve) -> list[float | None]:
        """At each point, p from the one before: the error goes as h^p, or as size^-p. Spectral methods have none.

        Nor have an optimiser's steps, which refine nothing.
        """
        has_order = self.is_size and self.key != "steps" and curve.record.options.get("order") != "spectral"
        orders: list[float | None] = [None]
        for a, b in pairwise(curve.points):
            if has_order and a.x and b.x and a.x != b.x and a.median.shows_order and b.median.shows_order:
                orders.append(log(a.median.error / b.median.error) / abs(log(a.x / b.x)))
            else:
                orders.append(None)
        return orders


def find_sweeps(results: Results) -> list[Sweep]:
    """One for each number that is swept. Words and `order` only name the curves, unless nothing else is swept."""
    runs = [Run(case, record) for case in results.manifest.cases for record in results.records[case.key]]
    scopes: dict[tuple[str, str], list[Run]] = {}  # an option is its method's, and a parameter is everyone's
    for run in runs:
        for key in run.settings:
            scopes.setdefault((key, "" if key.startswith(_PARAMETER) else run.record.method), []).append(run)
    found = {(key, method): sweep for (key, method), own in scopes.items() if (sweep := _sweep(key, own))}

    def rank(sweep: Sweep) -> int:
        return 2 if sweep.key == _SEED else int(not sweep.is_numeric)

    def best_rank(method: str) -> int:
        return min(rank(sweep) for (_, other), sweep in found.items() if other in (method, ""))

    return [sweep for (_, method), sweep in found.items() if rank(sweep) == best_rank(method)]


def _sweep(key: str, runs: Sequence[Run]) -> Sweep | None:
    if len({str(run.settings[key]) for run in runs}) < 2:
        return None
    groups: dict[tuple[str, ...], dict[str, list[Run]]] = {}
    for run in runs:
        others = sorted(setting(k, v) for k, v in run.settings.items() if k not in (key, _SEED))
        groups.setdefault((run.record.method, *others), {}).setdefault(str(run.settings[key]), []).append(run)
    series = [list(by_value.values()) for by_value in groups.values() if len(by_value) > 1]
    if not series:
        return None
    axis, places = _abscissae(key, [seeds[0] for own in series for seeds in own])
    xs, curves = iter(places), []
    for label, own in zip(_labels(key, [own[-1][0] for own in series]), series, strict=True):
        points = [Point(seeds[0].settings[key], next(xs), seeds) for seeds in own]
        is_width = key == "points" and axis != key
        curves.append(Curve(label, sorted(points, key=lambda point: point.x or 0, reverse=is_width)))
    return Sweep(key, axis, curves)


def _labels(key: str, runs: Sequence[Run]) -> Iterator[str]:
    """The method, and what differs between its curves. A lone curve is named by what ran."""
    methods = {run.record.method for run in runs}
    by_method = {method: varied(run.settings for run in runs if run.record.method == method) for method in methods}
    for run in runs:
        differing = by_method[run.record.method] - {key, _SEED}
        shown = [setting(k.removeprefix(_PARAMETER), v) for k, v in run.settings.items() if k in differing]
        names_the_scheme = differing or key in ("order", "solver", "optimizer", "constraints")
        yield " ".join(filter(None, [who(run.record), "" if names_the_scheme else run.record.scheme, *shown]))


def _abscissae(key: str, runs: Sequence[Run]) -> tuple[str, Sequence[float | None]]:
    """The axis's name, and each run's place on it."""
    name, values, method = key.removeprefix(_PARAMETER), [run.settings[key] for run in runs], runs[0].record.method
    if key == "points" and method == "fdm" and any(r.record.options.get("order") != "spectral" for r in runs):
        if (widths := _mesh_widths(runs)) is not None:
            return widths
    elif key == "hidden" and any("x" in str(value) for value in values) and all(r.record.size for r in runs):
        return "weights", [run.record.size for run in runs]
    with suppress(TypeError, ValueError):
        numbers = list(map(float, values))
        if key != "order" and all(map(isfinite, numbers)):
            return _NAMES.get(key, name), numbers
    return name, [None] * len(runs)


def _mesh_widths(runs: Sequence[Run]) -> tuple[str, list[float]] | None:
    """In the problem's units if its sides are equal; else as a share of each side."""
    shares = []
    for run in runs:
        points = run.settings["points"]
        shares.append(run.record.spacing or (1 / (points - 1) if isinstance(points, int) else 0))
    if not all(shares) or len(set(shares)) < 2:
        return None
    sides = {
        hi - lo
        for case in (run.case for run in runs)
        for name, (lo, hi) in zip(case.coordinates, case.domain, strict=True)
        if name not in (case.time, *case.family)
    }
    if len(sides) != 1:
        return "h / side", shares
    (side,) = sides
    return "h", [share * side for share in shares]
