"""Everything that is found out about a problem before any method sees it."""

from dataclasses import replace
from typing import TypeVar

from pdebench.problem.corners import find_clashes
from pdebench.problem.features import find_features, find_layers, find_singular_faces
from pdebench.problem.fronts import has_fronts
from pdebench.problem.model import Problem
from pdebench.problem.pieces import find_breaks
from pdebench.problem.structure import find_interfaces

AnyProblem = TypeVar("AnyProblem", bound=Problem)


def with_data_located(problem: AnyProblem) -> AnyProblem:
    """Where the data switch, peak and oscillate. This needs nothing of them, not even that they are finite."""
    formulas = [constraint.residual for constraint in problem.constraints]
    box = tuple(replace(axis, breaks=find_breaks(formulas, axis, d)) for d, axis in enumerate(problem.axes))
    problem = replace(problem, axes=box, features=find_features(formulas, box))
    return replace(problem, interfaces=find_interfaces(problem))


def with_singularities_located(problem: AnyProblem) -> AnyProblem:
    """Where the solution will not be smooth, for a problem whose data have been checked."""
    problem = replace(
        problem, clashes=find_clashes(problem), layers=find_layers(problem), singular_faces=find_singular_faces(problem)
    )
    return replace(problem, has_fronts=has_fronts(problem))
