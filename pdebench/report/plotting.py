"""The figure of a `Solution`, for a notebook."""

from matplotlib.figure import Figure

from pdebench.bench.findings import fit_arrays, read_findings
from pdebench.bench.manifest import TruthSummary
from pdebench.bench.records import Record
from pdebench.bench.snapshots import named_fields, on_view
from pdebench.bench.views import case_of
from pdebench.errors import ProblemError, suggest
from pdebench.reading.loaded import LoadedProblem
from pdebench.report.canvas import styled
from pdebench.report.fields import solution_figure
from pdebench.report.fitting_figures import figures_of_fits
from pdebench.solving.solution import Solution


def plot(solution: Solution, what: str | None = None) -> Figure:
    """One of the figures that `run` draws: `solution`, `fit`, or the name of a function that was found.

    The default is `fit` where there are readings. Raises `SolveError` if the method gave no solution.
    """
    problem = solution.problem
    assert isinstance(problem, LoadedProblem), "only `load` makes problems"
    arrays = named_fields(problem, on_view(solution.evaluate, problem))
    assert solution.rung
    case = case_of(problem, TruthSummary(kind="none", description=""))
    caption = ", ".join(filter(None, [solution.rung.scheme, solution.rung.shape]))
    what = what or ("fit" if case.readings else "solution")
    of_the_fit = ["fit"] * bool(case.readings) + [name for name, arguments in case.sought.items() if arguments]
    with styled():
        if what not in of_the_fit:
            if what != "solution":
                raise ProblemError(f"There is no figure '{what}'.", suggest(what, ["solution", *of_the_fit]))
            return solution_figure(case, caption, arrays)
        record = Record(key="", problem=case.name, method="", options={}, status=solution.status, message="")
        read_findings(record, solution, problem, case.truth)
        figures = figures_of_fits(case, {caption: record}, {caption: arrays | dict(fit_arrays(solution, problem))})
        return list(figures)[of_the_fit.index(what)][1]
