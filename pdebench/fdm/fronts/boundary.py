"""Conditions, as the values of ghost cells. The split flux then lets in only what the characteristics carry in."""

from functools import partial as bound

import numpy as np
from scipy.optimize import linear_sum_assignment

from pdebench.errors import Unsupported
from pdebench.fdm.fronts.cells import GHOSTS, Cells
from pdebench.fdm.fronts.inversion import Inversion
from pdebench.fdm.fronts.system import System
from pdebench.geometry.box import Face, faces
from pdebench.problem.states import prescribed
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, field, fields_in, substitute
from pdebench.symbolic.program import Array

_ROUND_OFF = 1e-10
_VANISHING, _ABSENT = 1e-100, 1e-300  # the weights of a slope that is 0 for some states, and for all
_DEPTHS = np.arange(GHOSTS)[::-1] + 0.5  # of the ghost cells' centres, from the outermost inward


class Boundary:
    def __init__(self, cells: Cells) -> None:
        self.cells, box = cells, cells.system.problem.axes
        self.ends = [
            [] if box[d].periodic else [_End(cells, k, face) for face in faces(box, d)]
            for k, d in enumerate(cells.system.space)
        ]
        # A face with data takes the first-order flux, which holds them alone. WENO would shun them as rough.
        self.marks = np.zeros(cells.shape)
        for end in (end for ends in self.ends for end in ends if end.given and end.mirror is None):
            end.inward(self.marks[None])[:, :GHOSTS] = 1

    def extend(self, u: Array, elapsed: float) -> None:
        """Fill the ghost cells with the solution's continuation."""
        for k, ends in enumerate(self.ends):
            self._wrap(u, k)
            for end in ends:
                end.extend(u, elapsed)

    def close(self, u: Array, elapsed: float) -> None:
        """Fill the ghost cells with the values on the faces themselves."""
        for k, ends in enumerate(self.ends):
            self._wrap(u, k)
            for end in ends:
                inward = end.inward(u)
                inward[:, :GHOSTS] = end.values(inward, elapsed)

    def wrap(self, u: Array) -> None:
        """Fill only the ghost cells of periodic axes."""
        for k in range(len(self.ends)):
            self._wrap(u, k)

    def _wrap(self, u: Array, k: int) -> None:
        if not self.ends[k]:
            line = u.swapaxes(1, k + 1)
            line[:, :GHOSTS], line[:, -GHOSTS:] = line[:, -2 * GHOSTS : -GHOSTS], line[:, GHOSTS : 2 * GHOSTS]


class _End:
    """One face. Each condition gives the value of one unknown on it; the others keep that of the cell inside."""

    def __init__(self, cells: Cells, k: int, face: Face) -> None:
        self.system = system = cells.system
        self.k, self.order = k, -face.outward
        self.depths = _DEPTHS.reshape(-1, *[1] * (len(cells.axes) - 1))
        self.inside = system.stand_ins()
        residuals = [self._between(c.residual, face, cells.widths[k]) for c in system.problem.conditions_on(face)]
        self.given = _unknowns_given(system, residuals)
        self.mirror = _mirror_signs(system, k, face)
        targets = [system.values[m] for m in self.given]
        free = {u: inside for u, inside in zip(system.values, self.inside, strict=True) if u not in targets}
        lines = [np.array([face.position]) if j == k else centres for j, centres in enumerate(cells.centres)]
        residuals = [substitute(residual, free) for residual in residuals]
        compiled = bound(cells.compile, lines=lines)
        self._solve = Inversion(
            residuals, targets, system.scales[self.given], system.elimination, compiled, strict=True
        )

    def _between(self, residual: Expr, face: Face, width: float) -> Expr:
        """A condition with derivatives is taken across the last half cell, just as the diffusive flux is."""
        variables, replacements = fields_in(residual), {}
        if any(v.order > min(face.order(v), 1) for v in variables):
            raise Unsupported("The scheme for fronts takes conditions on values and first derivatives across a face.")
        for v in variables if any(v.order for v in variables) else ():
            outer, inner = self.system.values[v.unknown], self.inside[v.unknown]
            replacements[v] = (outer - inner) * (2 * face.outward / width) if v.order else (outer + inner) / 2
        # Through stand-ins of their own, since the replacements hold the variables that they replace.
        apart = {v: field(-1 - k, ()) for k, v in enumerate(replacements)}
        return substitute(substitute(residual, apart), {apart[v]: new for v, new in replacements.items()})

    def inward(self, u: Array) -> Array:
        """A view whose second index runs from this face's outermost ghost cell into the box."""
        return u.swapaxes(1, self.k + 1)[:, :: self.order]

    def values(self, inward: Array, elapsed: float) -> Array:
        """On the face, as a slice of thickness 1."""
        values = inward[:, GHOSTS : GHOSTS + 1].copy()
        if self.given:
            unswapped = values.swapaxes(1, self.k + 1)
            solved = self._solve(dict(zip(self.inside, unswapped.copy(), strict=True)), unswapped[self.given], elapsed)
            for m, value in zip(self.given, solved, strict=True):
                unswapped[m] = value
        return values

    def extend(self, u: Array, elapsed: float) -> None:
        inward = self.inward(u)
        ghosts, first, second = inward[:, :GHOSTS], inward[:, GHOSTS, None], inward[:, GHOSTS + 1, None]
        if self.mirror is not None:
            ghosts[...] = (inward[:, 2 * GHOSTS - 1 : GHOSTS - 1 : -1].T * self.mirror).T
        elif self.system.hamiltonian is None:
            ghosts[...] = self.values(inward, elapsed)
        elif self.given:  # the lesser of the slopes to the face and behind it, which is flat at a jump
            values = self.values(inward, elapsed)
            ghosts[...] = values + self.depths * minmod(2 * (values - first), first - second)
        else:  # the state of a Hamilton–Jacobi equation is the gradient
            ghosts[...] = first + (self.depths + 0.5) * (first - second)


def minmod(a: Array, b: Array) -> Array:
    """The one that is nearer to 0, or 0 if their signs differ."""
    return np.minimum(np.maximum(a, np.minimum(b, 0)), np.maximum(b, 0))


def _unknowns_given(system: System, residuals: list[Expr]) -> list[int]:
    """For each condition, the unknown that it depends on most, whatever the state: u for h u = q, as u may be 0."""
    weights = np.empty((len(residuals), len(system.values)))
    for row, residual in zip(weights, residuals, strict=True):
        slopes = [partial(residual, u) for u in system.values]
        least = np.nan_to_num(np.abs(system.on_states(slopes, system.states))).min(axis=0) * system.scales
        row[:] = np.log(least + [_ABSENT if slope is ZERO else _VANISHING for slope in slopes])
    return list(linear_sum_assignment(weights, maximize=True)[1].tolist())


def _mirror_signs(system: System, k: int, face: Face) -> Array | None:
    """At a wall, the sign of each unknown's mirror image. Nothing then leaks through it.

    A wall holds some unknowns at 0, and turning their signs turns either the density or the flux of each equation.
    """
    conditions = system.problem.conditions_on(face)
    zeros = [v for v, data in prescribed(conditions).items() if data is ZERO and not v.order]
    if not 0 < len(zeros) == len(conditions) < len(system.values):
        return None
    signs = np.array([-1.0 if u in zeros else 1.0 for u in system.values])
    states = system.states + system.scales * (signs < 0) / np.pi  # anything but rest
    formulas = [*system.densities, *system.convective[k]]
    plain, turned = (system.on_states(formulas, each) for each in (states, states * signs))
    even, odd = (np.abs(turned - s * plain).max(axis=0) <= _ROUND_OFF * np.abs(plain).max(axis=0) for s in (1, -1))
    count = len(signs)
    return signs if ((even[:count] & odd[count:]) | (odd[:count] & even[count:])).all() else None
