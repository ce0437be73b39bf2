"""From a stored study to the files of its figures."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pdebench.bench.manifest import Case
from pdebench.bench.names import figure_file
from pdebench.bench.records import Record
from pdebench.bench.store import Store
from pdebench.bench.study import Results
from pdebench.bench.targets import Targets
from pdebench.report.canvas import encode, panels, styled
from pdebench.report.colours import colour_of
from pdebench.report.curves import history_figure, outputs_figure
from pdebench.report.documents import MOST_ILLUSTRATED
from pdebench.report.fields import MOST_PANELS, error_figure, solution_figure
from pdebench.report.fitting_figures import fit_figures
from pdebench.report.labels import numbered
from pdebench.report.maps import Arrays, Map, draw_maps, value_scale
from pdebench.report.sweep_figures import counts_figure, study_figure
from pdebench.report.sweeps import find_sweeps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = Mapping[str, "Figure | None"]
Files = dict[str, bytes]

_MOST_SEARCHED = 100  # rows among which histories are looked for
_FORMS = "png", "pdf"
_HISTORIES = {
    "loss": ("step", "loss (not the error)"),
    "dw": ("step", "max Δw"),
    "residual": ("sweeps", "residual / first residual"),
}


def field_figures(store: Store, case: Case, named: Mapping[str, Record]) -> dict[str, "Figure"]:
    return _solution_figures(store, case, named) | _error_figures(store, case, named)


def _ranked(case: Case, named: Mapping[str, Record]) -> list[str]:
    return sorted(named, key=lambda name: Targets(case.truth).share(named[name].judged_errors))


def _solution_figures(store: Store, case: Case, named: Mapping[str, Record]) -> dict[str, "Figure"]:
    """Of the best that kept its fields."""
    for name in _ranked(case, named):
        if arrays := store.arrays(named[name].key):
            return {"solution": solution_figure(case, name, arrays, colour_of(named[name]))}
    return {}


def _error_figures(store: Store, case: Case, named: Mapping[str, Record]) -> dict[str, "Figure"]:
    """Of the first rows, and of the best."""
    shown = dict.fromkeys([*list(named)[: MOST_PANELS - 1], *_ranked(case, named)[:1]])
    solutions: dict[str, Arrays] = {name: arrays for name in shown if (arrays := store.arrays(named[name].key))}
    if solutions and case.truth.kind != "none" and case.unknowns[0] in (truth := store.arrays(case.truth_key)):
        return {"error": error_figure(case, named, solutions, truth)}
    return {}


def _files(name: str, figure: "Figure") -> Files:
    """`name` is that of the PNG file, and the PDF goes beside it."""
    return {name.removesuffix("png") + form: encode(figure, form) for form in _FORMS}


def publish_figure(store: Store, name: str, figure: "Figure") -> None:
    for file, content in _files(name, figure).items():
        store.publish(file, content)


def save_figures(results: Results, case: Case, figures: Mapping[str, "Figure"]) -> None:
    for name, figure in figures.items():
        publish_figure(results.store, figure_file(results.manifest, case, name), figure)


def _history_figures(key: str, store: Store, case: Case, named: Mapping[str, Record]) -> Figures:
    histories = {}
    for name, record in list(named.items())[:_MOST_SEARCHED]:
        arrays = store.arrays(record.key) if record.loss is not None or record.omega else {}
        values = arrays.get(f"history.{key}", np.zeros(0))
        if key == "residual" and len(values) and values[0]:
            histories[name] = arrays["history.sweeps"], values / values[0]
        elif (values > 0).any():
            histories[name] = np.arange(1.0, len(values) + 1), values
    return {key: history_figure(case.name, _HISTORIES[key], named, histories)} if histories else {}


def _output_figures(_: Store, case: Case, named: Mapping[str, Record]) -> Figures:
    return {"outputs": outputs_figure(case, named)}


def drawings(results: Results) -> list[Callable[[], Figures]]:
    """A run's figures by file name, in independent parts. The slow kinds are first, so that shares come out even."""
    cases, sweeps = results.manifest.cases, find_sweeps(results)

    def of_case(draw: Callable[..., Any], case: Case) -> Figures:
        figures = dict(draw(results.store, case, numbered(results.records[case.key])))
        return {figure_file(results.manifest, case, name): figure for name, figure in figures.items()}

    def of_sweeps() -> Figures:
        return {"figures/study.png": study_figure(cases, sweeps), "figures/sweeps.png": counts_figure(cases, sweeps)}

    kinds: list[Callable[..., Any]] = [_error_figures, fit_figures, _solution_figures, _output_figures]
    kinds += [partial(_history_figures, key) for key in _HISTORIES]
    parts = [partial(of_case, draw, case) for draw in kinds for case in cases[:MOST_ILLUSTRATED]]
    return [*parts, *[of_sweeps] * bool(sweeps)]


def paint(drawing: Callable[[], Figures]) -> Files:
    files: Files = {}
    with styled():
        for name, figure in drawing().items():
            files |= _files(name, figure) if figure else {}
    return files


def warm_up() -> None:
    """Load the fonts, the code of each file format, and that of maps."""
    figure, axes = panels(1, 1)
    maps = [Map("map", np.eye(2))]
    draw_maps(figure, axes, maps, dict.fromkeys("xy", np.arange(2.0)), value_scale(maps), "u")
    paint(lambda: {"png": figure})
