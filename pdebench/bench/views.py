"""A problem as a report needs it: its statements and its outline."""

import numpy as np

from pdebench.bench.findings import named_sought
from pdebench.bench.manifest import Case, TruthSummary
from pdebench.bench.names import input_file
from pdebench.bench.snapshots import switch_times
from pdebench.bench.tasks import problem_key
from pdebench.geometry.box import space_axes
from pdebench.geometry.coordinates import Role
from pdebench.geometry.regions import Region
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.velocity import velocity_of
from pdebench.reading.loaded import LoadedProblem

Loop = list[tuple[float, float]]

_ARC_POINTS = 65  # a whole circle then strays from its polygon by a thousandth of its radius


def case_of(problem: LoadedProblem, truth: TruthSummary) -> Case:
    stated: list[Constraint[Region]] = [*problem.equations, *problem.all_conditions, *problem.pins]
    statements = list(dict.fromkeys((constraint.text, constraint.latex) for constraint in stated))
    return Case(
        key=problem_key(problem),
        name=problem.name,
        coordinates=problem.coordinates,
        time=None if problem.time is None else problem.coordinates[problem.time],
        family=[axis.name for axis in problem.axes if axis.role is Role.PARAMETER],
        switches=switch_times(problem),
        unknowns=list(problem.unknowns),
        domain=[(axis.lo, axis.hi) for axis in problem.axes],
        statements=statements + [(f"periodic in {axis.name}", "") for axis in problem.axes if axis.periodic],
        parameters=dict(problem.parameters),
        text=problem.text,
        files={name: input_file(name, content) for name, content in problem.files.items()},
        truth=truth,
        sought={own.name: list(own.arguments) for own in named_sought(problem)},
        readings=_readings(problem),
        is_shaped=not problem.is_box,
        loops=boundary_loops(problem),
        velocity=velocity_of(problem),
    )


def _readings(problem: Problem) -> str:
    if not (readings := problem.inverse and problem.inverse.readings):
        return ""
    source = "made up from the exact solution" if readings.name == "exact" else f"in {readings.name}"
    return f"the {len(readings.cells[0]):,} readings {source}"


def boundary_loops(problem: Problem) -> list[Loop]:
    """Closed polygons along a plane shape's boundary, with the region on their left."""
    space, loops = space_axes(problem.axes), []
    arcs = [arc for arc in problem.outline.arcs if not arc.is_interface] if problem.outline else []
    lines = [arc.at(np.linspace(0, 1, 2 if arc.is_straight else _ARC_POINTS))[:, space] for arc in arcs]
    while lines:
        loop = lines.pop(0)
        while lines:
            gaps = [np.abs(start - loop[-1]).max() for start in (loop[0], *(line[0] for line in lines))]
            if np.argmin(gaps) == 0:
                break
            loop = np.vstack([loop, lines.pop(int(np.argmin(gaps)) - 1)[1:]])
        loops.append([(x, y) for x, y in loop.tolist()])
    return loops
