"""Whether the operator passes through a singular one between two members.

(1 - s) A + s B is singular for some s in (0, 1) just if A⁻¹B has a negative eigenvalue. Most of its eigenvalues gather
at positive values, so that Arnoldi's iteration finds such a stray one in few steps: as it is, or as one of B⁻¹A.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from pdebench.errors import Stagnation
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.families.joining import FirstMesh, on_nodes, resolving
from pdebench.fdm.solvers.linear import SOLVERS, Setting, Singular, candidates
from pdebench.problem.gauge import Fields
from pdebench.problem.governing import governing
from pdebench.problem.model import Modes
from pdebench.solving.families.audit import State
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_STEPS = 24  # of Arnoldi's iteration
_INVARIANT = 1e-9  # of a vector's length: with less outside the span of the others, that span holds all there is
_REAL = 1e-6  # of an eigenvalue: rounding splits a double one by about this
_CLEAR = 0.5  # A⁻¹B or B⁻¹A has it at -1 or below, while a free constant leaves a 0 of either sign
_FOUND = 0.01  # of an eigenvalue: with a smaller residual, it is one
_REDUCTION = 1e-9  # asked of an iterative solver
_RESOLVED = 1e-3  # of a solution's size, for the one about which an operator is linearised


def singular_between(states: Sequence[State], goal: Goal, first_mesh: FirstMesh) -> bool:
    """For two members. False where there is no mesh to tell."""
    problem = states[0][0]
    waves = np.max([np.broadcast_to(own.modes.wavenumbers, len(own.axes)) for own, _ in states], axis=0)
    if (mesh := first_mesh(replace(problem, modes=Modes(True, waves)))) is None:
        return False
    solutions = [fields for problem, fields in states if fields and not problem.linear]
    if solutions:
        tabulate = partial(_tabulated, solutions)
        sizes = np.abs(tabulate(mesh)).reshape(len(solutions), len(problem.unknowns), -1).max(axis=(0, 2))
        allowed = np.tile(_RESOLVED * np.where(sizes > 0, sizes, 1), len(solutions))
        mesh = (resolving(mesh, tabulate, allowed) or (mesh,))[0]
    operators = []
    for problem, fields in states:
        posed, u = mesh.posed(problem), on_nodes(mesh, fields) if fields and not problem.linear else None
        operators.append((Jacobian(posed.system(governing(problem), u), u), Setting(posed, problem.gauge, goal)))
    return any(_has_negative(*a, b) for a, (b, _) in (operators, operators[::-1]))


def _tabulated(solutions: Sequence[Fields], mesh: Discretisation) -> Array:
    return np.concatenate([on_nodes(mesh, fields) for fields in solutions])


def _has_negative(a: Jacobian, setting: Setting, b: Jacobian) -> bool:
    """Whether A⁻¹B has a clearly negative eigenvalue."""
    shape = a.system.shape
    for name in candidates("auto", setting.mesh, shape[0]):
        with suppress(Stagnation):
            try:
                solver = SOLVERS[name](a, setting)
            except Singular:
                return True

            def product(v: Array) -> Array:
                return setting.gauge.centre(solver.solve(b(v.reshape(shape)), 0, _REDUCTION)[0]).ravel()  # noqa: B023

            values, residuals = _ritz_values(product, a.system.size)
            size = np.abs(values)
            return bool(
                ((values.real < -_CLEAR) & (np.abs(values.imag) < _REAL * size) & (residuals < _FOUND * size)).any()
            )
    return False


def _ritz_values(product: Callable[[Array], Array], size: int) -> tuple[Array, Array]:
    """Arnoldi's approximations to the outermost eigenvalues, and the norms of their residuals."""
    vectors, h = np.zeros((_STEPS + 1, size)), np.zeros((_STEPS + 1, _STEPS))
    vectors[0] = product(np.random.default_rng(0).standard_normal(size))
    vectors[0] /= np.linalg.norm(vectors[0])
    for n in range(1, _STEPS + 1):
        v = product(vectors[n - 1])
        for _ in range(2):  # once leaves rounding errors that grow
            shares = vectors[:n] @ v
            v, h[:n, n - 1] = v - shares @ vectors[:n], h[:n, n - 1] + shares
        h[n, n - 1] = np.linalg.norm(v)
        if not h[n, n - 1] > _INVARIANT * np.linalg.norm(h[:, n - 1]):
            break
        vectors[n] = v / h[n, n - 1]
    values, modes = np.linalg.eig(h[:n, :n])
    return values, np.abs(h[n, n - 1] * modes[-1])
