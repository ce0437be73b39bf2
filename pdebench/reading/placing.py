"""Each condition of a draft to its place: a face, a part of the boundary, a point, or a periodic axis."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pdebench.errors import located
from pdebench.geometry.box import faces, space_axes
from pdebench.problem.contacts import has_curved_flux
from pdebench.problem.model import Condition
from pdebench.problem.structure import degree
from pdebench.reading.checks import check_conditions
from pdebench.reading.conditions import from_exact, stated_on
from pdebench.reading.declarations import Entries
from pdebench.reading.document import Entry
from pdebench.reading.draft import Draft, exact_for
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.splitting import real_periodic, real_statements
from pdebench.reading.statements import Periodic, Statement
from pdebench.symbolic.expression import ONE


def with_conditions(
    problem: LoadedProblem, draft: Draft, complex_unknowns: Collection[int], entries: Entries
) -> LoadedProblem:
    """On a box each condition goes straight to its face. Otherwise those in space wait for the boundary's parts."""
    line, names = entries["conditions"].line, draft.scope.unknowns
    placed = any(isinstance(stated, Statement) and stated.on[1] for stated in draft.conditions)
    is_shaped = placed or "region" in entries or has_curved_flux(problem)
    conditions: list[Condition] = []
    periodic: list[Periodic] = []
    waiting: list[Statement] = []
    for stated in draft.conditions:
        with located(line=stated.line):
            if isinstance(stated, Entry):
                given = from_exact(problem, exact_for(stated, problem.exact), stated.line)
                conditions += [c for c in given if not is_shaped or c.region.coordinate.is_time]
            elif isinstance(stated, Periodic):
                periodic += real_periodic(stated, complex_unknowns)
            elif (face := stated.face) and (not is_shaped or face.coordinate.is_time):
                conditions += [stated_on(face, part, names) for part in real_statements(stated, complex_unknowns)]
            else:
                waiting += real_statements(stated, complex_unknowns)
    axes = tuple(replace(a, periodic=any(p.coordinate == a.name for p in periodic)) for a in problem.axes)
    problem = replace(problem, axes=axes, conditions=tuple(conditions))
    if centres := _centres(problem, waiting, is_shaped):
        assert problem.names
        problem = replace(problem, names=replace(problem.names, conditions=[*problem.names.conditions, *centres]))
        waiting += centres if is_shaped else []
        conditions += [stated_on(centre.face, centre, names) for centre in centres if centre.face and not is_shaped]
        problem = replace(problem, conditions=tuple(conditions))
    if is_shaped:
        problem = _with_shapes(problem, draft, [stated for stated in waiting if not stated.is_gauge], entries)
    if gauges := [stated for stated in waiting if stated.is_gauge]:
        from pdebench.reading.pins import with_pins  # which other files never load

        problem = with_pins(problem, gauges, names)
    if not draft.scope.family:
        check_conditions(problem, periodic, line)
    return problem


def _centres(problem: LoadedProblem, waiting: Sequence[Statement], is_shaped: bool) -> list[Statement]:
    """Looked for only where a condition is missing, or may be."""
    box, named = problem.axes, {*(c.region for c in problem.conditions), *(stated.face for stated in waiting)}
    bare = [
        face
        for d in space_axes(box)
        for face in faces(box, d)
        if face not in named and not box[d].periodic and any(e.expanded.depends_on(d) for e in problem.equations)
        if is_shaped or len(problem.conditions_on(*faces(box, d))) < degree(problem, d)
    ]
    if not bare:
        return []
    from pdebench.reading.centres import at_centre  # which other files never load

    return [statement for face in bare for statement in at_centre(problem, face)]


def _with_shapes(problem: LoadedProblem, draft: Draft, stated: list[Statement], entries: Entries) -> LoadedProblem:
    from pdebench.reading.boundary import values_from_exact, with_boundary  # which boxes never load
    from pdebench.reading.selectors import in_space

    scope, region, entry = draft.scope, ONE, entries.get("region", entries["conditions"])
    if "region" in entries:
        with located(line=entry.line):
            region = in_space(scope.test(scope.parsed(entry.text("a test"))), scope)
    for item in (item for item in draft.conditions if isinstance(item, Entry)):
        stated = [*stated, *values_from_exact(problem, problem.exact or (), item.line)]
    return with_boundary(problem, region, stated, scope.unknowns, (entry.line, entries["conditions"].line))
