"""The rungs of a built-in method, made for Kirchhoff's potentials where a conductivity kinks."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pdebench.forms.combining import Formulas, column
from pdebench.problem.conductivities import kinked_coefficients
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.options import Options
from pdebench.solving.protocol import Rung, each_changed
from pdebench.symbolic.expression import Expr, fields_in, substitute

_NOTE = "A conductivity kinks, so the unknown of the method is Kirchhoff's potential."


def by_potentials(
    rungs: Callable[[Problem, Options, Goal], Iterator[Rung]], problem: Problem, options: Options, goal: Goal
) -> Generator[Rung, None, Any]:
    """They give the problem's own unknowns, and are audited against the problem as it was written."""
    substitution = None
    if not problem.linear and kinked_coefficients(problem):
        from pdebench.problem.kirchhoff import in_potentials  # which other problems never load

        substitution = in_potentials(problem)
    if substitution is None:
        return (yield from rungs(problem, options, goal))
    goal.start = goal.start and _mapped(substitution.potentials, goal.start)

    def in_originals(rung: Rung) -> Rung:
        fields = _mapped(substitution.originals, rung.evaluate)
        return replace(rung, evaluate=fields, derivative=None, notes=[*rung.notes, _NOTE])

    return (yield from each_changed(rungs(substitution.problem, options, goal), in_originals))


def _mapped(formulas: Sequence[Expr], fields: Fields) -> Formulas:
    columns = {variable: column(variable.unknown) for variable in fields_in(*formulas)}
    return Formulas(tuple(substitute(formula, columns) for formula in formulas), (fields,))
