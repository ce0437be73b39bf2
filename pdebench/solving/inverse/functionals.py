"""The further conditions of an inverse problem as numbers, with their slopes."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from pdebench.problem.gauge import Fields
from pdebench.problem.integration import Nodes, Rules
from pdebench.problem.inverse import Requirement, Values
from pdebench.problem.model import Problem
from pdebench.problem.quantities import Integral, Reduction
from pdebench.problem.series import series_in, slope_by, with_series
from pdebench.solving.derivatives import differenced
from pdebench.solving.inverse.expansion import Expansion
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, evaluate

Jets = Callable[[Expr, Array], Array]
"""A derivative of an unknown at points, with a column for the solution and then one for each direction of change."""

_FIRST_NODES = 12  # across each piece
_MOST_POINTS = 20_000  # no rule is doubled once it has this many


def jets_of(problem: Problem, fields: Fields) -> Jets:
    """From fields that have the unknowns side by side for each column."""
    count = len(problem.unknowns)

    def jets(variable: Expr, points: Array) -> Array:
        values = differenced(problem, [fields], [variable.alpha], points)[0][0][0] if variable.order else fields(points)
        return np.asarray(values[:, variable.unknown :: count])

    return jets


class Functionals:
    """The first directions of change are those of the expansion's coefficients. Any further ones move no series."""

    def __init__(self, problem: Problem, requirements: Sequence[Requirement], nodes: int = _FIRST_NODES) -> None:
        self.problem, self.requirements, self.nodes = problem, requirements, nodes
        self._rules: dict[tuple[int, bytes], list[Nodes]] = {}

    @cached_property
    def finer(self) -> "Functionals | None":
        """With twice the nodes, once these have been used. None if there is no integral, or the rules are large."""
        largest = max((len(rule[1]) for rules in self._rules.values() for rule in rules), default=0)
        is_small = 0 < largest < _MOST_POINTS and self.nodes**2 < 10 * _MOST_POINTS
        return Functionals(self.problem, self.requirements, 2 * self.nodes) if is_small else None

    def __call__(self, values: Values, jets: Jets, directions: int = 0, expansion: Expansion | None = None) -> Array:
        """A row for each number that must be 0: that number, and its slopes."""
        rows = [
            _Walk(self, own, values, jets, directions, expansion).formula(formula, own.points)
            for own in self.requirements
            for formula in own.quantity.formulas
        ]
        return np.vstack([np.zeros((0, 1 + directions)), *rows])

    def rules(self, integral: Integral, points: Array) -> list[Nodes]:
        key = id(integral), points.tobytes()
        if key not in self._rules:
            self._rules[key] = Rules(self.problem, integral)(points, self.nodes)
        return self._rules[key]


class _Walk:
    """Forward differentiation through one condition's formulas, values and integrals."""

    def __init__(
        self,
        functionals: Functionals,
        requirement: Requirement,
        values: Values,
        jets: Jets,
        directions: int,
        expansion: Expansion | None,
    ) -> None:
        self.functionals, self.reductions = functionals, requirement.quantity.reductions
        self.values, self.jets, self.directions, self.expansion = values, jets, directions, expansion

    def formula(self, formula: Expr, points: Array) -> Array:
        formula = with_series(formula, self.values)
        inner = {
            v: self._reduced(self.reductions[v.unknown], points)
            if v.unknown in self.reductions
            else self.jets(v, points)
            for v in fields_in(formula)
        }
        state, result = {v: jet[:, 0] for v, jet in inner.items()}, np.zeros((len(points), 1 + self.directions))
        result[:, :1] = evaluate([formula], points, state)
        for v, jet in inner.items() if self.directions else ():
            result[:, 1:] += evaluate([partial(formula, v)], points, state) * jet[:, 1:]
        for node in series_in(formula) if self.expansion else ():
            assert self.expansion
            slope, *arguments = evaluate([slope_by(formula, node), *node.args], points, state).T
            part, columns = self.expansion.columns(node, arguments)
            result[:, 1:][:, part] += slope[:, None] * columns
        return result

    def _reduced(self, reduction: Reduction, points: Array) -> Array:
        operation = reduction.operation
        if not isinstance(operation, Integral):
            return self.formula(operation.variable, evaluate(operation.arguments, points))
        total, measure = np.zeros((len(points), 1 + self.directions)), np.zeros((len(points), 1))
        for integrand, nodes, weights, owners in self.functionals.rules(operation, points):
            np.add.at(total, owners, weights[:, None] * self.formula(integrand, nodes))
            np.add.at(measure, owners, weights[:, None])
        return total / measure if operation.is_mean else total
