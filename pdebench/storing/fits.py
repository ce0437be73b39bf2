"""What an inverse problem has found, in a saved solution."""

from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from pdebench.forms.combining import Formulas
from pdebench.forms.form import require
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.inverse.fit import Fit
from pdebench.storing.archive import Archive
from pdebench.storing.functions import Writer, read_function
from pdebench.storing.givens import read_series, series_entry
from pdebench.symbolic.expression import coord, substitute


def fit_entry(fit: Fit, writer: Writer) -> dict[str, Any]:
    found = {
        own.name: series_entry(series, writer.array)
        | {
            "spreads": writer.array(spreads),
            "form": writer.function(Formulas(tuple(map(own.in_own_arguments, (own.base, own.factor))))),
        }
        for own, series, spreads in zip(fit.sought, fit.values, fit.spreads, strict=True)
    }
    return {"found": found, "misfit": dict(fit.misfit), "noise": dict(fit.noise)}


def read_fit(entry: Any, problem: LoadedProblem, archive: Archive) -> Fit:
    """Its problem has what was found in its formulas. Each series is read in the form that it was saved in."""
    require(problem.inverse, "a fit")
    assert problem.inverse
    sought, values, spreads = [], [], []
    for own in problem.inverse.sought:
        stored = entry["found"][own.name]
        series, form = read_series(stored, archive, own.name), read_function(stored["form"], archive)
        require(isinstance(form, Formulas) and not form.functions and form.columns(len(own.arguments)) == 2, "a fit")
        assert isinstance(form, Formulas)
        variables = {coord(k): variable for k, variable in enumerate(own.variables)}
        base, factor = (substitute(formula, variables) for formula in form.formulas)
        sought.append(replace(own, intervals=series.intervals, base=base, factor=factor))
        values.append(series)
        spreads.append(archive.array(stored["spreads"], "f"))
        require(len(series.intervals) == len(own.arguments) == spreads[-1].ndim - 1, "a fit")
    problem = replace(problem, inverse=replace(problem.inverse, sought=tuple(sought))).with_found(values)
    misfit, noise = (TypeAdapter(dict[str, float]).validate_python(entry[name]) for name in ("misfit", "noise"))
    return Fit(sought, values, spreads, problem, misfit, noise)
