"""For a plug-in that trains an inverse problem's constants together with its network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np

from pdebench.errors import ProblemError, SolveError, Unsupported
from pdebench.forms.form import library_of
from pdebench.problem.model import Problem
from pdebench.problem.series import Series, series_in
from pdebench.solving.inverse.fit import Fit
from pdebench.solving.ladder import Columns
from pdebench.solving.protocol import Rung
from pdebench.symbolic.expression import Expr, given, transform

_UNCHECKED = "This method's own fit gives no standard errors, so nothing shows that the readings fix what it found."


@dataclass(frozen=True, eq=False)
class _Live:
    """A `Given` constant whose value is looked up whenever a formula is evaluated."""

    source: Any

    def value(self) -> Any:
        return self.source() if callable(self.source) else self.source

    def __float__(self) -> float:
        value = self.value()
        return float(np.asarray(value if library_of(value) is np else value.detach().cpu()).item())

    def __call__(self, library: ModuleType, *arguments: Any) -> Any:
        if library is np:
            return float(self)
        return library.as_tensor(self.value(), dtype=library.float64).cpu().reshape(())

    def slope(self, k: int) -> None:
        return None

    def bounds(self, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
        return -np.inf, np.inf


class OwnFit:
    """`constants` has a tensor for each name under `find`, or a function of nothing that gives one."""

    def __init__(self, problem: Problem, constants: Mapping[str, Any | Callable[[], Any]]) -> None:
        inverse = problem.inverse
        if not (inverse and inverse.readings and inverse.template) or inverse.requirements:
            raise Unsupported("This fit needs readings, no extra condition, and no constant that moves a boundary.")
        named = [own for own in inverse.sought if not own.is_implied]
        if any(own.arguments for own in named):
            raise Unsupported("This fit takes constants, and no functions.")
        if set(constants) != {own.name for own in named}:
            raise SolveError(f"Give OwnFit a value for each of: {', '.join(own.name for own in named)}.")
        self._inverse, self.readings = inverse, inverse.readings
        self._constants = {name: _Live(source) for name, source in constants.items()}
        template = inverse.template.mapped(lambda formula: transform(formula, self._live))
        # What is left of the series stands for conditions that the file leaves out.
        stated: dict[str, Any] = {
            kind: tuple(c for c in getattr(template, kind) if not series_in(c.residual))
            for kind in ("conditions", "part_conditions", "pins")
        }
        self.problem = replace(template, **stated)
        """Its `residual` and `constraints` follow the constants' present values, and keep their gradients."""

    def _live(self, node: Expr) -> Expr:
        is_named = isinstance(node.value, Series) and node.value.name in self._constants
        return given(self._constants[node.value.name], *node.args) if is_named else node

    def misfits(self, values: Any) -> Any:
        """From the unknowns at `readings.points`, of shape (n, unknowns), to their gap from each reading."""
        cells, read = self.readings.cells, self.readings.values
        values = values.reshape(read.shape)[cells]
        return values - (read[cells] if library_of(values) is np else values.new_tensor(read[cells]))

    def rung(self, *arguments: Any, **keywords: Any) -> Rung:
        """Takes what `Rung` takes, and adds the constants' present values."""
        rung, sought, names = Rung(*arguments, **keywords), self._inverse.sought, self.problem.unknowns
        values = [
            own.first if own.is_implied else Series(own.name, (), np.array(float(self._constants[own.name])))
            for own in sought
        ]
        try:
            member = self._inverse.member(values)
        except ProblemError as error:
            raise SolveError(f"With the constants that were found: {error}") from None
        misfits, read = self.misfits(Columns(rung.evaluate, len(names))(self.readings.points)), self.readings.cells[1]
        sizes = {names[m]: float(np.sqrt(np.mean(misfits[read == m] ** 2))) for m in np.unique(read).tolist()}
        spreads = [np.full((1, *series.coefficients.shape), np.nan) for series in values]
        fit = Fit(sought, values, spreads, member, sizes, refines=True)
        return replace(rung, fit=fit, doubt=rung.doubt or (lambda tol: _UNCHECKED))
