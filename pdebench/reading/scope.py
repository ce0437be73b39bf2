"""The names that a file declares, and the reading of a text under them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as default
from typing import Any

from pdebench import limits
from pdebench.errors import ProblemError, located
from pdebench.reading.builtins import CONSTANTS, UNARY
from pdebench.reading.document import Entry
from pdebench.reading.folder import Folder
from pdebench.reading.grammar import Syntax
from pdebench.reading.names import read_name
from pdebench.reading.normals import check_no_normal
from pdebench.reading.operators import read_tree
from pdebench.reading.parameters import Parameter, Usage
from pdebench.reading.spelling import Vocabulary, excerpt, is_plain_number
from pdebench.reading.syntax import parse
from pdebench.symbolic import expression as ex
from pdebench.symbolic.complex_parts import split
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
            self.folder.trees[key] = parse(text, self.vocabulary)
        tree: Syntax = self.folder.trees[key]
        return tree

    def cut_at_on(self, text: str) -> tuple[str, str | None]:
        return self.vocabulary.cut_at_on(text) if "on" in text else (text, None)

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
        if is_plain_number(text):  # as most are, and the thousands in a table
            return float(text) + 0.0
        parts = split(self.formula(text))
        value = parts.re
        if value.op != "const" or parts.im is not ex.ZERO or not math.isfinite(value.value):
            raise ProblemError(f"'{excerpt(text)}' is not a finite number.", "Use real numbers and constants only.")
        return float(value.value)

    def define(self, name: str, arguments: Sequence[str], text: str) -> None:
        """Add the parameter `name(arguments): text`."""
        dummies = [a for a in arguments if a not in (*self.coordinates, *self.unknowns)]
        inner = replace(self, dummies=dummies, usage=Usage(), defining=name)
        named = tuple(read_name(inner, argument) for argument in arguments)
        self.parameters[name] = Parameter(name, inner.formula(text), inner.usage, named)

    @property
    def vocabulary(self) -> Vocabulary:
        factors = {*self.coordinates, *self.dummies, *self.parameters, *self.shapes, *CONSTANTS} - {*self.unknowns}
        functions = {name for name, parameter in self.parameters.items() if parameter.is_function} - {*self.dummies}
        unary = [name for name in UNARY if name not in factors and name not in self.unknowns]
        return Vocabulary(self.coordinates, self.unknowns, sorted(factors), unary, functions)

    def meaning(self, tree: Any) -> Expr:
        value = read_tree(self, tree)
        limits.enforce(value.size, limits.FORMULA_SIZE, "The size of the formula, written out,", "Simplify it.")
        if not math.isfinite(ex.split_coefficient(value)[0]):
            raise ProblemError("A number in the formula is not finite.", "Check its divisions, roots and powers.")
        return value


def _is_test(formula: Expr) -> bool:
    """Whether it is made of inequalities and of the numbers that join them."""
    if formula.op == "const":
        return formula.value in (0, 1)
    nodes = ex.walk([formula], lambda node: node.op != "step")
    return all(node.op in ("add", "mul", "step") or (node.op == "const" and node.value % 1 == 0) for node in nodes)
