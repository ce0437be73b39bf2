"""What `solve` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdebench.errors import SolveError, suggest
from pdebench.problem.model import Problem
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

Status = Literal["converged", "stopped", "failed"]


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
    ill_posed: bool = False  # the method found that there is no solution, or no unique one
    tols: Mapping[str, float] = field(default_factory=dict)  # by unknown; `tol` is the largest
    estimates: Mapping[str, float] = field(default_factory=dict)  # likewise
    norm: Literal["max", "mean"] = "max"  # of the absolute error that they refer to; the mean where there are fronts

    def evaluate(self, points: Array) -> Array:
        """All unknowns at points of shape (n, axes), as a real array with a column for each of `problem.unknowns`.

        A complex psi has two columns, psi_re and psi_im.
        """
        if self.rung is None:
            raise SolveError(f"There is no solution to evaluate. {self.message}")
        for axis, x in zip(self.problem.axes, points.T, strict=True):
            axis.check_inside(x.min(initial=axis.hi), x.max(initial=axis.lo))
        return self.rung.evaluate(points) if len(points) else np.empty((0, len(self.problem.unknowns)))

    def __getitem__(self, unknown: str) -> Callable[..., NDArray[Any]]:
        """The unknown as a function of the coordinates, whose arrays broadcast. It gives float64 or complex128."""
        dependents, coordinates = self.problem.dependents, self.problem.coordinates
        columns = [m for m, dependent in enumerate(dependents) if unknown in (dependent.name, dependent.part_of)]
        if not columns:
            known = [dependent.part_of or dependent.name for dependent in dependents]
            raise KeyError(f"'{unknown}' is not an unknown. {suggest(unknown, known)}")

        def function(*positional: ArrayLike, **named: ArrayLike) -> NDArray[Any]:
            given = dict(zip(coordinates, positional, strict=False)) | named
            if set(given) != set(coordinates) or len(positional) + len(named) != len(coordinates):
                raise TypeError(f"Give each coordinate once: {unknown}({'=..., '.join(coordinates)}=...).")
            arrays = np.broadcast_arrays(*(np.asarray(given[name], float) for name in coordinates))
            values = self.evaluate(np.stack([array.ravel() for array in arrays]).T)
            real, *imaginary = values[:, columns].T
            return np.reshape(real + 1j * imaginary[0] if imaginary else real, arrays[0].shape)

        return function
