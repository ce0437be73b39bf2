"""The `fdm` method: which discretisation a problem and its options take."""

from math import prod
from typing import TYPE_CHECKING, Any

from pdebench.errors import SolveError, Unsupported
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.fronts import method as fronts
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.grids.rough import prefers_stencils
from pdebench.fdm.ladder import Ladder, Rungs
from pdebench.fdm.stage import Engine
from pdebench.fdm.time.marching import Unresolved
from pdebench.geometry.box import space_axes
from pdebench.problem.characteristics import is_first_order
from pdebench.problem.contacts import has_corners_of_materials
from pdebench.problem.evolution import first_order
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.solving.goal import Goal
from pdebench.solving.options import FdmOptions

if TYPE_CHECKING:
    from pdebench.fdm.patches.mesh import Patches
    from pdebench.solving.families.audit import State


_SPECTRAL_SHARE = 0.4  # of the time limit, for a first spectral march before stencils take over
_MOST_BLOCKS = 100  # of materials: the rings round their corners take about fifty patches for each
_LONG_STRIP = 400  # spacings along two axes: a strip so long for its width would take thousands of patches
_FOURTH_ORDER_AXES = 4  # of a shape. On more, a fit of degree 4 at each of the boundary's nodes takes milliseconds.


class FiniteDifferences:
    def is_fixed(self, problem: Problem, options: FdmOptions) -> bool:
        return any(n and d != problem.time for d, n in enumerate(options.points_along(problem.coordinates)))

    def fitted(self, problem: Problem, options: FdmOptions, goal: Goal) -> Rungs | None:
        assert problem.inverse
        return self.rungs(problem, options, goal) if problem.inverse.is_square else None

    def slopes(self, *arguments: Any) -> Fields | None:
        from pdebench.fdm.inverse.slopes import slopes  # which forward problems never load

        return slopes(*arguments)

    def rungs(self, problem: Problem, options: FdmOptions, goal: Goal) -> Rungs:
        if problem.family:
            from pdebench.fdm.families.method import rungs  # which other problems never load

            return (yield from rungs(problem, options, goal, spectral_mesh))
        fixed, solver = self.is_fixed(problem, options), options.solver or "auto"
        chosen = options.order or ("2" if fixed or options.solver else "spectral")
        order = None if chosen == "spectral" else int(chosen)
        is_free = not (options.order or options.solver)
        if not (fixed or order or options.solver) and (patches := _first_patches(problem, goal, blocks=True)):
            ladder = Ladder(problem, patches.plane.form, solver, options.points_along(problem.coordinates), goal)
            return (yield from ladder.climb(_passes(patches, goal) or ladder.engine(), patches))
        if not problem.is_box:
            if options.order == "spectral" or solver == "transform":
                raise Unsupported("On a shape, 'fdm' takes no 'transform', and is 'spectral' only on its own patches.")
            order, is_free = order or (4 if len(space_axes(problem.axes)) <= _FOURTH_ORDER_AXES else 2), False
        if is_free and not (order or problem.has_fronts) and prefers_stencils(problem):
            order, is_free = 2, False
        if is_free and problem.has_fronts and fronts.applies(problem):
            return (yield from fronts.rungs(problem, options, goal))
        # An initial value problem in a coordinate other than time takes a grid when a stencil is asked for.
        form = None if problem.time is None and (order or fixed or problem.inverse) else first_order(problem)
        if form and solver not in ("auto", "direct"):
            raise Unsupported(f"'{solver}' is for steady problems; this one is marched in time. Leave 'solver' out.")
        ladder = Ladder(problem, form, solver, options.points_along(problem.coordinates), goal, options.omega)
        if fixed:
            return (yield from ladder.given(order))
        if form and len(problem.axes) > 1 and is_free:
            try:
                return (yield from ladder.spectral_within(_SPECTRAL_SHARE * goal.time_limit))
            except Unresolved:  # the solution is not smooth
                if is_first_order(problem) and fronts.applies(problem):
                    return (yield from fronts.rungs(problem, options, goal))
                order = 2
        return (yield from ladder.climb(ladder.engine(), ladder.first_mesh(order)))

    def singular_between(self, one: "State", other: "State", goal: Goal) -> bool:
        """For the audit of a family: whether the operator is singular anywhere between two of its members."""
        from pdebench.fdm.families.crossings import singular_between

        return singular_between([one, other], goal, spectral_mesh)


def spectral_mesh(problem: Problem) -> Discretisation | None:
    """The first one over all axes at once, time included. A shape has one only in the plane, and only if steady."""
    if problem.time is None and (patches := _first_patches(problem, Goal())):
        return patches
    return Mesh.first(problem, None, None, [None] * len(problem.axes)) if problem.is_box else None


def _passes(patches: "Patches", goal: Goal) -> Engine | None:
    if not patches.plane.form:
        return None
    from pdebench.fdm.patches.passes.choice import passes  # which steady problems never load

    return passes(patches.plane, goal)


def _has_few_blocks(problem: Problem) -> bool:
    """Of steady materials, toward whose corners a tensor grid could only grade whole lines."""
    blocks = prod(len(axis.intervals) for axis in problem.axes)
    is_plain = problem.time is None and not problem.inverse
    return is_plain and 1 < blocks <= _MOST_BLOCKS and has_corners_of_materials(problem)


def _first_patches(problem: Problem, goal: Goal, blocks: bool = False) -> "Patches | None":
    """In the plane: for a shape, and for a box with a pressure or a curved interface if they take its equations.

    With `blocks`, also for materials that meet in corners. A family keeps those on its one grid.
    """
    is_thin = any(((f.hi - f.lo) > _LONG_STRIP * f.spacing).sum() > 1 for f in problem.features)
    has_interfaces = problem.has_curves or (blocks and _has_few_blocks(problem))
    follows_curves = has_interfaces and not (problem.has_fronts or is_thin)
    is_wanted = not problem.is_box or multipliers(problem) or follows_curves
    space = space_axes(problem.axes)
    is_fourier = problem.is_box and problem.time is not None and all(problem.axes[d].periodic for d in space)
    if not is_wanted or is_fourier or len(space) != 2:
        return None
    from pdebench.fdm.patches.mesh import Patches  # which most boxes never load
    from pdebench.fdm.patches.plane import Plane

    try:
        return Patches.first(Plane(problem, goal.check_time))
    except SolveError:
        if problem.is_box:
            return None
        raise
