"""Jumps that ought to open into fans. They balance, but are not the limit of vanishing viscosity.

Oleinik's condition: no part of a jump may outrun the part behind it. For a system it is applied to each family of
waves that travels with the jump (Lax), and for a Hamilton–Jacobi equation to the jumps of the gradient.
Nor may a jump stay sharp between states that diffuse.
"""

import numpy as np
from numpy.typing import NDArray

from pdebench.geometry.box import from_unit, lengths
from pdebench.geometry.points import quasi_random
from pdebench.problem.characteristics import Characteristics, is_first_order, is_hamilton_jacobi
from pdebench.problem.conservation import without_derivatives
from pdebench.problem.fronts import diffusivities
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.states import slopes_of, space_of, time_of, values_of
from pdebench.solving.audit.jets import folded, jets
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, evaluate

_POINTS = 3000  # some twenty fall on a jump that lasts the whole time, at the smaller radius
_RADII = (0.004, 0.02)  # of the box: a sharp jump has a flat state this near, and a smeared one too
_LEAST_JUMP = 0.05  # of the range, for a jump to be examined
_FLAT = 0.15  # of the jump: the most that a state may change over a further radius
_DIRECTIONS = 64  # round a point, whose first moment gives a front's normal to a few degrees
_STATES = 16  # between the two sides of a jump
_LEAST_OPENING = 0.15  # of the spread of speeds. Less may come from the error of the normal, or from a fan's edge.
_STILL_CLOSED = 0.75  # of the opening. A fan has by then halved what it holds within the radius.
_DIFFUSION = 4  # a jump with diffusivity D opens at about D / (4 · radius), as far as the window shows
_SAFETY = 0.5  # the share of the estimated error that is counted


def worst_expansion(problem: Problem, fields: Fields, tolerances: Array) -> Array | None:
    """A point on a jump that should have opened, if its staying closed is an error beyond the tolerances."""
    jumps = _Jumps(problem, fields)
    for radius in _RADII:
        if (point := jumps.closed_fan(radius, tolerances)) is not None:
            return point
    return None


class _Jumps:
    """Positions, normals and speeds are those of the unit cube."""

    def __init__(self, problem: Problem, fields: Fields) -> None:
        assert problem.evolution
        self.problem, self.fields, self.evolution = problem, fields, problem.evolution
        self.characteristics, self.space = Characteristics(problem), space_of(problem)
        self.kinks = is_hamilton_jacobi(problem)
        self.jumping = [slopes_of(problem, d)[0] for d in self.space] if self.kinks else values_of(problem)
        self.variables = list(dict.fromkeys([*self.jumping, *values_of(problem)]))

    def closed_fan(self, radius: float, tolerances: Array) -> Array | None:
        unit = quasi_random(_POINTS, len(self.problem.axes), seed=2)
        unit, normals, scale = self._located(unit, radius)
        if not len(unit):
            return None
        jump, opening, speed = self._measured(unit, normals, radius, scale)
        # Wait until a true fan is twice as wide as the window, and look again where the jump has moved to.
        wait = 2 * radius / np.maximum(opening, radius)
        later = unit + (speed * wait)[:, None] * normals
        later[:, self.evolution.time] += self.evolution.direction * wait
        closed = (opening > 0) & (np.abs(later[:, self.evolution.time] - 0.5) <= 0.5)
        if not closed.any():
            return None
        closed[closed] = (
            self._measured(later[closed], normals[closed], radius, scale)[1] > _STILL_CLOSED * opening[closed]
        )
        if not closed.any():
            return None
        # A jump J that stays closed for the whole time is in error by J · opening / 4 on average, and a kink by
        # J · opening² / 18. Each point stands for an equal area of the front.
        area = 1 / (_POINTS * 2 * radius)
        life = min(1.0, area * closed.sum() + wait[closed].min())
        opened, sizes = np.minimum(opening[closed, None] * life, 1), np.abs(jump[closed])
        if not is_first_order(self.problem):
            opened = np.minimum(opened, np.sqrt(_DIFFUSION * radius * opened))  # diffusion reaches only √(D t)
        if self.kinks:
            sizes = np.linalg.norm(sizes * lengths(self.problem.axes)[self.space], axis=1, keepdims=True)
        errors = (sizes * opened**2 / 18 if self.kinks else sizes * opened / 4).mean(axis=0) * life
        if not (_SAFETY * errors > tolerances).any():
            return None
        return from_unit(self.problem.axes, unit[closed][(sizes * opened).max(axis=1).argmax()])

    def _states(self, unit: Array, radius: float) -> Array:
        """(…, variables) at points (…, axes)."""
        points = from_unit(self.problem.axes, unit.reshape(-1, unit.shape[-1]))
        values = jets(self.problem, self.fields, points, self.variables, radius / 8)
        return np.stack(list(values.values()), axis=-1).reshape(*unit.shape[:-1], -1)

    def _located(self, unit: Array, radius: float) -> tuple[Array, Array, Array]:
        """The points that lie near a jump, the normals there, and the range of each quantity that may jump."""
        along = np.eye(unit.shape[1])[self.space]
        sides = self._states(unit[:, None, None] + radius * np.stack([-along, along]), radius)[..., : len(self.jumping)]
        scale = np.ptp(sides, axis=(0, 1, 2)) + np.finfo(float).tiny
        changes = ((sides[:, 1] - sides[:, 0]) / scale).reshape(len(unit), -1)
        near = np.abs(changes).max(axis=1) > _LEAST_JUMP
        unit, leading = unit[near], np.abs(changes[near]).argmax(axis=1) % len(self.jumping)
        if len(self.space) == 1 or not len(unit):
            return unit, np.tile(along[0], (len(unit), 1)), scale
        ring = _directions(len(self.space)) @ along
        values = self._states(unit[:, None] + 2 * radius * ring, radius)[np.arange(len(unit)), :, leading]
        normals = (values - values.mean(axis=1, keepdims=True)) @ ring
        return unit, normals / (np.linalg.norm(normals, axis=1, keepdims=True) + np.finfo(float).tiny), scale

    def _measured(self, unit: Array, normals: Array, radius: float, scale: Array) -> tuple[Array, Array, Array]:
        """The jump, the rate at which it should open (0 if it should not, or is no jump), and its speed."""
        count = len(self.jumping)
        states = self._states(unit + radius * np.array([-2, -1, 1, 2])[:, None, None] * normals, radius)
        far_behind, behind, ahead, far_ahead = states[..., :count] / scale
        size = np.abs(ahead - behind).max(axis=1)
        drift = np.maximum(np.abs(far_behind - behind), np.abs(far_ahead - ahead)).max(axis=1)
        shares = (np.arange(_STATES)[:, None, None] + 0.5) / _STATES
        between = states[1] + shares * (states[2] - states[1])
        speeds = self._speeds(unit, between, normals)  # (states, points, families)
        spread = np.ptp(speeds, axis=0)
        for d in self.space if len(self.space) > 1 else ():
            spread = np.maximum(spread, np.ptp(self._speeds(unit, between, np.eye(unit.shape[1])[d]), axis=0))
        sums, rear = np.cumsum(speeds, axis=0), np.arange(1, _STATES)[:, None, None]
        openings = ((sums[-1] - sums[:-1]) / (_STATES - rear) - sums[:-1] / rear).max(axis=0)
        openings = np.where(openings > _LEAST_OPENING * spread, openings, 0)
        if len(self.problem.unknowns) == 1 and not is_first_order(self.problem):
            openings += self._diffusion(unit, between, normals, radius, np.abs(speeds).max(axis=0))
        family = np.arange(len(unit)), self._family(unit, between, normals, scale)
        sharp = (size > _LEAST_JUMP) & (drift < _FLAT * size)
        return (ahead - behind) * scale, sharp * openings[family], np.nan_to_num(sums[-1][family] / _STATES)

    def _linearised_at(self, unit: Array, states: Array, normals: Array) -> tuple[Array, dict[Expr, Array], Array]:
        """The arguments of `Characteristics` for states (count, points, variables), to give speeds in the cube."""
        box = self.problem.axes
        points = np.tile(folded(self.problem, from_unit(box, unit)), (len(states), 1))
        normals = np.broadcast_to(normals, unit.shape) * box[time_of(self.problem)].length / lengths(box)
        fields = dict(zip(self.variables, states.reshape(len(points), -1).T, strict=True))
        return points, fields, np.tile(normals, (len(states), 1))

    def _speeds(self, unit: Array, states: Array, normals: Array) -> Array:
        return self.characteristics.speeds(*self._linearised_at(unit, states, normals)).reshape(*states.shape[:2], -1)

    def _diffusion(self, unit: Array, between: Array, normals: Array, radius: float, convection: Array) -> Array:
        """The rate at which diffusion opens a scalar's jump, less what convection and sources might hold it with."""
        problem = self.problem
        points, fields, scaled = self._linearised_at(unit, between, normals)
        residual, duration = problem.equations[0].expanded, problem.axes[self.evolution.time].length
        source = residual / partial(residual, slopes_of(problem, self.evolution.time)[0])
        formulas = [without_derivatives(formula) for formula in (*diffusivities(problem), source)]
        values = np.abs(evaluate(formulas, points, fields)).T.reshape(len(formulas), *between.shape[:2], 1)
        # The diffusivity is a sum over space. Its share across the front is taken to be the mean.
        across = (scaled[: len(unit)] ** 2).sum(axis=1, keepdims=True) / duration / len(self.space)
        spreading = values[:-1].sum(axis=0).mean(axis=0) * across / (_DIFFUSION * radius)
        reaction = _DIFFUSION * radius * duration * values[-1].max(axis=0) / np.abs(between[-1] - between[0])
        return np.asarray(np.where(spreading > convection + reaction, spreading, 0))

    def _family(self, unit: Array, between: Array, normals: Array, scale: Array) -> NDArray[np.intp]:
        """The one to which a jump belongs: its speed s makes A·jump − s·jump least, for the mean matrix A."""
        count = len(self.problem.unknowns)
        if count == 1:
            return np.zeros(len(unit), np.intp)
        matrices = self.characteristics.matrices(*self._linearised_at(unit, between, normals))
        jump = between[-1] - between[0]
        image = np.einsum("spij,pj->pi", matrices.reshape(_STATES, -1, count, count), jump) / _STATES
        speeds = self._speeds(unit, between, normals).mean(axis=0)
        misfits = np.abs((image[:, None] - speeds[:, :, None] * jump[:, None]) / scale).max(axis=2)
        return np.asarray(np.nan_to_num(misfits).argmin(axis=1))


def _directions(dimension: int) -> Array:
    """Unit vectors that are spread evenly, and in opposite pairs."""
    if dimension == 2:
        angles = 2 * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
        return np.column_stack([np.cos(angles), np.sin(angles)])
    cloud = 2 * quasi_random(_DIRECTIONS * dimension, dimension) - 1
    cloud = cloud[np.linalg.norm(cloud, axis=1) < 1]
    return np.asarray(np.vstack([cloud, -cloud]) / np.tile(np.linalg.norm(cloud, axis=1), 2)[:, None])
