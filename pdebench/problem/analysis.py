"""Everything that is found out about a problem before any method sees it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pdebench.geometry.box import Box, lengths, space_axes
from pdebench.geometry.regions import Region
from pdebench.problem.boundary import find_boundary_layers, find_singular_faces
from pdebench.problem.cells import Enclosure
from pdebench.problem.corners import find_clashes
from pdebench.problem.features import NARROW, around, find_peaks, find_wavenumbers
from pdebench.problem.fronts import has_fronts
from pdebench.problem.model import Feature, Problem
from pdebench.problem.structure import find_interfaces, multipliers
from pdebench.problem.switches import between_curves, find_breaks, find_curves
from pdebench.problem.symbol import modes_at_start
from pdebench.symbolic.expression import ONE, Expr, const, substitute, walk
from pdebench.symbolic.program import Array

if TYPE_CHECKING:  # boxes never load it
    from pdebench.geometry.parts import Part

AnyProblem = TypeVar("AnyProblem", bound=Problem)

_ON_FEATURE = 256  # points, of which one must lie in the region


class Strip(Feature):
    """A small shape or thin strip between curves of the outline. A mesh that follows those sees it at any spacing."""


def with_data_located(problem: AnyProblem) -> AnyProblem:
    """Where the data switch, peak and oscillate. This needs nothing of them, not even that they are finite."""
    formulas = [constraint.residual for constraint in problem.constraints if constraint not in problem.pins]
    box = tuple(replace(axis, breaks=find_breaks(formulas, problem.axes, d)) for d, axis in enumerate(problem.axes))
    curves = find_curves(formulas, box)
    thin = [feature for feature in between_curves(curves, box) if (feature.spacing < NARROW * lengths(box)).any()]
    if thin and _are_traced(curves, problem, box):
        thin = [Strip(**vars(feature)) for feature in thin]
    problem = replace(
        problem,
        axes=box,
        features=(*find_peaks(formulas, box), *thin) if problem.is_box else _on_shape(problem, formulas, thin, box),
        wavenumbers=tuple(find_wavenumbers(formulas, box).tolist()),
        has_curves=bool(curves),
    )
    return replace(problem, interfaces=find_interfaces(problem))


def _are_traced(curves: Iterable[Enclosure], problem: Problem, box: Box) -> bool:
    """An outline has the curves that stand still, but not those of the initial values."""
    moves = any(curve.z.depends_on(d) for curve in curves for d, axis in enumerate(box) if not axis.is_space)
    return not moves and not find_curves([c.residual for c in problem.conditions], box)


def _on_shape(problem: Problem, formulas: Sequence[Expr], thin: Sequence[Feature], box: Box) -> tuple[Feature, ...]:
    """Only the features that lie where their formula holds: data may peak in a hole, or far from their part."""
    holders: dict[Expr, list[Part]] = {}
    for condition in problem.part_conditions:
        holders.setdefault(condition.residual, []).append(condition.region)
    across = {contact.residual for contact in problem.contacts}  # they hold the equations' own data, and a normal
    inner = [formula for formula in formulas if formula not in holders and formula not in across]
    found = [f for f in (*find_peaks(inner, box), *thin) if problem.interior.contains(_points_on(f, box)).any()]
    for formula, parts in holders.items():
        for feature in find_peaks([_without_normals(formula, parts)], box):
            is_known = any(np.array_equal(feature.landmarks, other.landmarks) for other in found)
            if not is_known and any(_meets(feature, part, box) for part in parts):
                found.append(feature)
    return tuple(found)


def _without_normals(formula: Expr, parts: Sequence[Part]) -> Expr:
    """A normal's 1/|∇φ| peaks wherever φ is flat, which is off the part, and no feature of the data."""
    roots = [node for node in walk(n for part in parts for n in part.normal) if node.op == "pow"]
    return substitute(formula, {node: ONE for node in roots if node.args[1] is const(-0.5)})


def _points_on(feature: Feature, box: Box) -> Array:
    return np.concatenate([feature.landmarks, around([feature], box, _ON_FEATURE)])


def _meets(feature: Feature, part: Region, box: Box) -> bool:
    feet = part.project(_points_on(feature, box))
    return bool(((feet >= feature.lo) & (feet <= feature.hi)).all(axis=1).any())


def with_singularities_located(problem: AnyProblem) -> AnyProblem:
    """Where the solution will not be smooth, for a problem whose data have been checked."""
    if not problem.is_box:
        from pdebench.problem.edges import find_edge_clashes  # which boxes never load

        return _with_wedges(replace(problem, clashes=find_edge_clashes(problem), modes=modes_at_start(problem)))
    problem = replace(
        problem,
        clashes=find_clashes(problem),
        boundary_layers=tuple(find_boundary_layers(problem)),
        singular_faces=find_singular_faces(problem),
        modes=modes_at_start(problem),
    )
    return _with_wedges(replace(problem, has_fronts=has_fronts(problem)))


def _with_wedges(problem: AnyProblem) -> AnyProblem:
    space = space_axes(problem.axes)
    has_walls = not (problem.is_box and all(problem.axes[d].periodic for d in space))
    if len(space) != 2 or not has_walls or not multipliers(problem):
        return problem
    from pdebench.problem.wedges import find_pressure_corners  # which only flows load

    return replace(problem, clashes=(*problem.clashes, *find_pressure_corners(problem)))
