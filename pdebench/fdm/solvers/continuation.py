"""Starts for Newton's method that come from solving simpler equations under the same conditions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from pdebench.fdm.discretisation import Condensing
from pdebench.fdm.solvers.linear import Setting
from pdebench.fdm.solvers.roots import find_root
from pdebench.geometry.box import space_axes
from pdebench.numerics.continuation import follow
from pdebench.problem.governing import Governing
from pdebench.problem.model import Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import insert, partial
from pdebench.symbolic.expression import ZERO, Expr, add, fields_in
from pdebench.symbolic.program import Array

_ROUGHLY = 1e-3  # of the solution: the accuracy of each one on the way
_PATIENCE = 7  # Jacobians: if more are needed, a shorter stride is cheaper


def _solved(governing: Sequence[Governing], equations: Sequence[Expr], start: Array, setting: Setting) -> Array:
    system = setting.mesh.system([replace(own, equation=e) for own, e in zip(governing, equations, strict=True)], start)
    size = np.ptp(np.delete(start, cast(Condensing, setting.mesh).multipliers, axis=0))
    return find_root(system, False, start, _ROUGHLY * float(size), "auto", setting, _PATIENCE).values


def lifted(problem: Problem, governing: Sequence[Governing], setting: Setting) -> Array:
    """Harmonic functions that meet the conditions."""
    count, space = len(problem.axes), space_axes(problem.axes)
    laplacians = [add(*(pure(m, d, orders[d], count) for d in space)) for m, orders in enumerate(problem.orders)]
    return _solved(governing, laplacians, setting.mesh.tabulate([ZERO + 1] * len(governing)), setting)


def continued(problem: Problem, governing: Sequence[Governing], setting: Setting) -> Array:
    """Follow the roots of L + θ (E - L) from θ = 0 to 1, where L is the equation E linearised about the guess.

    For a flow that starts from rest, θ is the share of the Reynolds number.
    """
    guess = problem.guess or [ZERO] * len(governing)
    pairs = [(_linearised(own.equation, guess), own.equation) for own in governing]

    def solve(share: float, start: Array) -> Array:
        blends = [whole if share == 1 else (1 - share) * linear + share * whole for linear, whole in pairs]
        return _solved(governing, blends, start, setting)

    return follow(solve, _solved(governing, [linear for linear, _ in pairs], setting.mesh.tabulate(guess), setting))


def _linearised(equation: Expr, about: Sequence[Expr]) -> Expr:
    changes = (insert(partial(equation, v), about) * (v - insert(v, about)) for v in fields_in(equation))
    return add(insert(equation, about), *changes)
