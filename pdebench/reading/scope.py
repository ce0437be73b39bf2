"""What a formula means, given the names that its file declares."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as default
from functools import reduce
from itertools import pairwise
from typing import Any

from pdebench import limits
from pdebench.errors import ProblemError, located, suggest
from pdebench.reading.builtins import CONSTANTS, FUNCTIONS, GEOMETRIC, UNARY, apply_function, check_count
from pdebench.reading.derivatives import check_cartesian, diff_axes, normal_order, read_field
from pdebench.reading.document import Entry
from pdebench.reading.folder import Folder
from pdebench.reading.normals import along_normal, check_no_normal
from pdebench.reading.parameters import Parameter, Usage
from pdebench.reading.spelling import Vocabulary, excerpt
from pdebench.reading.grammar import Syntax
from pdebench.reading.syntax import parse
from pdebench.symbolic import expression as ex
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.complex_parts import I, split
from pdebench.symbolic.expression import Expr

Arguments = tuple[Expr, ...]
"""Those of an unknown, as in u(0, y)."""


@dataclass(frozen=True)
class Scope:
    """The declared names. With `display`, parameters and `diff` stay as they were written."""

    coordinates: Sequence[str]
    unknowns: Sequence[str] = ()
    parameters: dict[str, Parameter] = default(default_factory=dict)
    time: int | None = None  # the coordinate that `laplace` leaves out
    display: bool = False
    on_trace: Callable[[Expr, Arguments], Expr] | None = None  # gives u(0, y) its meaning, in a condition
    on_integral: Callable[[str, Sequence[Syntax]], Expr] | None = None  # and integral(...) its own, in an output
    shapes: dict[str, Entry] = default(default_factory=dict)  # read where they are used, as parameters may use them
    dummies: Sequence[str] = ()  # the s of `f(s): ...`, while that formula is read
    usage: Usage = default(default_factory=Usage)  # grows with what is read
    folder: Folder = default(default_factory=Folder)  # of the tables
    defining: str | None = None  # the parameter whose formula is read, which names a table and may head its values
    family: int = 0  # parameters that follow the coordinates as further axes, though no formula names them so

    @property
    def space(self) -> list[int]:
        return [d for d in range(len(self.coordinates)) if d != self.time]

    @property
    def dimension(self) -> int:
        return len(self.coordinates) + self.family

    def declares(self, name: str) -> bool:
        return name in (*self.coordinates, *self.unknowns, *self.parameters, *self.shapes, *self.dummies)

    def parsed(self, text: str) -> Syntax:
        names = self.coordinates, self.unknowns, self.dummies, self.parameters, self.shapes
        functions = tuple(own.is_function for own in self.parameters.values())
        key = text, hash((*map(tuple, names), functions))  # the names themselves would take memory as their square
        if key not in self.folder.trees:
            self.folder.trees[key] = parse(text, self._vocabulary)
        tree: Syntax = self.folder.trees[key]
        return tree

    def cut_at_on(self, text: str) -> tuple[str, str | None]:
        return self._vocabulary.cut_at_on(text)

    def test(self, tree: Syntax) -> Expr:
        """A formula that is 1 where it holds, and else 0."""
        value = self.meaning(tree)
        if tree.kind in ("sum", "product", "beside") or not (self.display or _is_test(value)):
            raise ProblemError(
                "A test is needed here, as 'not', 'and' and 'or' join tests.",
                "Write, for example, x > 0 and y < 1, or disc(0, 0, 1).",
            )
        return value

    def shape(self, name: str) -> Expr:
        """It may use the shapes before it."""
        entry, names = self.shapes[name], list(self.shapes)
        earlier = {key: self.shapes[key] for key in names[: names.index(name)]}
        with located(line=entry.line):
            inner = replace(self, shapes=earlier, on_trace=None, dummies=())
            return inner.test(inner.parsed(entry.text("a test")))

    def formula(self, text: str) -> Expr:
        tree = self.parsed(text)
        if tree.kind == "equality":
            raise ProblemError(f"'{excerpt(text)}' holds an '='.", "Write only the right-hand side here.")
        return self.meaning(tree)

    def sides(self, text: str) -> tuple[Expr, Expr]:
        tree = self.parsed(text)
        if tree.kind != "equality":
            raise ProblemError(f"'{excerpt(text)}' has no '='.", "Write both sides, as in 'u_xx + u = 0'.")
        left, right = map(self.meaning, tree.children)
        return left, right

    def data(self, text: str) -> Expr:
        """A formula in which no unknown may stand."""
        value = self.formula(text)
        if value.has_field:
            raise ProblemError(f"'{excerpt(text)}' uses an unknown.", "Use coordinates and parameters only here.")
        return check_no_normal(value)

    def number(self, text: str) -> float:
        parts = split(self.formula(text))
        value = parts.re
        if value.op != "const" or parts.im is not ex.ZERO or not math.isfinite(value.value):
            raise ProblemError(f"'{excerpt(text)}' is not a finite number.", "Use real numbers and constants only.")
        return float(value.value)

    def define(self, name: str, arguments: Sequence[str], text: str) -> None:
        """Add the parameter `name(arguments): text`."""
        dummies = [a for a in arguments if a not in (*self.coordinates, *self.unknowns)]
        inner = replace(self, dummies=dummies, usage=Usage(), defining=name)
        named = tuple(map(inner._name, arguments))
        self.parameters[name] = Parameter(name, inner.formula(text), inner.usage, named)

    @property
    def _vocabulary(self) -> Vocabulary:
        factors = {*self.coordinates, *self.dummies, *self.parameters, *self.shapes, *CONSTANTS} - {*self.unknowns}
        functions = {name for name, parameter in self.parameters.items() if parameter.is_function} - {*self.dummies}
        unary = [name for name in UNARY if name not in (*factors, *self.unknowns)]
        return Vocabulary(self.coordinates, self.unknowns, sorted(factors), unary, functions)

    def meaning(self, tree: Any) -> Expr:
        value = self._built(tree)
        limits.enforce(value.size, limits.FORMULA_SIZE, "The size of the formula, written out,", "Simplify it.")
        if not math.isfinite(ex.split_coefficient(value)[0]):
            raise ProblemError("A number in the formula is not finite.", "Check its divisions, roots and powers.")
        return value

    def _built(self, tree: Any) -> Expr:
        parts = tree.children
        match tree.kind:
            case "number":
                return ex.const(float(parts[0]))
            case "name":
                return self._name(parts[0])
            case "call":
                return self._call(parts[0], parts[1:])
            case "group" | "positive":
                return self.meaning(parts[0])
            case "negative":
                return -self.meaning(parts[0])
            case "laplace":
                return self._laplace(self.meaning(parts[0]))
            case "power":
                return self._power(*parts)
            case "sum":
                signs = [1] + [-1 if sign == "-" else 1 for sign in parts[1::2]]
                return ex.add(*(s * self.meaning(part) for s, part in zip(signs, parts[::2], strict=True)))
            case "product":
                return self._product(parts)
            case "relation":
                return self._relation(parts)
            case "beside":
                return self._beside(parts)
            case "negation":
                return 1 - self.test(parts[0])
            case "literal":
                raise ProblemError("A list or a quoted text stands outside interp(...).", "Group with round brackets.")
            case "vertex":
                raise ProblemError("A comma stands in brackets that call nothing.", "Decimals take a point.")
            case "placed" | "part" | "equality":
                raise ProblemError("'on' or '=' is out of place here.", "Write a test as an inequality, such as x < 1.")
        tests = [self.meaning(part) if part.kind == "group" else self.test(part) for part in parts]
        return ex.mul(*tests) if tree.kind == "both" else 1 - ex.mul(*(1 - test for test in tests))

    def _power(self, written: Syntax, raised: Syntax) -> Expr:
        base, exponent = self.meaning(written), self.meaning(raised)
        if base is CONSTANTS["e"]:
            return ex.call("exp", exponent)
        is_whole = exponent.op == "const" and exponent.value > 0 and exponent.value.is_integer()
        is_literal = all(node.kind != "name" for node in raised.subtrees())
        if written.children == ["e"] and not self.display and not (is_whole and is_literal):  # 1 - e^2 is plain
            raise ProblemError(
                "'e^...' is ambiguous, because the file declares its own 'e'.",
                "Write exp(...) for the exponential, or (e)^(...) for a power of your 'e'.",
            )
        if exponent.op == "const":
            limits.enforce(abs(exponent.value), limits.EXPONENT, "An exponent", "Rescale the problem.")
        return base**exponent

    def _beside(self, parts: Sequence[Any]) -> Expr:
        for before, after in pairwise(parts):
            follows = (after.children[0] if after.kind == "power" else after).kind
            if follows == "number":
                raise ProblemError("A number follows a factor with no operator.", "Put '*' between, or close the gap.")
            if before.kind != "power" or before.children[0].kind != "name":
                continue
            base = before.children[0].children[0]
            if base == "e" and before.children[1].kind != "group" and after.kind == "name":
                raise ProblemError("An exponent as in e^2x is ambiguous.", "Write exp(2*x) or exp(2)*x.")
            if follows == "group" and base in self._vocabulary.functions:
                raise ProblemError(f"A power as in {base}^2(x) is ambiguous.", f"Write {base}(x)^2 or {base}^2*(x).")
        return ex.mul(*map(self.meaning, parts))

    def _product(self, parts: Sequence[Any]) -> Expr:
        factors = [self.meaning(parts[0])]
        for sign, part in zip(parts[1::2], parts[2::2], strict=True):
            if sign == "/" and part.kind == "beside":
                raise ProblemError(
                    "A division by factors side by side, as in 1/2x, is ambiguous.",
                    "Write 1/(2*x) or (1/2)*x.",
                )
            factors.append(self.meaning(part) ** (-1 if sign == "/" else 1))
        return ex.mul(*factors)

    def _relation(self, parts: Sequence[Any]) -> Expr:
        values = [self.meaning(part) for part in parts[::2]]
        tests = (
            ex.step(a - b if ">" in sign else b - a, closed="=" in sign)
            for a, sign, b in zip(values, parts[1::2], values[1:], strict=False)
        )
        return reduce(operator.mul, tests)

    def _name(self, name: str) -> Expr:
        if name in (independent := [*self.coordinates, *[""] * self.family, *self.dummies]):
            self.usage.variables.add(coordinate := ex.coord(independent.index(name)))
            return coordinate
        if name in self.shapes:
            return Expr("name", (), name) if self.display else self.shape(name)
        if name in self.parameters or (name in CONSTANTS and name not in self.unknowns):
            if self.display:
                return Expr("name", (), name)
            return self._parameter(self.parameters[name]) if name in self.parameters else CONSTANTS[name]
        if normal_order(name, self.coordinates, self.unknowns):
            return self._normal_derivative(name, self._name)
        if variable := self._field(name):
            return self.on_trace(variable, ()) if self.on_trace else variable
        if name.lower() == "pi":
            return self._name("pi")
        if name in FUNCTIONS:
            raise ProblemError(f"The function '{name}' has no brackets.", f"Write {name}(...).")
        known = [*self.coordinates, *self.unknowns, *self.parameters, *self.shapes, *CONSTANTS]
        known += [f"{u}_{c * n}" for u in self.unknowns for c in self.coordinates for n in (1, 2)]
        remedy = f"{suggest(name, known)} New names go under 'parameters' or 'unknowns'."
        raise ProblemError(f"Unknown name '{name}'.", remedy)

    def _normal_derivative(self, name: str, read: Callable[[str], Expr]) -> Expr:
        """`read` gives the unknown itself, at the same arguments."""
        stem, _, suffix = name.rpartition("_")
        value = read(stem)
        if self.display:
            return Expr("name", (), name)
        if value.op != "field":
            raise ProblemError(
                f"'{name}' has no normal here.", f"Write integral({name} on ...) or mean({name} on ...)."
            )
        return along_normal(value, len(suffix), self.space)

    def _parameter(self, parameter: Parameter) -> Expr:
        if any(argument.axes >> self.dimension for argument in parameter.named):
            raise ProblemError(f"The function '{parameter.name}' has no brackets.", f"Write {parameter.name}(...).")
        self.usage.include(parameter.usage)
        return parameter.value

    def _field(self, name: str) -> Expr | None:
        if variable := read_field(name, self.coordinates, self.unknowns):
            variable = ex.field(variable.unknown, variable.alpha + (0,) * self.family)
            self.usage.variables.add(variable)
            self.usage.directions.update(d for d, order in enumerate(variable.alpha) if order)
        return variable

    def _call(self, name: str, parts: Sequence[Syntax]) -> Expr:
        if name in self.parameters:
            return self._substituted(self.parameters[name], parts)
        if normal_order(name, self.coordinates, self.unknowns):
            return self._normal_derivative(name, lambda stem: self._call(stem, parts))
        if name.lower() in GEOMETRIC and name not in self.unknowns:
            from pdebench.reading.figures import read_geometric  # which boxes never load

            return read_geometric(name.lower(), parts, self)
        if variable := self._field(name):
            return self._trace(name, variable, tuple(map(replace(self, on_trace=None, usage=Usage()).meaning, parts)))
        if name.lower() not in FUNCTIONS:
            known = [*self.unknowns, *self._vocabulary.functions, *FUNCTIONS, *GEOMETRIC]
            raise ProblemError(f"Unknown function '{name}'.", suggest(name, known))
        if name.lower() == "interp":
            from pdebench.reading.interp import read_interp  # which other files never load

            return read_interp(parts, self)
        arguments = [self.meaning(part) for part in parts]
        if name.lower() == "diff":
            self.usage.directions.update(axes := diff_axes(arguments[1:]))
            return reduce(self._differentiate, axes, arguments[0])
        if name.lower() == "laplace":
            check_count(name, len(arguments), 1)
            return self._laplace(arguments[0])
        return apply_function(name, arguments)

    def _substituted(self, parameter: Parameter, parts: Sequence[Syntax]) -> Expr:
        untraced = replace(self, on_trace=None)  # in a condition, the T of k(T) is on that condition's face
        arguments = tuple((untraced if part.kind == "name" else self).meaning(part) for part in parts)
        if self.display:
            return Expr("call", arguments, parameter.name)
        if len(parts) == 1:
            parameter.check_is_call(parts[0], arguments[0])
        value, usage = parameter.at(arguments, len(self.coordinates))
        self.usage.include(usage)
        return value

    def _trace(self, name: str, variable: Expr, arguments: Arguments) -> Expr:
        if len(arguments) != len(self.coordinates):
            raise ProblemError(
                f"'{name}' has {len(arguments)} argument{'s' * (len(arguments) > 1)} here.",
                f"Give one for each coordinate: {name}({', '.join(self.coordinates)}). Write a product with '*'.",
            )
        arguments += tuple(map(ex.coord, range(len(arguments), self.dimension)))
        if self.on_trace:
            return self.on_trace(variable, arguments)
        if arguments != tuple(map(ex.coord, range(len(arguments)))):
            raise ProblemError(
                f"'{name}' is taken at another point: delay and nonlocal terms are not supported.",
                "Boundary values go under 'conditions'.",
            )
        return variable

    def _differentiate(self, inner: Expr, axis: int) -> Expr:
        along_dummy, of_dummy = axis >= self.dimension, inner.axes >> self.dimension
        if inner.has_field if along_dummy else of_dummy:
            raise ProblemError(
                "A function's own argument cannot be differentiated together with a coordinate or an unknown.",
                "Take the derivative where the function is used, as in diff(f(u), x).",
            )
        self.usage.differentiated.append((inner, ex.coord(axis)))
        if inner.op != "field" and (inner.has_field or self.display):
            return ex.flux(inner, axis)
        parts = split(inner)
        return differentiate(parts.re, axis) + I * differentiate(parts.im, axis)

    def _laplace(self, inner: Expr) -> Expr:
        check_cartesian(self.coordinates)
        self.usage.laplace = True
        return ex.add(*(self._differentiate(self._differentiate(inner, axis), axis) for axis in self.space))


def _is_test(formula: Expr) -> bool:
    """Whether it is made of inequalities and of the numbers that join them."""
    if formula.op == "const":
        return formula.value in (0, 1)
    nodes = ex.walk([formula], lambda node: node.op != "step")
    return all(node.op in ("add", "mul", "step") or (node.op == "const" and node.value % 1 == 0) for node in nodes)
