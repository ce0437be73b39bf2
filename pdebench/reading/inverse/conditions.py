"""Parting the conditions into those of a well-posed forward problem and the rest, and filling in those left out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from pdebench.errors import MissingCondition, ProblemError, SurplusCondition, located
from pdebench.geometry.box import Face, faces, sample
from pdebench.problem.corners import robin_form
from pdebench.problem.inverse import Readings, Sought
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers, owned_conditions
from pdebench.problem.trial import starting_guess
from pdebench.reading.document import Entry
from pdebench.reading.draft import Draft, is_from_exact
from pdebench.reading.scope import Arguments, Scope
from pdebench.reading.statements import Statement, read_condition
from pdebench.symbolic.calculus import is_linear
from pdebench.symbolic.expression import ONE, Expr, const, coord, fields_in, mul

_POINTS = 200  # at which an implied function is looked at


@dataclass
class Conditions:
    """The file's conditions by what they do."""

    forward: dict[int, Entry] = field(default_factory=dict)  # by their number in the file
    further: dict[int, Entry] = field(default_factory=dict)  # these tell about the sought
    stated: dict[int, Statement] = field(default_factory=dict)  # of those on a face, at a point or on a mean
    implied: list[Entry] = field(default_factory=list)  # in place of those left out
    names: dict[int, str] = field(default_factory=dict)  # by unknown: of the function that gives its implied data
    faces: Counter[tuple[int, int]] = field(default_factory=Counter)  # implied conditions, by unknown and coordinate
    on_rest: bool = False  # some are implied on a shape's boundary

    def entries(self) -> list[Entry]:
        return [*(entry for _, entry in sorted(self.forward.items())), *self.implied]

    def keep_gauges(self, floating: Sequence[int]) -> bool:
        """A value at a point, or a mean, belongs to the forward problem if nothing else fixes that constant."""
        free, before = set(floating), len(self.forward)
        for k, statement in self.stated.items():
            variable, *others = fields_in(statement.residual)
            is_value = not (others or variable.order) and is_linear(statement.residual)
            if statement.is_gauge and is_value and variable.unknown in free:
                free.remove(variable.unknown)
                self.forward[k] = self.further.pop(k)
        return len(self.forward) > before

    def pin(self, problem: Problem, readings: Readings, scope: Scope) -> Iterator[Sought]:
        """The readings fix the constant of a steady unknown that floats. It becomes its value at some point."""
        where = ", ".join(map(repr, problem.interior.sample(1).points[0].tolist()))
        for m in problem.gauge.by_default if problem.time is None else ():
            if m in readings.cells[1] and not problem.dependents[m].part_of:
                name = self.free_name(f"c{problem.unknowns[m]}", scope)
                self.implied.append(Entry(f"{problem.unknowns[m]}({where}) = {name}"))
                yield Sought(name, float(np.nanmean(readings.values[:, m])), is_implied=True)

    def shed(self, error: SurplusCondition) -> None:
        """On one axis an end is a point, so a surplus condition there can fix a constant."""
        ends = {k: s for k, s in self.stated.items() if k in self.forward and s.face and len(s.face.box) == 1}
        if not ends:
            raise error
        values = [k for k, s in ends.items() if any(not v.order for v in fields_in(s.residual))]

        def dispensable(k: int) -> tuple[bool, bool, int]:
            """An initial value problem stays one, no unknown is left to float, and the extra one is written last."""
            face = ends[k].face
            return bool(face and face.coordinate.is_time and face.outward > 0), values != [k], k

        last = max(ends, key=dispensable)
        self.further[last] = self.forward.pop(last)

    def free_name(self, stem: str, scope: Scope) -> str:
        return next(name for k in count(1) if not scope.declares(name := stem + str(k) * (k > 1)))

    def fill(self, error: MissingCondition, scope: Scope) -> None:
        """One more condition, whose data are sought. On a shape it holds on all that is left of the boundary."""
        problem, face = error.problem, error.face
        if multipliers(problem):
            raise ProblemError(error.cause, "A flow takes all its conditions, even with 'data'.", line=error.line)
        if face is None and self.on_rest:
            raise error
        for m, order in [_lacking(problem, face)] if face else [(m, 0) for m in range(len(problem.unknowns))]:
            unknown = problem.dependents[m]
            left, right = (
                unknown.part_of or unknown.name,
                self.names.setdefault(m, self.free_name(f"g{unknown.name}", scope)),
            )
            if face:
                ((d, position),) = face.fixed.items()
                arguments = [repr(position) if k == d else name for k, name in enumerate(problem.coordinates)]
                along = problem.coordinates[d]
                left = f"{left}{'_' * bool(order)}{along * order}({', '.join(arguments)})"
                right = f"diff({right}, {along}, {order})" if order else right
                self.faces[m, d] += 1
            left = f"{unknown.name.rpartition('_')[2]}({left})" if unknown.part_of else left
            self.implied.append(Entry(f"{left} = {right}" + " on rest" * (not face), error.line))
        self.on_rest |= face is None

    def sought(self, problem: Problem, readings: Readings | None) -> Iterator[Sought]:
        """The implied functions. Each meets the values that are given on faces, so that no corner clashes."""
        box = problem.axes
        for m, name in self.names.items():
            given = tuple(c for c in problem.conditions if not re.search(rf"\b{name}\b", c.text))
            held = [c.region for c in given if (form := robin_form(c)) and form.unknown == m and form.is_value]
            if held:
                base = starting_guess(replace(problem, guess=None, conditions=given))[m]
            else:
                base = problem.guess[m] if problem.guess else const(_level(problem, m, readings))
            yield Sought(
                name,
                arguments=tuple(problem.coordinates),
                variables=tuple(map(coord, range(len(box)))),
                intervals=tuple((axis.lo, axis.hi) for axis in box),
                points=sample(box, _POINTS),
                base=base,
                factor=mul(*((coord(d) - x) / box[d].length for face in held for d, x in face.fixed.items())),
                is_implied=True,
                faces={} if self.on_rest else {d: n for (unknown, d), n in self.faces.items() if unknown == m},
            )


def _level(problem: Problem, m: int, readings: Readings | None) -> float:
    """Where an unknown starts if nothing is given: at its first reading in an ODE, else at the readings' mean."""
    if readings is None or not (is_read := ~np.isnan(readings.values[:, m])).any():
        return 1.0  # 0 is at rest in most equations, so that nothing would depend on anything
    values = readings.values[is_read, m]
    return float(values[readings.points[is_read, 0].argmin()] if len(problem.axes) == 1 else values.mean())


def _lacking(problem: Problem, face: Face) -> tuple[int, int]:
    """The unknown that most lacks a condition on the face, and the lowest derivative that it has none for."""
    ((d, _),), owned = face.fixed.items(), owned_conditions(problem)

    def lack(m: int) -> tuple[bool, int]:
        on_axis = [c.region for c in owned[m] if c.region in faces(problem.axes, d)]
        return len(on_axis) < problem.orders[m][d], -on_axis.count(face)

    m = max(range(len(owned)), key=lack)
    taken = {max(map(face.order, fields_in(c.residual))) for c in owned[m] if c.region == face}
    return m, next(order for order in count() if order not in taken)


def parted(items: Sequence[Entry], draft: Draft) -> Conditions:
    """At first, every condition at a point or on an integral counts as a further one."""
    conditions = Conditions()
    for k, item in enumerate(items):
        with located(line=item.line):
            text = item.text("a condition")
            try:
                stated = None if is_from_exact(text) else read_condition(text, item.line, draft.scope, draft.box)
            except ProblemError:
                if not _is_further(text, draft.scope):
                    raise
                conditions.further[k] = item
                continue
        if isinstance(stated, Statement):
            conditions.stated[k] = stated
        is_gauge = isinstance(stated, Statement) and stated.is_gauge
        (conditions.further if is_gauge else conditions.forward)[k] = item
    return conditions


def _is_further(text: str, scope: Scope) -> bool:
    """Whether the unknowns stand only at points and in integrals."""

    def at_point(variable: Expr, arguments: Arguments) -> Expr:
        return ONE if arguments and all(argument.op == "const" for argument in arguments) else variable

    left, right = replace(scope, on_trace=at_point, on_integral=lambda *_: ONE).sides(scope.cut_at_on(text)[0])
    return not (left.has_field or right.has_field)
