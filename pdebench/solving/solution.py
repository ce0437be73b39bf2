"""What `solve` returns."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdebench.errors import ProblemError, SolveError
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.summary import misshapen, signature
from pdebench.solving.functions import Function
from pdebench.solving.protocol import Rung
from pdebench.solving.services import service
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.problem.quantities import Quantity
    from pdebench.solving.inverse.fit import Fit
    from pdebench.solving.quantities import Estimator

Status = Literal["converged", "stopped", "failed"]


def masked(problem: Problem, fields: Fields) -> Fields:
    """NaN outside the region, where the fields are never asked."""

    def inside_only(points: Array) -> Array:
        values, inside = np.full((len(points), len(problem.unknowns)), np.nan), problem.interior.contains(points)
        if inside.any():
            values[inside] = fields(points[inside])
        return values

    return fields if problem.is_box else inside_only


@dataclass(frozen=True)
class Solution:
    problem: Problem
    status: Status
    message: str
    seconds: float
    rung: Rung | None = None  # the best one; None if the method yielded none
    tol: float | None = None  # given or default
    estimate: float | None = None  # of the maximum error, made without the exact solution
    applies: bool = True  # False where the method does not support the problem
    out_of_time: bool = False
    out_of_memory: bool = False
    ill_posed: bool = False  # the method found that there is no solution, or no unique one
    tols: Mapping[str, float] = field(default_factory=dict)  # by unknown; `tol` is the largest
    estimates: Mapping[str, float] = field(default_factory=dict)  # likewise
    norm: Literal["max", "mean"] = "max"  # of the absolute error that they refer to; the mean where there are fronts
    before: Rung | None = None  # the rung that the best was compared with, which tells the errors of derivatives
    l2_estimates: Mapping[str, float] = field(default_factory=dict)  # by unknown: of the root mean square error

    __iter__ = None  # or `__getitem__` would be tried with 0, 1, ...

    def __repr__(self) -> str:
        outcome = f"{self.status} in {self.seconds:.3g} s"
        if self.estimate is not None:
            outcome += f", {'mean ' * (self.norm == 'mean')}error about {self.estimate:.1e}"
        work = f" ({self.rung.in_words})" if self.rung else ""
        remark = "" if self.status == "converged" else f". {self.message}"
        return f"<Solution {signature(self.problem)}: {outcome}{work}{remark}>"

    @property
    def fit(self) -> Fit | None:
        """Of an inverse problem."""
        return self.rung.fit if self.rung else None

    @property
    def found(self) -> dict[str, Any]:
        """The names under `find`: constants as numbers, and functions as functions of their arguments."""
        return self.fit.found if self.fit else {}

    @property
    def uncertainty(self) -> dict[str, Any]:
        """Their standard errors, in the same form. Without readings, their estimated numerical errors."""
        return self.fit.uncertainty if self.fit else {}

    def evaluate(self, points: ArrayLike) -> Array:
        """All unknowns at points of shape (n, axes), as a real array with a column for each of `problem.unknowns`.

        A complex psi has two columns, psi_re and psi_im. Points of the domain outside the region give NaN.
        """
        fields, points = masked(self.problem, self._best.evaluate), np.asarray(points, float)
        if points.shape[1:] != (len(self.problem.axes),):
            raise ValueError(misshapen(points.shape, self.problem.coordinates))
        self._check_domain(points)
        return fields(points) if len(points) else np.empty((0, len(self.problem.unknowns)))

    def __getitem__(self, formula: str) -> Function:
        """An unknown, or any formula that an output could be, as a function. It gives float64 or complex128."""
        dependents, every = self.problem.dependents, range(len(self.problem.axes))
        columns = [m for m, dependent in enumerate(dependents) if formula in (dependent.name, dependent.part_of)]
        if not columns:
            return self._of_quantity(self._quantity(formula), errors=False)

        def unknown(points: Array) -> NDArray[Any]:
            real, *imaginary = self.evaluate(points)[:, columns].T
            return np.asarray(real + 1j * imaginary[0] if imaginary else real)

        return Function(formula, self.problem, every, unknown)

    def error(self, formula: str) -> Function:
        """The estimated absolute error of `solution[formula]`; NaN if the solution itself has no estimate."""
        return self._of_quantity(self._quantity(formula), errors=True)

    @property
    def outputs(self) -> dict[str, Any]:
        """The file's outputs by name: numbers, and for curves functions."""
        return {name: value for name, (value, _) in self._outputs.items()}

    @property
    def output_errors(self) -> dict[str, Any]:
        """Their estimated absolute errors, in the same form."""
        return {name: error for name, (_, error) in self._outputs.items()}

    def plot(self, what: str | None = None) -> Any:
        """A matplotlib figure, which a notebook shows. It is not pyplot's: keep it with `savefig`.

        `what` is `solution`; `fit`, the default where there are readings; or the name of a function that was found.
        """
        return service("plot")(self, what)

    def save(self, file: str | os.PathLike[str], /, **at: float) -> None:
        """As `.npz`, which `load_solution` reads; or for other programs as `.csv`, `.vtu` or `.pvd`.

        For those, coordinates may be fixed, as in `t=1`. A file that is there is replaced only by a complete one.
        """
        path, _ = Path(file).expanduser(), self._best
        try:
            service("check_not_input")(self.problem, path)
            if path.suffix.lower() == ".npz" and not at:
                service("save")(self, path)
            else:
                service("export")(self, path, at)
        except OSError as error:
            cause = f"Cannot write the file: {error.strerror}."
            raise ProblemError(cause, "Check its folder, and the space there.", str(path)) from None

    def module(self) -> Any:
        """Of a network: a differentiable `torch.nn.Module`, from points of shape (n, axes) to `evaluate`'s values."""
        return service("module")(self._best.evaluate, self.problem)

    @cached_property
    def _outputs(self) -> dict[str, tuple[Any, Any]]:
        found: dict[str, tuple[Any, Any]] = {}
        for name, quantity in self.problem.outputs.items():
            if quantity.free(len(self.problem.axes)):
                found[name] = self._of_quantity(quantity, errors=False), self._of_quantity(quantity, errors=True)
            else:
                value, error = self.estimator(quantity, self.problem.interior.sample(1).points, True)
                found[name] = value.item(), error.item()
        return found

    @cached_property
    def estimator(self) -> Estimator:
        from pdebench.solving.quantities import Estimator  # which plain values never load

        estimates = np.array([self.estimates.get(name, np.nan) for name in self.problem.unknowns])
        return Estimator(self.problem, self._best, self.before, estimates)

    @property
    def _best(self) -> Rung:
        if self.rung is None:
            raise SolveError(f"There is no solution to evaluate. {self.message}")
        return self.rung

    def _check_domain(self, points: Array) -> None:
        for axis, x in zip(self.problem.axes, points.T, strict=True):
            axis.check_inside(x.min(initial=axis.hi), x.max(initial=axis.lo))

    def _quantity(self, formula: str) -> Quantity:
        try:
            return self.problem.quantity(formula)
        except ProblemError as error:
            raise KeyError(f"'{formula}' is not an unknown, nor a formula of them. {error}") from None

    def _of_quantity(self, quantity: Quantity, errors: bool) -> Function:
        free = quantity.free(len(self.problem.axes))

        def at(points: Array) -> NDArray[Any]:
            self._check_domain(points)
            values = self.estimator(quantity, points, errors)[errors]
            is_field = set(free) >= {d for d in range(points.shape[1]) if d != self.problem.time}
            return np.where(self.problem.interior.contains(points), values, np.nan) if is_field else values

        return Function(quantity.text, self.problem, free, at)
