"""What a name in a formula means, alone or with arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from pdebench.errors import ProblemError, suggest
from pdebench.reading.builtins import CONSTANTS, FUNCTIONS, GEOMETRIC, apply_function, check_count
from pdebench.reading.derivatives import check_cartesian, diff_axes, normal_order, read_field
from pdebench.reading.grammar import Syntax
from pdebench.reading.normals import along_normal
from pdebench.reading.parameters import Parameter, Usage
from pdebench.symbolic import expression as ex
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.complex_parts import I, split
from pdebench.symbolic.expression import Expr

if TYPE_CHECKING:
    from pdebench.reading.scope import Arguments, Scope


def read_name(scope: Scope, name: str) -> Expr:
    if name in (independent := [*scope.coordinates, *[""] * scope.family, *scope.dummies]):
        scope.usage.variables.add(coordinate := ex.coord(independent.index(name)))
        return coordinate
    if name in scope.shapes:
        return Expr("name", (), name) if scope.display else scope.shape(name)
    if name in scope.parameters or (name in CONSTANTS and name not in scope.unknowns):
        if scope.display:
            return Expr("name", (), name)
        return _parameter(scope, scope.parameters[name]) if name in scope.parameters else CONSTANTS[name]
    if normal_order(name, scope.coordinates, scope.unknowns):
        return _normal_derivative(scope, name, lambda stem: read_name(scope, stem))
    if variable := _field(scope, name):
        return scope.on_trace(variable, ()) if scope.on_trace else variable
    if name.lower() == "pi":
        return read_name(scope, "pi")
    if name in FUNCTIONS:
        raise ProblemError(f"The function '{name}' has no brackets.", f"Write {name}(...).")
    known = [*scope.coordinates, *scope.unknowns, *scope.parameters, *scope.shapes, *CONSTANTS]
    known += [f"{u}_{c * n}" for u in scope.unknowns for c in scope.coordinates for n in (1, 2)]
    remedy = f"{suggest(name, known)} New names go under 'parameters' or 'unknowns'."
    raise ProblemError(f"Unknown name '{name}'.", remedy)


def _normal_derivative(scope: Scope, name: str, read: Callable[[str], Expr]) -> Expr:
    """`read` gives the unknown itself, at the same arguments."""
    stem, _, suffix = name.rpartition("_")
    value = read(stem)
    if scope.display:
        return Expr("name", (), name)
    if value.op != "field":
        raise ProblemError(f"'{name}' has no normal here.", f"Write integral({name} on ...) or mean({name} on ...).")
    return along_normal(value, len(suffix), scope.space)


def _parameter(scope: Scope, parameter: Parameter) -> Expr:
    if any(argument.axes >> scope.dimension for argument in parameter.named):
        raise ProblemError(f"The function '{parameter.name}' has no brackets.", f"Write {parameter.name}(...).")
    scope.usage.include(parameter.usage)
    return parameter.value


def _field(scope: Scope, name: str) -> Expr | None:
    if variable := read_field(name, scope.coordinates, scope.unknowns):
        variable = ex.field(variable.unknown, variable.alpha + (0,) * scope.family)
        scope.usage.variables.add(variable)
        scope.usage.directions.update(d for d, order in enumerate(variable.alpha) if order)
    return variable


def read_call(scope: Scope, name: str, parts: Sequence[Syntax]) -> Expr:
    if name in scope.parameters:
        return _substituted(scope, scope.parameters[name], parts)
    if normal_order(name, scope.coordinates, scope.unknowns):
        return _normal_derivative(scope, name, lambda stem: read_call(scope, stem, parts))
    if name.lower() in GEOMETRIC and name not in scope.unknowns:
        from pdebench.reading.figures import read_geometric  # which boxes never load

        return read_geometric(name.lower(), parts, scope)
    if variable := _field(scope, name):
        return _trace(scope, name, variable, tuple(map(replace(scope, on_trace=None, usage=Usage()).meaning, parts)))
    if name.lower() not in FUNCTIONS:
        known = [*scope.unknowns, *scope.vocabulary.functions, *FUNCTIONS, *GEOMETRIC]
        raise ProblemError(f"Unknown function '{name}'.", suggest(name, known))
    if name.lower() == "interp":
        from pdebench.reading.interp import read_interp  # which other files never load

        return read_interp(parts, scope)
    arguments = [scope.meaning(part) for part in parts]
    if name.lower() == "diff":
        scope.usage.directions.update(axes := diff_axes(arguments[1:]))
        return reduce(partial(_differentiate, scope), axes, arguments[0])
    if name.lower() == "laplace":
        check_count(name, len(arguments), 1)
        return laplace(scope, arguments[0])
    return apply_function(name, arguments)


def _substituted(scope: Scope, parameter: Parameter, parts: Sequence[Syntax]) -> Expr:
    untraced = replace(scope, on_trace=None)  # in a condition, the T of k(T) is on that condition's face
    arguments = tuple((untraced if part.kind == "name" else scope).meaning(part) for part in parts)
    if scope.display:
        return Expr("call", arguments, parameter.name)
    if len(parts) == 1:
        parameter.check_is_call(parts[0], arguments[0])
    value, usage = parameter.at(arguments, len(scope.coordinates))
    scope.usage.include(usage)
    return value


def _trace(scope: Scope, name: str, variable: Expr, arguments: Arguments) -> Expr:
    if len(arguments) != len(scope.coordinates):
        raise ProblemError(
            f"'{name}' has {len(arguments)} argument{'s' * (len(arguments) > 1)} here.",
            f"Give one for each coordinate: {name}({', '.join(scope.coordinates)}). Write a product with '*'.",
        )
    arguments += tuple(map(ex.coord, range(len(arguments), scope.dimension)))
    if scope.on_trace:
        return scope.on_trace(variable, arguments)
    if arguments != tuple(map(ex.coord, range(len(arguments)))):
        raise ProblemError(
            f"'{name}' is taken at another point: delay and nonlocal terms are not supported.",
            "Boundary values go under 'conditions'.",
        )
    return variable


def _differentiate(scope: Scope, inner: Expr, axis: int) -> Expr:
    along_dummy, of_dummy = axis >= scope.dimension, inner.axes >> scope.dimension
    if inner.has_field if along_dummy else of_dummy:
        raise ProblemError(
            "A function's own argument cannot be differentiated together with a coordinate or an unknown.",
            "Take the derivative where the function is used, as in diff(f(u), x).",
        )
    scope.usage.differentiated.append((inner, ex.coord(axis)))
    if inner.op != "field" and (inner.has_field or scope.display):
        return ex.flux(inner, axis)
    parts = split(inner)
    return differentiate(parts.re, axis) + I * differentiate(parts.im, axis)


def laplace(scope: Scope, inner: Expr) -> Expr:
    check_cartesian(scope.coordinates)
    scope.usage.laplace = True
    return ex.add(*(_differentiate(scope, _differentiate(scope, inner, axis), axis) for axis in scope.space))
