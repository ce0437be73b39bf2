"""On one mesh: the choice of integrator, and the state that it works on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.discretisation import Condensing, Cut, Discretisation
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.condensed import Condensed
from pdebench.fdm.time.nodal import Nodal, Reduced
from pdebench.fdm.time.periodic import Periodic, split_linear
from pdebench.fdm.time.preconditioned import Preconditioned
from pdebench.fdm.time.waves import Waves, is_undamped
from pdebench.numerics.consistency import consistent
from pdebench.numerics.explicit import Explicit
from pdebench.numerics.exponential import Exponential
from pdebench.numerics.marching import Stepper
from pdebench.numerics.panels import radau_nodes
from pdebench.numerics.radau import Radau, Semidiscrete
from pdebench.problem.evolution import FirstOrder
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

_FACTORED = 150  # values up to which a dense factorisation beats any iteration on several axes
_BATCHED = 2000  # values up to which Python's overhead outweighs arithmetic, so that all stages are taken at once
_LIGHT, _MANY_STAGES = 600, 12  # values up to which more stages cost next to nothing, unless each takes new factors
_TIMID = 0.02  # for a panel of exponential steps, all of which are lost if it proves too long
_FACTORS = 8  # the cost of one step's complex factorisations, in real ones
_PROJECTION = 1e8  # over the span, in its place where multipliers would grow with it and swamp the rest
_SHORT = 3e-4  # of the span: if the separable part cannot carry even such steps, the whole Jacobian is factored
_DEAR_LU = 2.0  # seconds for one step's factors, above which short steps are cheaper all the same
_CHEAP_LU = 0.05  # seconds for them, below which they beat an iteration
_WAVE_LEEWAY = 10  # times the highest modes in space, for those in time
_BY_FFT = "FFT, semi-implicit Radau"

Implicit = Callable[..., Radau]
"""From a `Semidiscrete` system, and optionally `stages`."""


@dataclass(frozen=True)
class Scheme:
    stepper: Stepper
    name: str
    state: Callable[[float, Array], Any]  # from the values at a time, which it makes meet the algebraic rows
    values: Callable[[Array, Any], Array]  # from times and their states, of shape (times, components, *nodes)
    spread: Callable[[Array], Array]  # from a number for each component to one for each entry of the state
    boldness: float = 1.0  # of the usual first panel
    rates: Callable[[float, Array], Array] | None = None  # of a state, where a rejected first panel is dear


def choose(mesh: Discretisation, form: FirstOrder, clock: Clock, u: Array, radau: Implicit, goal: Goal) -> Scheme:
    """Implicit in all that is cheap to invert. Only waves on several axes that do not separate go explicitly."""
    if isinstance(mesh, Condensing):
        return _condensed(mesh, form, clock, u, radau, goal)
    waves, many_stages = mesh.waves(), partial(radau, stages=_MANY_STAGES) if u.size <= _LIGHT else radau
    if waves and form.multipliers:
        return _of_index_two(Periodic(mesh, waves, form, clock), list(form.multipliers), _BY_FFT, radau)
    if waves and _is_semilinear(form):
        return _by_transform(Periodic(mesh, waves, form, clock), u.size > _BATCHED, many_stages, goal)
    if waves and mesh.dimension > 1:
        return _implicit(Periodic(mesh, waves, form, clock), _BY_FFT, radau)
    large = mesh.dimension > 1 and u.size > _FACTORED and not any(form.algebraic)
    if large and is_diffusive(form) and mesh.dimension > 2 and isinstance(mesh, Cut):
        from pdebench.fdm.time.iterated import Iterated  # which boxes never load

        return _implicit(Iterated(mesh, form, clock, u, goal.check_time), "GMRES + multigrid, Radau", radau)
    if large and is_diffusive(form):
        goal.afford("A diagonalisation", *mesh.fast_cost())
        try:
            nodal = Nodal(mesh, form, clock, u, fast=True)
            nodal.linearise(clock.start, nodal.state(u))
            step, is_dear = _SHORT * (clock.end - clock.start), _FACTORS * mesh.lu_cost(len(u))[1] > _DEAR_LU
            contraction = 0 if nodal.exact else nodal.contraction(clock.start, nodal.state(u), step)
            if contraction >= 1 and isinstance(mesh, Mesh) and _FACTORS * mesh.lu_cost(len(u))[1] > _CHEAP_LU:
                return _implicit(Preconditioned(mesh, form, clock, u, goal.check_time), "GMRES, Radau", radau)
            if is_dear or contraction < 1:
                return _implicit(nodal, "diagonalised, semi-implicit Radau", radau)
        except np.linalg.LinAlgError:
            pass
    if large and not mesh.order and (separable := _separable_waves(mesh, form, clock, u, goal)):
        return _implicit(separable, "diagonalised, Radau", partial(radau, stages=_MANY_STAGES))
    nodal = Nodal(mesh, form, clock, u)
    if large and nodal.affine_constraints and _is_hyperbolic(form):
        return _explicit(Reduced(nodal), clock, goal)
    memory, seconds = mesh.lu_cost(len(u))
    goal.afford("An implicit step", _FACTORS * memory, _FACTORS * seconds)
    return _implicit(nodal, "Radau", many_stages if nodal.exact or not mesh.dimension else radau)


def _separable_waves(mesh: Discretisation, form: FirstOrder, clock: Clock, u: Array, goal: Goal) -> Waves | None:
    """Explicit steps would shrink with the square of the nodes on a Chebyshev axis."""
    if not (is_undamped(form) and (system := Waves(mesh, form, clock, u)).exact):
        return None
    goal.afford("A diagonalisation", *mesh.fast_cost())
    try:
        system.linearise(clock.start, system.state(u))
    except np.linalg.LinAlgError:
        return None
    return system if system.exact else None


def _orders(form: FirstOrder) -> list[dict[int, int]]:
    """For each component's equation, the highest derivative of each component in it."""
    variables = [sorted(fields_in(own.equation), key=lambda v: v.order) for own in form.governing]
    return [{v.unknown: v.order for v in row} for row in variables]


def _is_semilinear(form: FirstOrder) -> bool:
    """Whether the stiffest derivatives have constant coefficients."""
    top = max(max(row.values(), default=0) for row in _orders(form))
    rest = fields_in(*(split_linear(own.equation)[1] for own in form.governing))
    return all(v.order < max(top, 2) for v in rest)


def is_diffusive(form: FirstOrder) -> bool:
    """Whether each equation's highest derivative is an even one of its own component."""
    rows = _orders(form)
    tops = [max(row.values(), default=0) for row in rows]
    own = all(top % 2 == 0 and row.get(m, 0) == top for m, (row, top) in enumerate(zip(rows, tops, strict=True)))
    return own and max(tops) > 0


def _is_hyperbolic(form: FirstOrder) -> bool:
    """Whether the orders in space and time add up to no more than those of a wave."""
    levels = [j for _, j in form.components]
    return all(order + levels[j] <= levels[i] + 1 for i, row in enumerate(_orders(form)) for j, order in row.items())


def _implicit(system: Nodal | Periodic, name: str, radau: Implicit) -> Scheme:
    def state(t: float, u: Array) -> Any:
        return _consistent(system, t, system.state(u))

    return Scheme(radau(system), name, state, lambda times, states: system.values(states), system.spread)


def _of_index_two(system: Nodal | Periodic, bound: list[int], name: str, radau: Implicit) -> Scheme:
    """With multipliers, such as a pressure. No step depends on their values at its start, and no constraint gives
    those. So on each panel they pass through the stages alone, and the control of the steps leaves out all algebraic
    values, since some follow the multipliers."""
    clock = system.clock

    def spread(by_component: Array) -> Array:
        return np.where(system.mass, system.spread(by_component), np.inf)

    def state(t: float, u: Array) -> Any:
        y, is_bound = system.state(u), system.spread(np.isin(range(len(u)), bound).astype(float))
        return np.where(is_bound, y, _consistent(system, t, y, _PROJECTION / (clock.end - clock.start)))

    def values(times: Array, states: Any) -> Array:
        found = np.array(system.values(states))
        if len(times) > 1:  # Σ w_i p_i is the highest coefficient of the polynomial through all nodes
            w = radau_nodes(len(times) - 1).barycentric
            found[0, bound] = np.tensordot(-w[1:] / w[0], found[1:, bound], 1)
        return found

    return Scheme(radau(system), name, state, values, spread)


def _condensed(mesh: Condensing, form: FirstOrder, clock: Clock, u: Array, radau: Implicit, goal: Goal) -> Scheme:
    memory, seconds = mesh.fast_cost()
    goal.afford("An implicit step", _FACTORS * memory, _FACTORS * seconds)
    system, bound = Condensed(mesh, form, clock, u), list(form.multipliers)
    scheme = _of_index_two(system, bound, "Radau", radau) if bound else _implicit(system, "Radau", radau)
    if any(j for _, j in form.components):
        # The patches' highest modes grow slowly, and only steps too long to follow them damp them. So the control
        # must not chase that noise, which is largest in the velocities.
        leeway, spread = np.array([np.inf if j else _WAVE_LEEWAY for _, j in form.components]), scheme.spread
        scheme = replace(scheme, spread=lambda allowed: spread(leeway * allowed))
    return replace(scheme, rates=lambda t, y: system.mass * system.rates(np.array([t]), y[None])[0])


def _by_transform(system: Periodic, is_large: bool, radau: Implicit, goal: Goal) -> Scheme:
    scheme = _implicit(system, _BY_FFT, radau)
    if not is_large or system.exact or (eigenvalues := system.eigenvalues) is None:
        return scheme
    stepper = Exponential(eigenvalues, system.rest, system.norm, goal.check_time)
    return replace(scheme, stepper=stepper, name=f"FFT, {stepper.name}", boldness=_TIMID)


def _explicit(system: Reduced, clock: Clock, goal: Goal) -> Scheme:
    def values(times: Array, states: Array) -> Array:
        return np.array([system.complete(clock.instant(t), y) for t, y in zip(times, states, strict=True)])

    stepper = Explicit(system.rate, goal.check_time)
    return Scheme(stepper, stepper.name, lambda t, u: system.state(u), values, system.spread)


def _consistent(system: Semidiscrete, t: float, y: Any, *shift: float) -> Any:
    try:
        return consistent(system, t, y, *shift)
    except np.linalg.LinAlgError:
        raise SolveError(
            f"At time {t:.6g}, the conditions and the equations without a time derivative leave some values "
            "open on the grid. Check that they fix every unknown."
        ) from None
