"""What a fit has found, and how well."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdebench.geometry.coordinates import END_SLACK
from pdebench.problem.inverse import Sought, Values
from pdebench.problem.model import Problem
from pdebench.problem.series import Series
from pdebench.symbolic.program import Array, evaluate

_CHUNK = 2**22  # numbers held at once for a function's standard error


@dataclass(frozen=True, eq=False)
class Fit:
    sought: Sequence[Sought]
    values: Values
    # For each of the sought, coefficients along a first axis. The squares of those series sum to its variance.
    spreads: Sequence[Array]
    problem: Problem  # the forward problem for these values
    misfit: Mapping[str, float] = field(default_factory=dict)  # by unknown that was read: the root mean square
    noise: Mapping[str, float] = field(default_factory=dict)  # likewise: stated or estimated; 0 if too small to tell
    refines: bool = False  # it follows from the fit of the rung before, so that the two rungs can be compared

    @property
    def found(self) -> dict[str, Any]:
        """Constants as numbers, and functions as functions of their arguments."""
        return self._each(lambda j, points: _value(self.sought[j], self.values[j], points))

    @property
    def uncertainty(self) -> dict[str, Any]:
        """Their standard errors, in the same form."""
        return self._each(lambda j, points: _deviation(self.values[j], self.spreads[j], points))

    def _each(self, at: Callable[[int, Array], Array]) -> dict[str, Any]:
        return {
            own.name: _Function(own, partial(at, j)) if own.arguments else float(at(j, own.points)[0])
            for j, own in enumerate(self.sought)
            if not own.is_implied
        }

    def __str__(self) -> str:
        errors = self.uncertainty
        constants = [f"{name} = {x:.8g} ± {errors[name]:.2g}" for name, x in self.found.items() if not callable(x)]
        sentences = [f"Found {', '.join(constants)}."] * bool(constants)
        for name, misfit in self.misfit.items():
            noise = self.noise.get(name)  # a plug-in's own fit does not tell it
            against = f", against a noise of {noise:.2g}" if noise else ", within the solver's error"
            sentences.append(f"The misfit of {name} is {misfit:.2g}{against * (noise is not None)}.")
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"<Fit: {self}>"


def _value(sought: Sought, series: Series, points: Array) -> Array:
    return evaluate([sought.in_own_arguments(sought.formula(series))], points)[:, 0]


def _deviation(series: Series, spread: Array, points: Array) -> Array:
    if series.is_constant:
        return np.array([np.linalg.norm(spread)])
    degrees = np.argwhere(spread.any(axis=0))
    rows = spread[:, *degrees.T].T
    chunks = np.array_split(points, 1 + len(points) * len(spread) // _CHUNK)
    return np.concatenate([np.linalg.norm(series.columns(degrees, list(x.T)) @ rows, axis=1) for x in chunks])


@dataclass(frozen=True, repr=False)
class _Function:
    sought: Sought
    at: Callable[[Array], Array]

    def __repr__(self) -> str:
        return f"<function {self.sought.name} of {', '.join(self.sought.arguments)}>"

    def __call__(self, /, *positional: ArrayLike, **named: ArrayLike) -> Array:
        """NaN beyond the intervals in which the problem uses it, since nothing is known of it there."""
        sought, at = self.sought, self.at
        given = dict(zip(sought.arguments, positional, strict=False)) | named
        if set(given) != set(sought.arguments) or len(positional) + len(named) != len(given):
            raise TypeError(
                f"Give each argument once: {sought.name}({', '.join(f'{a}=...' for a in sought.arguments)})."
            )
        arrays = np.broadcast_arrays(*(np.asarray(given[name], float) for name in sought.arguments))
        points, (lo, hi) = np.stack([array.ravel() for array in arrays]).T, np.array(sought.intervals).T
        inside = (np.abs((points - lo) / (hi - lo) - 0.5) <= 0.5 + END_SLACK).all(axis=1)
        return np.where(inside, at(points), np.nan).reshape(arrays[0].shape)
