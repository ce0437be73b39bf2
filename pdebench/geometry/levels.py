"""Level sets: the smooth formulas at whose zeros a test changes, and distances to those zeros."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pdebench.geometry.box import Box, lengths, space_axes
from pdebench.symbolic.calculus import differentiate, is_linear, partial
from pdebench.symbolic.expression import ZERO, Expr, add, const, field, mul, step, substitute, transform, walk
from pdebench.symbolic.kinks import written_out
from pdebench.symbolic.program import Array, Program, evaluate

TOUCH = 1e-9
"""Of the box: what is closer than this coincides, so that positions may be typed with ten digits."""

_NEWTON_STEPS = 40  # from afar each halves the distance to a small circle; the last few double the digits
_SETTLED = 1e-9  # of the box: after a Newton step this short, the next is round-off
_RIDGE = 1e-10  # keeps the step toward parallel levels finite, and free of round-off
_LONGEST_STEP = 0.5  # of the box: where a gradient vanishes, Newton's step says nothing


def is_switch(node: Expr) -> bool:
    """Whether the node jumps or kinks where its argument, which holds no unknown, changes sign."""
    return not node.has_field and (node.op == "step" or (node.op == "call" and node.value in ("abs", "sign")))


def _switched(node: Expr, positive: bool) -> Expr:
    """A switch on one side of its zero."""
    if node.op == "step":
        return const(positive)
    sign = 1 if positive else -1
    return sign * node.args[0] if node.value == "abs" else const(sign)


@lru_cache(maxsize=256)
def in_smooth_levels(formula: Expr) -> Expr:
    """The same formula, with switches of smooth arguments only: |x| < 1 becomes x < 1 or -x < 1, as x is."""

    def by_cases(node: Expr) -> Expr:
        if not is_switch(node):
            return node
        if inner := next(filter(is_switch, walk(node.args)), None):
            above, below = (by_cases(substitute(node, {inner: _switched(inner, side)})) for side in (True, False))
            return step(inner.args[0]) * above + (1 - step(inner.args[0])) * below
        factors = [f for f in node.args[0].args if f.axes] if node.args[0].op == "mul" else []
        if node.op == "step" and len(factors) > 1:  # the zeros of a product cross each other
            sign = mul(*(2 * step(f) - 1 if f.axes else const(np.sign(f.value)) for f in node.args[0].args))
            return (1 + sign) / 2
        return _without_root(node) if node.op == "step" else node

    return transform(written_out(formula), by_cases)


def _without_root(test: Expr) -> Expr:
    """a + c √g > 0 by squaring. The curve y = √x has an infinite slope at its end, but y² = x is smooth there."""
    roots = [node for node in walk(test.args) if node.op == "pow" and node.args[1] is const(0.5)]
    if len(roots) != 1:
        return test
    stand_in = field(0, ())
    argument = substitute(test.args[0], {roots[0]: stand_in})
    if not is_linear(argument):
        return test
    a, c, g = substitute(argument, {stand_in: ZERO}), partial(argument, stand_in), roots[0].args[0]
    root_wins = step(c**2 * g - a**2)
    return step(g, closed=True) * (root_wins * step(c) + (1 - root_wins) * step(a))


def levels_in(formulas: Iterable[Expr], box: Box) -> list[Expr]:
    """The arguments of the formulas' switches that depend on space alone, and their divisors: 1/x changes sign too."""
    space = sum(1 << d for d in space_axes(box))
    arguments = [node.args[0] for node in walk(map(in_smooth_levels, formulas)) if is_switch(node)]
    arguments[:0] = [n.args[0] for n in walk(arguments) if n.op == "pow" and n.args[1] is const(-1)]
    return list(dict.fromkeys(z for z in arguments if z.axes and not z.axes & ~space))


def frozen(formula: Expr, point: Array, box: Box) -> Expr:
    """The smooth piece of a formula that holds at a point, continued beyond its switches in space."""
    space = sum(1 << d for d in space_axes(box))

    def settle(node: Expr) -> Expr:
        if not is_switch(node) or node.axes & ~space:
            return node
        return _switched(node, evaluate(node.args, point[None])[0, 0] > 0)

    return transform(written_out(formula), settle)


def is_quadric(level: Expr, dimension: int) -> bool:
    """Whether it is a polynomial of degree two at most."""
    gradient = [differentiate(level, d) for d in range(dimension)]
    return all(differentiate(g, d).op == "const" for g in gradient for d in range(dimension))


def unit_normal(level: Expr, dimension: int) -> list[Expr]:
    """∇φ / |∇φ| on the level, by coordinate.

    A circle or sphere has φ'' = h along each of its axes, and on it |∇φ|² = -2h φ(centre). Its normal is thus linear,
    and has no pole at the centre that the search for narrow data would have to rule out.
    """
    gradient = [differentiate(level, d) for d in range(dimension)]
    square, moving = add(*(g**2 for g in gradient)), [d for d in range(dimension) if gradient[d] is not ZERO]
    bends = {differentiate(gradient[d], d) for d in moving}
    if len(bends) == 1 and all(gradient[d].axes == 1 << d for d in moving) and (h := bends.pop()).op == "const":
        centre = -evaluate(gradient, np.zeros((1, dimension))) / h.value
        square = const(-2 * h.value * evaluate([level], centre)[0, 0])
    return [g / square**0.5 for g in gradient]


class Levels:
    """Formulas φ with their gradients. Lengths are shares of the box, so that no unit or aspect ratio matters."""

    def __init__(self, formulas: Sequence[Expr], box: Box, moving: Sequence[int] | None = None) -> None:
        """With `moving`, the other coordinates are held fixed."""
        self.formulas, self.box, self.lengths = tuple(formulas), box, lengths(box)
        self.moving = range(len(box)) if moving is None else moving

    def __reduce__(self) -> tuple[Any, ...]:
        return Levels, (self.formulas, self.box, self.moving)  # without the compiled programs

    def __len__(self) -> int:
        return len(self.formulas)

    @cached_property
    def _values(self) -> Program:
        return Program(self.formulas)

    @cached_property
    def _gradients(self) -> Program:
        return Program(
            [differentiate(z, d) if d in self.moving else ZERO for z in self.formulas for d in range(len(self.box))]
        )

    def values(self, points: Array) -> Array:
        """Of shape (points, levels)."""
        return self._values.at(points).T

    def gradients(self, points: Array) -> Array:
        """Of shape (points, levels, axes)."""
        return self._gradients.at(points).T.reshape(len(points), len(self), len(self.box))

    def linearised(self, points: Array) -> tuple[Array, Array]:
        """The signed distances φ / |∇φ| and the unit normals in the unit box. Far away where they are not defined."""
        return self._scaled(self.values(points), self.gradients(points))

    @np.errstate(all="ignore")
    def _scaled(self, values: Array, gradients: Array) -> tuple[Array, Array]:
        gradients = gradients * self.lengths
        sizes = np.sqrt(np.einsum("pld,pld->pl", gradients, gradients))
        distances, normals = values / sizes, gradients / sizes[..., None]
        if (undefined := ~np.isfinite(distances * sizes)).any():
            distances[undefined], normals[undefined] = np.where(values[undefined] > 0, 1.0, -1.0), 0
        return distances, normals

    def onto(self, points: Array, chosen: Any = 0, offsets: Any = 0.0) -> Array:
        """Newton's method to the zero of a level, or to `offsets` from it.

        `chosen` numbers the level. With shape (points, k), it names k levels for each point, which are met together.
        """
        chosen = np.broadcast_to(chosen, (len(points), np.shape(chosen)[-1] if np.ndim(chosen) else 1))
        points, offsets = points.copy(), np.broadcast_to(offsets, chosen.shape)
        live, ridge = np.arange(len(points)), _RIDGE * np.eye(chosen.shape[1])
        for _ in range(_NEWTON_STEPS):
            if not len(live):
                break
            own = np.arange(len(live))[:, None], chosen[live]
            moving = points[live]
            distances, normals = self._scaled(self.values(moving)[own], self.gradients(moving)[own])
            gaps = (distances - offsets[live])[..., None]
            if chosen.shape[1] > 1:
                gaps = np.linalg.solve(normals @ normals.transpose(0, 2, 1) + ridge, gaps)
            steps = np.clip((gaps * normals).sum(axis=1), -_LONGEST_STEP, _LONGEST_STEP)
            points[live] -= steps * self.lengths
            live = live[np.abs(steps).max(axis=1) >= _SETTLED]
        return points
