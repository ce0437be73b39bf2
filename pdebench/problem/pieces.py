"""Cutting an axis into pieces on each of which a solution is smooth, and of one scale."""

from collections.abc import Iterator

import numpy as np

from pdebench.geometry.box import faces
from pdebench.problem.corners import BLIND_RADIUS
from pdebench.problem.kinks import table_cuts
from pdebench.problem.model import Problem

GRADING = 4
"""The ratio of neighbouring pieces near a singularity: about the best for polynomials (Gui and Babuška, 1986)."""

_LOCAL = 0.4  # of the axis: a feature that reaches further needs no pieces of its own
_KINK_DEPTH = 0.03  # of the axis: the smallest piece to start with where only derivatives clash
_FACE_DEPTH = {True: 1e-7, False: 2e-3}  # the same toward a singular source: on one axis, and where pieces multiply


def cuts(problem: Problem, d: int, features: bool = True, clashes: bool = True, kinks: bool = True) -> list[float]:
    """An axis's ends and breakpoints, with pieces that shrink toward singular faces.

    If asked, they also follow narrow features and the many kinks of long tables.
    """
    axis = problem.axes[d]
    wanted: list[tuple[float, float]] = []  # (the gap to keep from other cuts, position)

    def graded(lo: float, hi: float, reach: float) -> Iterator[tuple[float, float]]:
        """Cuts at growing distances from an interval: its tails would slip between the nodes of a long piece."""
        while reach < _LOCAL * axis.length:
            yield from ((reach / 2, lo - reach), (reach / 2, hi + reach))
            reach *= GRADING

    for clash in (clash for clash in problem.clashes if features and clashes and d in clash.position):
        # The polynomial that rings at a jump then stays where errors are not judged.
        depth = BLIND_RADIUS / 2 if clash.jump else _KINK_DEPTH
        wanted += graded(clash.position[d], clash.position[d], depth * axis.length)
    for feature in (*problem.features, *problem.boundary_layers) if features else ():
        lo, hi = feature.lo[d], feature.hi[d]
        if hi - lo < _LOCAL * axis.length:
            wanted += [((hi - lo) / 8, lo), ((hi - lo) / 8, hi), *graded(lo, hi, 2 * (hi - lo))]
    for face in (face for face in faces(problem.axes, d) if face in problem.singular_faces):
        wanted += graded(face.position, face.position, _FACE_DEPTH[len(problem.axes) == 1] * axis.length)
    edges = np.array([axis.lo, *axis.breaks, axis.hi])
    if features and kinks:
        edges = np.append(edges, table_cuts(problem, d))
    for gap, x in sorted(wanted):
        if axis.lo < x < axis.hi and np.abs(x - edges).min() > gap:
            edges = np.append(edges, x)
    return sorted(edges.tolist())


def needed_spacing(problem: Problem, d: int, lo: float, hi: float) -> float:
    """The widest gap between nodes of [lo, hi] on axis d with which no feature or wave of the problem is missed."""
    spacings = [f.spacing[d] for f in problem.features if min(hi, f.hi[d]) - max(lo, f.lo[d]) > f.spacing[d] / 2]
    wavenumber = np.maximum(problem.wavenumbers, problem.modes.wavenumbers)[d]
    return float(min([np.pi / wavenumber if wavenumber else np.inf, *spacings]))
