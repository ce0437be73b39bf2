"""Everything that is found out about a problem before any method sees it."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from pdebench.geometry.box import lengths
from pdebench.problem.boundary import find_boundary_layers, find_singular_faces
from pdebench.problem.corners import find_clashes
from pdebench.problem.features import NARROW, around, find_peaks, find_wavenumbers
from pdebench.problem.fronts import has_fronts
from pdebench.problem.model import Feature, Problem
from pdebench.problem.structure import find_interfaces
from pdebench.problem.switches import between_curves, find_breaks, find_curves
from pdebench.problem.symbol import modes_at_start

AnyProblem = TypeVar("AnyProblem", bound=Problem)

_ON_FEATURE = 256  # points, of which one must lie in the region


def with_data_located(problem: AnyProblem) -> AnyProblem:
    """Where the data switch, peak and oscillate. This needs nothing of them, not even that they are finite."""
    formulas = [constraint.residual for constraint in problem.constraints if constraint not in problem.pins]
    box = tuple(replace(axis, breaks=find_breaks(formulas, problem.axes, d)) for d, axis in enumerate(problem.axes))
    curves = find_curves(formulas, box)
    thin = [feature for feature in between_curves(curves, box) if (feature.spacing < NARROW * lengths(box)).any()]
    problem = replace(
        problem,
        axes=box,
        features=tuple(f for f in (*find_peaks(formulas, box), *thin) if problem.is_box or _reaches(f, problem)),
        wavenumbers=tuple(find_wavenumbers(formulas, box).tolist()),
        has_curves=bool(curves),
    )
    return replace(problem, interfaces=find_interfaces(problem))


def _reaches(feature: Feature, problem: Problem) -> bool:
    """Data may peak in a hole."""
    points = np.concatenate([feature.landmarks, around([feature], problem.axes, _ON_FEATURE)])
    return bool(problem.interior.contains(points).any())


def with_singularities_located(problem: AnyProblem) -> AnyProblem:
    """Where the solution will not be smooth, for a problem whose data have been checked."""
    if not problem.is_box:
        from pdebench.problem.edges import find_edge_clashes  # which boxes never load

        return replace(problem, clashes=find_edge_clashes(problem), modes=modes_at_start(problem))
    problem = replace(
        problem,
        clashes=find_clashes(problem),
        boundary_layers=tuple(find_boundary_layers(problem)),
        singular_faces=find_singular_faces(problem),
        modes=modes_at_start(problem),
    )
    return replace(problem, has_fronts=has_fronts(problem))
