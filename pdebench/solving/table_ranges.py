"""Whether the data, or a solution, take a table beyond its rows. What a table gives there is no measurement."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pdebench.geometry.points import tensor
from pdebench.geometry.regions import Region
from pdebench.problem.corners import judged
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.scaling import term_size
from pdebench.solving.audit.pointwise import stencil_for
from pdebench.solving.probes import probe_points
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in, walk
from pdebench.symbolic.kinks import lookups
from pdebench.symbolic.program import Array, Program
from pdebench.symbolic.tables import ROUNDED, Table

_PROBES = 4096
_MARGIN = 3  # times the estimated error, which is what `converged` promises
_UNKNOWN_ERROR = 0.01  # of an unknown's range, where nothing bounds its greatest error: coarse grids overshoot


class Excursion(NamedTuple):
    table: Table
    arguments: Array  # at which the table is left furthest
    point: Array
    line: int | None

    def words(self, problem: Problem) -> str:
        table = self.table
        name = f"The table '{table.name}'" if table.name else "A table"
        spans = " by ".join(f"{lo:.8g} to {hi:.8g}" for lo, hi in zip(table.lo, table.hi, strict=True))
        asked = ", ".join(f"{z:.8g}" for z in self.arguments)
        place = ", ".join(f"{name} = {x:.6g}" for name, x in zip(problem.coordinates, self.point, strict=True))
        within = ((table.lo <= self.arguments) & (self.arguments <= table.hi)).all()
        extent = "the hull of its points" if within else f"its range, {spans}"
        return f"{name} is needed at {asked}, outside {extent} (where {place})."


def leaves_table(problem: Problem, fields: Fields | None = None, errors: Array | None = None) -> Excursion | None:
    """Without `fields`, only the tables that hold no unknown are judged. `errors` are the unknowns' greatest ones."""
    constraints: list[Constraint[Region]] = [*problem.equations, *problem.all_conditions, *problem.pins]
    wanted = [(c, [node for node in lookups([c.expanded]) if node.has_field == bool(fields)]) for c in constraints]
    if not any(nodes for _, nodes in wanted):
        return None
    corners = tensor([np.array([axis.lo, axis.hi]) for axis in problem.axes])
    probes = np.concatenate([probe_points(problem, _PROBES, seed=2), corners])
    if fields and errors is None:
        errors = _UNKNOWN_ERROR / _MARGIN * np.ptp(fields(probes[: _PROBES // 2]), axis=0)
    for constraint, nodes in (pair for pair in wanted if pair[1]):
        points = constraint.region.project(probes)
        points = points[judged(problem, points)]
        state, slack = {}, {}
        if fields and errors is not None:
            tests = [node for node in walk([constraint.expanded]) if node.op == "step"]
            for variable in fields_in(*nodes, *tests):
                stencil = stencil_for(problem, variable, points)
                state[variable], slack[variable] = stencil(fields(stencil.points), _MARGIN * errors)
        for table, arguments, point in _beyond(constraint.expanded, nodes, points, state, slack):
            return Excursion(table, arguments, point, constraint.line)
    return None


def _beyond(
    formula: Expr, nodes: Sequence[Expr], points: Array, state: Mapping[Expr, Array], slack: Mapping[Expr, Array]
) -> Iterator[tuple[Table, Array, Array]]:
    used = _used(formula, points, state)
    for node in nodes:
        table, z = node.value.table, Program(node.args).at(points, state)
        allowed = ROUNDED
        for argument, span in zip(node.args, table.hi - table.lo, strict=True):
            if variables := fields_in(argument):
                slopes = Program([partial(argument, v) for v in variables]).at(points, state)
                allowed = allowed + term_size([*slopes], [slack[v] for v in variables]) / span
        excess = np.nan_to_num(table.beyond([*z]) - allowed) * used[node]
        if excess.max(initial=0) > 0:
            yield table, z[:, excess.argmax()], points[excess.argmax()]


def _used(formula: Expr, points: Array, state: Mapping[Expr, Array]) -> dict[Expr, Any]:
    """For each node, the points at which its value counts: not in a branch or product whose test fails."""
    nodes = walk([formula])
    tests = [node.args[0] for node in nodes if node.op == "where"] + [node for node in nodes if node.op == "step"]
    tests = [test for test in tests if set(fields_in(test)) <= set(state)]
    holds = dict(zip(tests, Program(tests).at(points, state) != 0, strict=True))
    used: dict[Expr, Any] = dict.fromkeys(nodes, False) | {formula: True}
    for node in reversed(nodes):
        for k, argument in enumerate(node.args):
            counts = used[node]
            if node.op == "where" and k:
                counts = counts & (holds[node.args[0]] == (k == 1)) if node.args[0] in holds else counts
            for other in node.args if node.op == "mul" else ():
                counts = counts & holds[other] if other in holds and other is not argument else counts
            used[argument] = used[argument] | counts
    return used
