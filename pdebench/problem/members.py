"""What is hard about a family, gathered from the analysis of some of its members."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, faces
from pdebench.geometry.levels import Levels, is_switch
from pdebench.problem.analysis import AnyProblem
from pdebench.problem.family import Scale, at_values
from pdebench.problem.features import find_peaks
from pdebench.problem.model import Clash, Edge, Feature, Modes, Problem
from pdebench.problem.structure import find_interfaces
from pdebench.problem.switches import find_breaks
from pdebench.symbolic.expression import walk
from pdebench.symbolic.program import Array

_NARROW = 0.3  # of a parameter's range, for a peak with its tails: the first members cannot all miss a wider one


def with_members_analysed(problem: AnyProblem, samples: Sequence[tuple[Array, Problem]]) -> AnyProblem:
    """`samples` are members with their values. The first is a typical one."""
    members, own = [member for _, member in samples], len(samples[0][1].axes)
    formulas, still = [c.residual for c in problem.constraints], np.zeros(len(problem.axes) - own)
    _check_switches(problem, members)
    box = tuple(
        replace(axis, breaks=members[0].axes[d].breaks if d < own else find_breaks(formulas, problem.axes, d))
        for d, axis in enumerate(problem.axes)
    )
    clashes = {_key(c): _clash(c, values, box) for values, member in samples[::-1] for c in member.clashes}
    singular = {face for member in members for face in member.singular_faces}
    problem = replace(
        problem,
        axes=box,
        clashes=tuple(clashes.values()),
        features=_features([(values, f) for values, member in samples for f in member.features], box),
        boundary_layers=_features([(values, f) for values, member in samples for f in member.boundary_layers], box),
        wavenumbers=(*np.max([member.wavenumbers for member in members], axis=0).tolist(), *still.tolist()),
        has_curves=any(member.has_curves for member in members),
        has_fronts=any(member.has_fronts for member in members),
        singular_faces=tuple(face for d in range(own) for face in faces(box, d) if face in singular),
        modes=Modes(
            any(member.modes.amplifies for member in members),
            np.append(np.max([np.broadcast_to(m.modes.wavenumbers, own) for m in members], axis=0), still),
            max(member.modes.growth for member in members),
            any(member.modes.undamped for member in members),
        ),
    )
    return replace(problem, interfaces=find_interfaces(problem))


def peaks_along(problem: Problem, scale: Scale) -> tuple[Feature, ...]:
    """Where the data are narrow in a parameter. The members at other values show nothing of that."""
    own, found = len(problem.axes) - len(scale.lo), []
    for peak in find_peaks([c.residual for c in problem.constraints if c.residual.axes >> own], problem.axes):
        lo, hi = peak.lo[own:], peak.hi[own:]
        if (is_narrow := scale.to_unit(hi) - scale.to_unit(lo) < _NARROW).any():
            lo, hi = np.where(is_narrow, lo, scale.lo), np.where(is_narrow, hi, scale.hi)
            found.append(Feature(lo, hi, peak.spacing[own:], peak.landmarks[:, own:]))
    return tuple(found)


def _check_switches(problem: Problem, members: Sequence[Problem]) -> None:
    """At a fixed point the solution has a kink at the value whose switch passes there, which nothing smooth fits."""
    parameters = [d for d, axis in enumerate(problem.axes) if axis.is_parameter]
    mask = sum(1 << d for d in parameters)
    switches = [node for node in walk(c.residual for c in problem.constraints) if is_switch(node)]
    mixed = [node for node in switches if node.axes & mask and node.axes & ~mask]
    breaks = [np.array([x for axis in member.axes for x in axis.breaks]) for member in members[:2]]
    is_still = breaks[0].shape == breaks[1].shape and np.allclose(breaks[0], breaks[1], rtol=1e-12, atol=0)
    if mixed and (any(member.has_curves for member in members) or not is_still):
        name = next(problem.coordinates[d] for d in parameters if mixed[0].depends_on(d))
        raise ProblemError(
            f"'{name}' moves a jump or kink of the data, which a family cannot do.",
            f"Smooth it, as in (1 + tanh((x - {name})/0.05))/2. Or solve for a list of its values, under 'parameters'.",
        )


def _key(clash: Clash) -> object:
    return clash.conditions, tuple(clash.position.items()), clash.edge and tuple(clash.edge.levels.formulas), clash.jump


def _clash(clash: Clash, values: Array, box: Box) -> Clash:
    edge = clash.edge and Edge(Levels(clash.edge.levels.formulas, box), at_values(clash.edge.points, values))
    return replace(clash, edge=edge)


def _features(found: Sequence[tuple[Array, Feature]], box: Box) -> tuple[Feature, ...]:
    """Each reaches across the parameters' whole range."""
    distinct = {(f.lo.tobytes(), f.hi.tobytes()): (values, f) for values, f in found}
    return tuple(
        Feature(
            np.append(f.lo, [axis.lo for axis in box[len(f.lo) :]]),
            np.append(f.hi, [axis.hi for axis in box[len(f.lo) :]]),
            np.append(f.spacing, np.full(len(values), np.inf)),
            at_values(f.landmarks, values),
        )
        for values, f in distinct.values()
    )
