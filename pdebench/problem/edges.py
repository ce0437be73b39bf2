"""On a shape: the corners and edges at which prescribed data contradict each other."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from pdebench.geometry.box import lengths, sample, seams, space_axes
from pdebench.geometry.levels import TOUCH, Levels, levels_in
from pdebench.geometry.parts import Part
from pdebench.problem.corners import LEAST_CLASH
from pdebench.problem.misfit import misfit
from pdebench.problem.model import Clash, Edge, Problem
from pdebench.problem.states import initial_values, prescribed, start_of, values_of
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, evaluate

_STEPS = 1e-7, 1e-5  # of the box, from an edge: a jump is as large at both, while a kink's or a cusp's gap grows
_SAMPLES = 64  # on each part, and on each edge in space
_TIMES = 8  # at which a corner of the plane is looked at


def find_edge_clashes(problem: Problem) -> tuple[Clash, ...]:
    given = {part: prescribed(problem.conditions_on(part)) for part in problem.parts}
    by_unknown = [{part: known[u] for part, known in given.items() if u in known} for u in values_of(problem)]
    return (*_in_space(problem, by_unknown), *_at_start(problem), *_in_time(problem, by_unknown))


def _in_space(problem: Problem, by_unknown: Sequence[dict[Part, Expr]]) -> Iterator[Clash]:
    edges = list(_edges(problem, [data for own in by_unknown for data in own.values()]))
    if not edges:
        return
    points = np.concatenate([on_edge for on_edge, _ in edges])
    jumps = np.zeros(len(points), bool)
    for data in (data for data in by_unknown if len(set(data.values())) > 1 or levels_in(data.values(), problem.axes)):
        near, far = (_gaps(problem, data, points, step) for step in _STEPS)
        jumps |= (near > far / 2) & (near > LEAST_CLASH * _size(data))
    for (on_edge, levels), found in zip(edges, np.split(jumps, np.cumsum([len(p) for p, _ in edges])), strict=False):
        if found.any() and levels:
            yield Clash((), {}, True, Edge(levels, on_edge[found]))
        elif found.any():
            yield Clash((), {d: float(on_edge[0, d]) for d in space_axes(problem.axes)}, True)


def _edges(problem: Problem, data: Sequence[Expr]) -> Iterator[tuple[Array, Levels | None]]:
    """Points of each corner of the plane. In more dimensions, of each edge, with the two levels that meet in it."""
    box, space = problem.axes, space_axes(problem.axes)
    if problem.outline:
        for corner in np.unique([corner.point for corner in problem.outline.corners], axis=0):
            points = sample(box, _TIMES if len(box) > len(space) else 1)
            points[:, space] = corner[space]
            yield points, None
    elif problem.shape and len(space) > 2:
        formulas = dict.fromkeys(
            [*problem.shape.levels.formulas, *levels_in([*problem.parts[0].selectors, *data], box)]
        )
        for pair in combinations(formulas, 2):
            levels = Levels(pair, box)
            points = levels.onto(sample(box, _SAMPLES), [0, 1])
            distances, normals = levels.linearised(points)
            crosses = np.abs((normals[:, 0] * normals[:, 1]).sum(axis=1)) < 1 - TOUCH
            if (is_met := crosses & (np.abs(distances) < TOUCH).all(axis=1) & problem.shape.contains(points)).any():
                yield points[is_met], levels


def _gaps(problem: Problem, data: dict[Part, Expr], points: Array, step: float) -> Array:
    """For each point, the spread of the values that are prescribed on the boundary within a step of it."""
    scale = lengths(problem.axes)
    shifts = step * np.diag(scale)[space_axes(problem.axes)]
    beside = (points[:, None] + np.vstack([shifts, -shifts])).reshape(-1, len(scale))
    owners = np.repeat(np.arange(len(points)), 2 * len(shifts))
    least, most = np.full(len(points), np.inf), np.full(len(points), -np.inf)
    for part, formula in data.items():
        level = Levels([part.level], problem.axes)
        near = np.flatnonzero(np.abs(level.linearised(beside)[0][:, 0]) < 2 * step)
        feet = level.onto(beside[near])
        kept = part.holds(feet) & (np.abs((feet - points[owners[near]]) / scale).max(axis=1, initial=0) > step / 10)
        values = evaluate([formula], feet[kept])[:, 0]
        np.fmin.at(least, owners[near[kept]], values)
        np.fmax.at(most, owners[near[kept]], values)
    return np.asarray(np.maximum(most - least, 0))


def _size(data: dict[Part, Expr]) -> float:
    values = [evaluate([formula], part.sample(_TIMES).points) for part, formula in data.items()]
    return float(np.abs(np.nan_to_num(np.concatenate(values), posinf=0, neginf=0)).max())


def _at_start(problem: Problem) -> Iterator[Clash]:
    """The initial values must meet the conditions on the boundary."""
    if not problem.evolution:
        return
    start, time = start_of(problem), problem.evolution.time
    known = prescribed(problem.conditions_on(start))
    initial = initial_values(problem) or [known.get(u, u) for u in values_of(problem)]
    for condition in problem.part_conditions:
        variables = fields_in(condition.residual)
        if any(v.alpha[time] or initial[v.unknown].has_field for v in variables):
            continue
        points = condition.region.sample(_SAMPLES).points
        data = [formula if not formula.has_field else 0 * formula for formula in initial]
        sizes = np.nan_to_num(np.abs(evaluate(data, problem.interior.sample(_SAMPLES).points)).max(axis=0))
        at_start = np.where(np.arange(len(problem.axes)) == time, start.position, points)
        gap, scale = misfit(condition.residual, data, at_start, sizes, problem.axes)
        elsewhen = np.abs(misfit(condition.residual, data, points, sizes, problem.axes)[0])
        if (missed := np.abs(gap) > LEAST_CLASH * (scale.max() + np.nan_to_num(elsewhen).max())).any():
            edge = Edge(Levels([condition.region.level], problem.axes), points[missed])
            yield Clash((), start.fixed, not any(v.order for v in variables), edge)


def _in_time(problem: Problem, by_unknown: Sequence[dict[Part, Expr]]) -> Iterator[Clash]:
    """Prescribed values that jump at a breakpoint of time."""
    if problem.time is None:
        return
    for seam in seams(problem.axes, problem.time):
        for data in by_unknown:
            for part, formula in data.items():
                points = part.sample(_SAMPLES).points
                before, after = (evaluate([formula], face.project(points))[:, 0] for _, face in seam.sides)
                if (jumps := np.abs(before - after) > LEAST_CLASH * _size(data)).any():
                    yield Clash((), seam.before.fixed, True, Edge(Levels([part.level], problem.axes), points[jumps]))
