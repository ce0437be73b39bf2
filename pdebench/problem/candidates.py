"""The residual of a plug-in's candidate solution, on numpy arrays or on torch tensors.

Points are projected, and formulas evaluated, in float64 on the CPU whatever the candidate uses: the two sides of an
interface are 1e-13 apart. A tensor's gradient passes through, to the candidate's weights and to the points.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from pdebench.forms.form import library_of
from pdebench.geometry.regions import Region
from pdebench.symbolic.expression import Alpha, Expr, fields_in
from pdebench.symbolic.program import Array, Program

_REMEMBERED_BYTES = 2**20  # of points whose projections are kept: on a shape they cost more than a small network


class Candidate(Protocol):
    def __call__(self, unknown: int, alpha: Alpha, points: Any, /) -> Any:
        """That derivative at points of shape (n, axes), which are of the type, dtype and device of the caller's."""


def residual_on(region: Region, formula: Expr, candidate: Candidate, points: Any) -> Any:
    """Σ sign · formula over the region's sides, at the points' projections on each. `formula` holds no flux terms."""
    variables = fields_in(formula)
    points = _checked(points, len(variables[0].alpha) if variables else None)
    total = 0
    for sign, side in region.sides:
        exact = _projected(side, points)
        given = exact if library_of(points) is np else exact.to(points)
        values = {v: _vector(candidate(v.unknown, v.alpha, given), len(points)) for v in variables}
        total += sign * _evaluated(formula, exact, values)
    return total if library_of(total) is np else _like(total, [points, *values.values()])


def joined(rows: Sequence[Any]) -> Any:
    """As one vector."""
    library = library_of(*rows)
    return np.concatenate(rows) if library is np else library.cat([library.as_tensor(own) for own in rows])


def distinct(texts: Iterable[str]) -> Iterator[str]:
    """The same texts, with a number after each repetition."""
    seen = Counter[str]()
    for text in texts:
        seen[text] += 1
        yield text if seen[text] == 1 else f"{text} #{seen[text]}"


def _checked(points: Any, axes: int | None) -> Any:
    if library_of(points) is np:
        points = np.asarray(points, float)
    elif not points.is_floating_point():
        points = points.double()
    if points.ndim != 2 or points.shape[1] != (axes or points.shape[1]):
        raise ValueError(f"The points have shape {tuple(points.shape)}. Give them as (n, {axes or 'axes'}).")
    return points


def _projected(region: Region, points: Any) -> Any:
    """In float64. A coordinate that the projection leaves alone keeps its gradient."""
    library = library_of(points)
    if library is np:
        return _feet(region, points)
    exact = points.cpu().double()
    feet = library.from_numpy(_feet(region, exact.detach().numpy()))
    return library.where(feet == exact, exact, feet)


def _feet(region: Any, points: Array) -> Array:
    if points.nbytes > _REMEMBERED_BYTES:
        return np.asarray(region.project(points))
    return _remembered(region, id(region), points.tobytes(), points.shape).copy()


@lru_cache(maxsize=64)
def _remembered(region: Any, identity: int, content: bytes, shape: tuple[int, ...]) -> Array:
    """Training asks for the same points again and again. Regions of different problems may compare equal."""
    return np.asarray(region.project(np.frombuffer(content).reshape(shape).copy()))


def _vector(values: Any, count: int) -> Any:
    """A column of shape (n, 1) would broadcast against the data to (n, n)."""
    shape = tuple(np.shape(values))
    if shape not in ((), (count,), (count, 1)):
        raise ValueError(f"'derivative' gave shape {shape} for {count} points. Give one number for each point.")
    return values.reshape(count) if len(shape) == 2 else values


def _evaluated(formula: Expr, points: Any, values: dict[Expr, Any]) -> Any:
    library = library_of(points, *values.values())
    if library is np:
        return _program(formula, np).at(points, values)[0]
    program, points = _program(formula, library), _double(library, points)
    inputs = {v: points[:, v.value] if v.op == "coord" else _double(library, values[v]) for v in program.inputs}
    return program.run(inputs)[0] + points.new_zeros(len(points))


def _double(library: ModuleType, values: Any) -> Any:
    return values.cpu().double() if library_of(values) is library else library.tensor(np.array(values, float))


def _like(total: Any, models: Sequence[Any]) -> Any:
    """With the dtype and device of the first tensor."""
    return total.to(next(model for model in models if library_of(model) is not np))


@lru_cache(maxsize=256)
def _program(formula: Expr, library: ModuleType) -> Program:
    """Kept here and not in the constraints, which must pickle."""
    return Program([formula], library)
