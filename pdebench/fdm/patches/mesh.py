"""Patches of one degree as a `Discretisation`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.discretisation import FastInverse
from pdebench.fdm.patches import refinement, zones
from pdebench.fdm.patches.condensation import Condensation
from pdebench.fdm.patches.interpolation import Interpolant
from pdebench.fdm.patches.linearised import Linearised
from pdebench.fdm.patches.nodes import Local, Metric
from pdebench.fdm.patches.plane import Plane
from pdebench.fdm.patches.quadrilaterals import bilinear, unmapped
from pdebench.fdm.patches.rows import Rows
from pdebench.fdm.patches.skeleton import Skeleton
from pdebench.fdm.patches.square import square
from pdebench.fdm.patches.tiling import Tiling
from pdebench.numerics.pencils import Solve
from pdebench.problem.analysis import Strip
from pdebench.problem.features import around
from pdebench.problem.governing import Governing
from pdebench.problem.model import Problem
from pdebench.problem.structure import constraints_last
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_FIRST_DEGREE = 6  # the least at which the decay of modes can be told
_LAYER_DEGREE = 8  # follows a spreading layer across patches that double in size; a lower one has them all halved
_DENSITY = np.pi / 2  # Gauss points are this much further apart in the middle than on average
_ON_FEATURES = 400  # points at which the patches are held to the features' spacing
_MOST_FIRST_PATCHES = 20_000  # the memory check refuses such a mesh
_ANTICIPATION = 10  # while marching, patches whose tails are within this factor of too large are refined along
_MOST_GROWTH, _CHEAP = 2.5, 100_000  # of the nodes from rung to rung, once they pass so many for a single unknown
_LEAST_GAIN = 5  # of the tails, by which a rung that would be too large lowers its aim
_FILL = 8  # of the sides' sparse factors, in blocks for each patch, with their slower reading counted in
_FLOPS = 2e10  # of the patches' factorisations, for each second


@dataclass(frozen=True, eq=False)
class Patches:
    plane: Plane
    tiling: Tiling
    degree: int  # q: Gauss points along each side

    order = spacing = None
    dimension = 2

    @staticmethod
    def first(plane: Plane) -> Patches:
        """Fine enough to see every feature and wave of the data, and the waves that resonate."""
        degree = _LAYER_DEGREE if plane.jump_times else _FIRST_DEGREE
        problem, mesh = plane.problem, Patches(plane, Tiling.of(plane.charts), degree)
        wavenumbers = np.maximum(problem.wavenumbers or 0, problem.modes.wavenumbers)
        watched = []
        for feature in (feature for feature in problem.features if not isinstance(feature, Strip)):
            points = np.concatenate(
                [feature.landmarks, around([feature], problem.axes, _ON_FEATURES // len(problem.features))]
            )
            if len(points := points[problem.interior.contains(points)]):
                watched.append((plane.charts.locate(plane.flat(points)), 1 / feature.spacing))
        while len(mesh.tiling) < _MOST_FIRST_PATCHES:
            plane.check()
            marks = mesh._too_long(wavenumbers / np.pi)
            for (charts, local), densities in watched:
                holders = mesh.tiling.locate(charts, local)[0]
                marks[:, holders] |= mesh._too_long(densities)[:, holders]
            if not marks.any():
                break
            mesh = mesh._divided(marks)
        return replace(mesh, tiling=zones.graded_toward_jumps(plane, mesh.tiling))

    def _too_long(self, densities: Array | float) -> NDArray[np.bool_]:
        """By axis and patch: whether it has fewer nodes for each unit length than these, by coordinate."""
        x, y = np.broadcast_to(densities, len(self.plane.problem.axes))[self.plane.space]
        return _DENSITY * self.tiling.lengths(x, y) > self.degree

    def _divided(self, marks: NDArray[np.bool_]) -> Patches:
        return replace(self, tiling=self.tiling.halved(marks))

    @property
    def nodes(self) -> int:
        return len(self.tiling) * self.degree * (self.degree + 4)

    @property
    def shape(self) -> str:
        return f"{len(self.tiling)}x{self.degree + 2}^2"

    @property
    def multipliers(self) -> Sequence[int]:
        return self.plane.rules.multipliers

    @cached_property
    def metric(self) -> Metric:
        return Metric(self.tiling, square(self.degree, self.plane.form is not None), self.plane.layout)

    @cached_property
    def coordinates(self) -> list[Array]:
        return self.all_nodes().coordinates

    def all_nodes(self) -> Local:
        return Local(self.metric, slice(None))

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.metric, self.plane.rules, self.plane.compiled)

    def system(self, governing: Sequence[Governing], u: Array | None) -> System:
        equations = constraints_last([own.equation for own in governing], self.multipliers, self.plane.space)
        return System((len(equations), *self.all_nodes().shape), self._rows.blocks(equations))

    def tabulate(self, formulas: Sequence[Expr]) -> Array:
        values = (self.plane.compiled(formula).data((formula,))(self.coordinates)[0] for formula in formulas)
        return np.stack([np.broadcast_to(value, self.all_nodes().shape) for value in values])

    def interpolant(self, values: Array) -> Interpolant:
        grids = values.reshape(len(values), -1, values.shape[-1]) @ square(self.degree).completions[False].T
        grids = grids.reshape(len(values), -1, self.degree + 2, self.degree + 2).transpose(1, 2, 0, 3)
        return Interpolant(self.plane.space, self.tiling, np.ascontiguousarray(grids))

    def transferred(self, values: Array, other: Patches) -> Array:
        target = square(other.degree)
        local = bilinear(other.tiling.corners, target.grid[target.on_grid])[0]
        # A patch lies in one patch of any coarser tiling, so its nodes on that one's sides keep to it.
        holders = self.tiling.holders(other.tiling).repeat(target.size)
        found = self.interpolant(values).within(holders, unmapped(self.tiling.corners[holders], local.ravel()))
        return np.ascontiguousarray(found.T).reshape(len(values), *other.all_nodes().shape)

    @cached_property
    def _skeleton(self) -> Skeleton:
        return Skeleton(self.metric, self.multipliers)

    def fast_inverse(self, jacobian: Jacobian, floating: Sequence[int], principal: bool = False) -> FastInverse:
        """For steady problems; marching takes `pencil`."""
        mass = [0.0] * jacobian.system.shape[0]
        condensation = Condensation(Linearised(jacobian, self.metric, self._skeleton, mass, {}), floating)
        return FastInverse("condensed LU", lambda b, shift: np.copyto(b, condensation.solve(b)[0]), True, True)

    def pencil(self, jacobian: Jacobian, mass: Array, floating: Sequence[int]) -> Callable[[Any], Solve]:
        linearised = Linearised(jacobian, self.metric, self._skeleton, mass.tolist(), self.plane.velocities)

        def solved(condensation: Condensation, b: Any) -> Any:
            if np.iscomplexobj(b) and not condensation.shift.imag:
                return solved(condensation, b.real) + 1j * (solved(condensation, b.imag) if b.imag.any() else 0)
            x, imbalances = condensation.solve(-b.reshape(len(mass), -1))
            for m, imbalance in zip(floating, imbalances, strict=True):
                x[m] += imbalance - x[m, 0]
            return x.ravel()

        def factor(shifts: Any) -> Solve:
            factors = [Condensation(linearised, floating, shift) for shift in shifts]
            return lambda b: np.array(list(map(solved, factors, b)))

        return factor

    def lu_cost(self, unknowns: int) -> tuple[float, float]:
        """The patches' dense blocks, and for the sides a fill like that of nested dissection."""
        patches, inner, sides = (
            len(self.tiling),
            unknowns * self.degree**2,
            4.0 * self.degree * len(self._skeleton.full),
        )
        fill = 4 * patches * sides**2 * np.log2(patches)
        return 8 * patches * (inner + sides) ** 2 + 12 * fill, (
            patches * inner**3 + 10 * patches**1.5 * sides**3
        ) / _FLOPS

    @property
    def factored_entries(self) -> float:
        """Roughly. A solve reads each once, and its time follows their count."""
        inner, sides = self.plane.blocks * self.degree**2, 4 * self.degree * len(self.plane.rules.fluxes)
        return len(self.tiling) * (inner * (inner + sides) + _FILL * sides**2)

    def fast_cost(self) -> tuple[float, float]:
        return self.lu_cost(self.plane.blocks)

    def waves(self) -> None:
        return None

    def tail(self, values: Array, time: float | None = None) -> float:
        return float(
            (
                refinement.tails(square(self.degree), values).sizes * zones.are_judged(self.plane, self.tiling, time)
            ).max()
        )

    def holds(self, wavenumbers: Array | float) -> bool:
        return not self._too_long(wavenumbers / np.pi).any()

    def posed(self, problem: Problem) -> Patches:
        return replace(self, plane=self.plane.posed(problem))

    def graded(self) -> Patches:
        return self

    def scaled(self, factor: float) -> Patches:
        return replace(self, degree=max(_FIRST_DEGREE, round(self.degree * factor)))

    def finer(self, values: Array | None, time: float | None = None) -> Patches:
        if values is None:
            return self._divided(np.ones((2, len(self.tiling)), bool))
        sizes, decays = refinement.tails(square(self.degree), values)
        is_judged = zones.are_judged(self.plane, self.tiling, time)
        found = refinement.Tails(sizes * is_judged * (1 if time is None else _ANTICIPATION), decays)
        # Far from the goal, a steady rung aims only part of the way, so that each is a moderate step.
        most = max(_MOST_GROWTH * self.nodes, _CHEAP / self.plane.blocks**2) if time is None else np.inf
        while (mesh := self._refined(found, time)).nodes > most and found.sizes.max() > _LEAST_GAIN:
            found = refinement.Tails(found.sizes / _LEAST_GAIN, decays)
        return mesh

    def _refined(self, found: refinement.Tails, time: float | None) -> Patches:
        rise, halved, rings = refinement.plan(
            self.tiling, self.degree, found, self.plane.exponents, time is None, self.plane.blocks
        )
        if (
            not self.plane.jump_times and time is None
        ):  # what a jump spoils outside its blind zone falls only with more rings
            rings[zones.at_jumps(self.plane, self.tiling, None)] = 1
        if time is not None:  # a thin layer looks like a singularity too, and tiny patches force tiny steps
            rings = np.minimum(rings, refinement.MARCHED_RINGS)
        return Patches(self.plane, self.tiling.halved(halved).graded(rings), self.degree + rise)
