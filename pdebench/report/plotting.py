"""The figure of a `Solution`, for a notebook."""

from matplotlib.figure import Figure

from pdebench.bench.records import TruthSummary
from pdebench.bench.truth import named_fields, on_view
from pdebench.bench.views import case_of
from pdebench.reading.loaded import LoadedProblem
from pdebench.report.canvas import styled
from pdebench.report.fields import solution_figure
from pdebench.solving.solution import Solution


def plot(solution: Solution) -> Figure:
    """The same as `run` draws. Raises `SolveError` if the method gave no solution."""
    problem = solution.problem
    assert isinstance(problem, LoadedProblem), "only `load` makes problems"
    arrays = named_fields(problem, on_view(solution.evaluate, problem))
    assert solution.rung
    caption = ", ".join(filter(None, [solution.rung.scheme, solution.rung.shape]))
    with styled():
        return solution_figure(case_of(problem, TruthSummary(kind="none", description="")), caption, arrays)
