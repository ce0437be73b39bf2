"""Outputs, and any other formula of a solution, to quantities."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdebench.errors import ProblemError, located
from pdebench.geometry.box import sample
from pdebench.geometry.parts import Part
from pdebench.geometry.survey import survey
from pdebench.problem.inverse import Requirement
from pdebench.problem.model import Problem
from pdebench.problem.quantities import Integral, Quantity, Reduction, Value, free_in
from pdebench.problem.series import series_in
from pdebench.reading.declarations import check_names
from pdebench.reading.derivatives import check_order
from pdebench.reading.document import Entry
from pdebench.reading.grammar import Syntax
from pdebench.reading.jumps import check_differentiated
from pdebench.reading.loaded import Names
from pdebench.reading.normals import check_no_normal, with_normal
from pdebench.reading.parameters import Parameter, Usage
from pdebench.reading.scope import Arguments
from pdebench.reading.selectors import on_boundary, selector, touches_nothing
from pdebench.reading.spelling import ON
from pdebench.symbolic.calculus import expand
from pdebench.symbolic.complex_parts import I, split
from pdebench.symbolic.expression import ONE, ZERO, Expr, add, coord, field, fields_in, mul, substitute
from pdebench.symbolic.kinks import only_inside

_HELD_POINTS = 128  # at which a sought function is held to a condition: more than its degree ever is


class _Reader:
    """Formulas are read in the file's own unknowns, with one more for each reduction, and then split."""

    def __init__(self, problem: Problem, names: Names) -> None:
        self.problem, self.names, self.dimension = problem, names, len(problem.axes)
        self.reductions: dict[int, Reduction] = {}
        self.scope = replace(
            names.scope, parameters=dict(names.scope.parameters), on_trace=self._value, on_integral=self._integral
        )

    def quantity(self, text: str, name: str = "") -> Quantity:
        """With a name that is still free, later formulas can use it."""
        self.scope = replace(self.scope, usage=Usage())
        value = check_no_normal(self.scope.formula(text))
        data = [(inner, along) for inner, along in self.scope.usage.differentiated if not inner.has_field]
        check_differentiated(data, self.problem.axes, None)
        quantity = Quantity(self._real(value), self.reductions, text)
        if name and not self.scope.declares(name):
            self.scope.parameters[name] = Parameter(name, value, Usage(set(map(coord, quantity.free(self.dimension)))))
        return quantity

    def _real(self, formula: Expr) -> tuple[Expr, ...]:
        pair = split(formula, self.names.complex_unknowns)
        parts = [expand(part) for part in ((pair.re,) if pair.im is ZERO else (pair.re, pair.im))]
        derived = {v: self._derived(v) for v in fields_in(*parts) if v.unknown in self.reductions and v.order}
        check_order(max((v.order for v in fields_in(*parts)), default=0))
        return tuple(only_inside(substitute(part, derived), self.problem.residuals) for part in parts)

    def _derived(self, variable: Expr) -> Expr:
        """As in conditions, du/dx(0) and diff(u(0, y), y) are derivatives of u, taken there."""
        value = self.reductions[variable.unknown].operation
        if isinstance(value, Integral) or any(a.axes and a is not coord(d) for d, a in enumerate(value.arguments)):
            raise ProblemError(
                "An integral, or a value at shifted arguments, cannot be differentiated.",
                "Take the derivative inside, as in integral(u_t) or u_x(1 - x, y).",
            )
        alpha = [a + b for a, b in zip(value.variable.alpha, variable.alpha, strict=True)]
        check_order(sum(alpha))
        self._added(
            replace(value, variable=field(value.variable.unknown, alpha)), self.reductions[variable.unknown].free
        )
        return field(max(self.reductions), [0] * self.dimension)

    def _added(self, operation: Value | Integral, free: Collection[int]) -> Expr:
        count = len(self.reductions)
        self.reductions[len(self.problem.unknowns) + count] = Reduction(operation, frozenset(free))
        return field(len(self.scope.unknowns) + count, [0] * self.dimension)

    def _value(self, variable: Expr, arguments: Arguments) -> Expr:
        if arguments == tuple(map(coord, range(len(arguments)))):
            return variable
        if any(a.has_field or split(a).im is not ZERO for a in arguments):
            raise ProblemError("An unknown's arguments must be real, and hold no unknown.", "Give a position.")
        fixed = {d: a.value for d, a in enumerate(arguments) if a.op == "const"}
        for d, x in fixed.items():
            self.problem.axes[d].check_inside(x, x)
        point = sample(self.problem.axes, 1)
        point[0, list(fixed)] = list(fixed.values())
        if set(fixed) >= set(self.scope.space) and not self.problem.interior.contains(point)[0]:
            raise ProblemError("A point lies outside the region.", "Move it; 'pdebench check' draws the region.")
        free = [d for d in range(self.dimension) if any(check_no_normal(a).depends_on(d) for a in arguments)]
        return _joined([self._added(Value(part, arguments), free) for part in self._real(variable)])

    def _integral(self, name: str, arguments: Sequence[Syntax]) -> Expr:
        first, *axes = arguments
        if first.kind == "placed" and not axes:
            return self._on_parts(name == "mean", *first.children)
        along = [self.scope.meaning(axis) for axis in axes]
        if first.kind == "placed" or any(x.op != "coord" for x in along) or len(set(along)) < len(along):
            raise ProblemError(
                f"'{name}' takes a formula, and then coordinates or 'on' a part.",
                f"Write {name}(f), {name}(f, {self.scope.coordinates[0]}) or {name}(f on boundary). "
                "For other limits, multiply by a test: f*(x < 0.5).",
            )
        value = check_no_normal(self.scope.meaning(first))
        if not along and not self.scope.space:
            raise ProblemError("There is no space to integrate over.", f"Write {name}(f, {self.scope.coordinates[0]}).")
        if name == "mean" and len(along) > 1:
            return self._along(value, along) / self._along(ONE, along)
        return self._along(value, along, name == "mean")

    def _along(self, value: Expr, along: Sequence[Expr], is_mean: bool = False) -> Expr:
        """With no coordinate, over space."""
        space = set(self.scope.space)
        for axis in [x.value for x in along] or [None]:
            results = []
            for part in self._real(value):
                free = set(free_in(part, self.reductions, self.dimension))
                through = self._line_of(part, free) if axis in space and not self.problem.is_box else None
                if through is not None:
                    through.pop(axis, None)
                    free |= space - set(through)
                free -= space if axis is None else {axis}
                results.append(self._added(Integral((part,), is_mean, axis, through=through), free))
            value = _joined(results)
        return value

    def _line_of(self, integrand: Expr, free: Collection[int]) -> dict[int, float] | None:
        """The coordinates that it fixes, as u(x, 0.5) does; None if it has been integrated over the others."""
        space, through = self.scope.space, dict[int, float]()
        inner = [self.reductions[v.unknown].operation for v in fields_in(integrand) if v.unknown in self.reductions]
        for value in (operation for operation in inner if isinstance(operation, Value)):
            through |= {
                d: value.arguments[d].value for d in space if value.arguments[d].op == "const" and d not in free
            }
        return through if not inner or {*free, *through} >= set(space) else None

    def _on_parts(self, is_mean: bool, integrand: Any, written: Any) -> Expr:
        formulas = self._real(self.scope.meaning(integrand))
        parts, results = self._parts(written, formulas), []
        for formula in formulas:
            integrands = tuple(with_normal(formula, part.normal) for part in parts)
            free = free_in(formula, self.reductions, self.dimension) - set(self.scope.space)
            results.append(self._added(Integral(integrands, is_mean, parts=tuple(parts)), free))
        return _joined(results)

    def requirement(self, text: str, line: int | None) -> Requirement:
        statement, part = self.scope.cut_at_on(text)
        left, right = self.scope.sides(statement)
        quantity = Quantity(self._real(check_no_normal(left - right)), self.reductions, text)
        free = [self.problem.coordinates[d] for d in quantity.free(self.dimension)]
        if fields_in(*quantity.formulas) and free:
            raise ProblemError(
                f"The condition '{text}' varies with {' and '.join(free)}, but an integral or a value in a condition "
                "must be a number.",
                f"Take the unknown at one {free[0]}.",
            )
        if not (fields_in(*quantity.formulas) or series_in(*quantity.formulas)):
            raise ProblemError(f"The condition '{text}' holds no unknown.", "Check its terms.")
        regions = [self.problem.interior] if part is None else self._parts(self.scope.parsed(f"{ON} {part}"), ())
        points = [region.sample(_HELD_POINTS if free else 1).points for region in regions]
        return Requirement(quantity, np.concatenate(points), text, line)

    def _parts(self, written: Any, formulas: Sequence[Expr]) -> list[Part]:
        problem = self.problem
        picked = on_boundary(selector(written, self.scope), self.names.conditions, problem.axes)
        # The parts are cut wherever the integrand or the solution is not smooth.
        rules = [(picked, f) for f in formulas or [ONE]] + [(ONE, c.residual) for c in problem.all_conditions]
        rules += [(other, ONE) for other in (problem.parts[0].selectors if problem.parts else ())]
        test, data = problem.shape.test if problem.shape else ONE, [e.residual for e in problem.equations]
        parts: list[Part] = [p for p in survey(problem.axes, test, rules, data)[1] if p.selected and p.selected[0]]
        if not parts:
            raise touches_nothing("What follows 'on'", "integral")
        return parts


def _joined(parts: Sequence[Expr]) -> Expr:
    """A real part, and perhaps an imaginary one."""
    return add(*map(mul, (ONE, I), parts))


def read_outputs(entries: Mapping[str, Entry], problem: Problem, names: Names) -> dict[str, Quantity]:
    return _read_all(_Reader(problem, names), entries)


def _read_all(reader: _Reader, entries: Mapping[str, Entry]) -> dict[str, Quantity]:
    check_names(list(entries.items()))
    outputs, problem = {}, reader.problem
    for name, entry in entries.items():
        with located(line=entry.line):
            outputs[name] = reader.quantity(entry.text("a formula"), name)
            axes = [problem.axes[d] for d in outputs[name].free(len(problem.axes))]
            if len(free := [axis.name for axis in axes if not axis.is_parameter]) > 1:
                raise ProblemError(
                    f"The output '{name}' varies with {' and '.join(free)}, but must be a number or a curve.",
                    "Take it at a point, or put it in integral(...) or mean(...).",
                )
    return outputs


def read_requirement(text: str, line: int | None, problem: Problem, names: Names) -> Requirement:
    """A condition at points, on integrals, or on the sought alone."""
    return _Reader(problem, names).requirement(text, line)


def read_quantity(text: str, problem: Problem, names: Names) -> Quantity:
    """It may use the outputs by their names."""
    if text in problem.unknowns:  # psi_re too
        return Quantity((field(problem.unknowns.index(text), [0] * len(problem.axes)),), text=text)
    reader, used = _Reader(problem, names), any(name in text for name in problem.outputs)
    _read_all(reader, {name: Entry(output.text) for name, output in problem.outputs.items()} if used else {})
    return reader.quantity(text)
