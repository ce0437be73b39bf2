"""Where a material needs local units: at its corners, round its holes, and on narrow features of the data."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from pdebench.ann.shapes.charts import Bump, Chart, End, Hole, Wedge
from pdebench.ann.shapes.edges import Edge, Opening
from pdebench.ann.shapes.flow import FlowWedge
from pdebench.ann.shapes.harmonics import HarmonicHole, Harmonics, is_laplace
from pdebench.ann.shapes.junctions import Junction
from pdebench.ann.shapes.materials import SEEN, Materials
from pdebench.ann.shapes.peaks import Peak, inner_peaks, poles_behind
from pdebench.ann.shapes.walls import Wall
from pdebench.geometry.box import lengths
from pdebench.geometry.parts import BESIDE
from pdebench.geometry.regions import Flags
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import coord, field, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_CUSP = 0.02  # radians: in a narrower wedge all exponents are huge, and a narrower notch has no room for a cut
_RAY = np.union1d(np.geomspace(1e-4, 1, 100), np.linspace(1e-4, 1, 1000))  # of the diagonal: steps along a cut
_FLAT = 1e-3  # the least spread of a surface's normals with which they meet in a point
_DEEP = 0.3  # of a surface's radius: a centre that is nearer to the region than this is of no use


class Locator:
    def __init__(self, problem: Problem, materials: Materials, k: int) -> None:
        """For material k."""
        self.problem, self.materials, self.k, self.shape = problem, materials, k, materials.shapes[k]
        self.space, self.axes = self.shape.space, np.eye(len(problem.axes))
        self.rims = [(r.points[own], r.normals[own]) for r in materials.rims if (own := self._owns(r.points)).any()]
        self.rim = np.concatenate([points for points, _ in self.rims])
        self.middle = self.shape.corners.mean(axis=0)

    def _owns(self, points: Array) -> Flags:
        return np.asarray(self.materials.owners(points) == self.k)

    def charts(self, openings: Sequence[Opening], corners: bool) -> list[Chart]:
        """Without `corners`, only the edges of a solid at which the slope has no bound get units."""
        is_own = self._owns(np.reshape([self._within(opening) for opening in openings], (-1, len(self.axes))))
        wedges = [wedge for opening in compress(openings, is_own) if (wedge := self._wedge(opening))]
        if len(self.space) > 2:
            wedges, corners = [w for w in wedges if (corners or w.has_unbounded_slope) and not w.pole], True
        poles = [w.centre - np.linalg.pinv(w.frame)[:, 0] * w.pole for w in wedges if w.pole]
        peaks = inner_peaks(self.problem, self.shape)
        poles += map(self._placed, poles_behind(self.problem, self.shape, peaks))
        singular = [*wedges, *self._ends()] * corners
        return [*self._holes([*self._centres(), *poles]), *map(self._bump, peaks), *singular, *self._whole()]

    def _whole(self) -> Iterator[Chart]:
        """The charts that cover all the material."""
        frame = self.axes[self.space] / np.linalg.norm((self.rim - self.middle)[:, self.space], axis=1).max()
        if is_laplace(self.problem):
            yield Harmonics(self.middle, frame, self._plain(self.space), 1.0)
        moved = {coord(d): coord(d) + x for d, x in enumerate(self.middle.tolist())}
        for level in dict.fromkeys(p.level for p in self.problem.parts if len(self.space) > 3 and not p.face):
            deepest = float(np.abs(evaluate([level], self.shape.sample(SEEN).points)).max())
            yield Wall(self.middle, frame, self._plain(self.space), 1.0, substitute(-level / deepest, moved))

    def _ends(self) -> Iterator[End]:
        for points, normals in self.rims if len(self.axes) == 1 else ():
            yield End(points[0], -normals[:1], self._plain([0]), self.shape.box[0].length)

    def _placed(self, point: Array) -> Array:
        """In the middle of time."""
        return np.where(self.axes[self.space].any(axis=0), point, self.middle)

    def _plain(self, local: Sequence[int]) -> Array:
        return np.delete(self.axes * 2 / lengths(self.shape.box), list(local), axis=0)

    def _local(self, centre: Array, frame: Array) -> Array:
        """The rim in a chart's coordinates."""
        return np.asarray((self.rim - centre) @ frame.T)

    def _isotropic(self, point: Array) -> Array:
        """The map of space under which the second derivatives at the point become Laplace's operator."""
        equation, rows = self.problem.equations[0].expanded, self.axes[self.space].astype(int)
        variables = fields_in(equation)
        m = max(variables, key=lambda v: v.order).unknown
        slopes = [partial(equation, field(m, (a + b).tolist())) for a in rows for b in rows]
        matrix = evaluate(slopes, point[None], dict.fromkeys(variables, np.float64(1))).reshape(len(rows), -1)
        matrix = np.nan_to_num(matrix + np.diag(matrix.diagonal()), posinf=0, neginf=0)  # u_xy counts twice
        values, vectors = np.linalg.eigh(matrix * np.sign(matrix[0, 0]))
        return np.asarray((vectors * np.sqrt(values[0] / values)) @ vectors.T @ rows if values[0] > 0 else 1.0 * rows)

    def _across(self, opening: Opening, point: Array) -> tuple[Array, Array]:
        """The two coordinates across a wedge in which the operator is Laplace's, and the plain inputs."""
        frame, plain = self._isotropic(point), self._plain(self.space)
        if opening.along is None:
            return frame, plain
        along = frame @ opening.along
        return np.linalg.svd(along[None])[2][1:] @ frame, np.vstack([along @ frame / (along @ along), plain])

    def _within(self, opening: Opening) -> Array:
        """Where its material and its operator are looked at."""
        step = BESIDE * lengths(self.shape.box)[self.space].min()
        return np.asarray(self._placed(opening.centre) + step * opening.rays[1])

    def _wedge(self, opening: Opening) -> Wedge | None:
        centre, rays = self._placed(opening.centre), opening.rays
        frame, plain = self._across(opening, self._within(opening))
        first, middle, second = rays @ frame.T @ [1, 1j]
        if np.angle(middle / first) % (2 * np.pi) > np.angle(second / first) % (2 * np.pi):  # it opens clockwise
            first, second = second, first
        angle = float(np.angle(second / first) % (2 * np.pi))
        if not _CUSP < angle < 2 * np.pi - _CUSP:
            return None
        turn = np.angle(first) + angle / 2
        frame = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) @ frame
        z = self._local(centre, frame) @ [1, 1j]
        reach = float(np.abs(z).max())
        met = self.shape.inside(centre - np.outer(reach * _RAY, np.linalg.pinv(frame)[:, 0]))
        if met[0]:
            return None
        pole = float(reach * _RAY[met.argmax()] / 2) if met.any() else None
        scale = float(np.abs(z / (z + pole)).max()) if pole else reach
        wedge = centre, frame, plain, reach, angle, opening.is_jump, opening.is_junction, pole, scale
        if opening.exponents:
            return Junction(*wedge, opening.exponents)
        return (FlowWedge if multipliers(self.problem) else Wedge if opening.along is None else Edge)(*wedge)

    def _centres(self) -> Iterator[Array]:
        """Of the surfaces that curve away from the material: the point nearest to all their normals."""
        for all_points, all_normals in self.rims:
            points, normals = all_points[:, self.space], all_normals[:, self.space]
            across = np.eye(len(self.space)) - normals[:, :, None] * normals[:, None]
            if np.linalg.eigvalsh(across.mean(axis=0))[0] > _FLAT:
                centre = np.linalg.solve(across.sum(axis=0), np.einsum("pij,pj->i", across, points))
                radius = ((centre - points) * normals).sum(axis=1).mean()
                if radius > 0 and np.linalg.norm(self.rim[:, self.space] - centre, axis=1).min() > _DEEP * radius:
                    yield self._placed(centre @ self.axes[self.space])

    def _holes(self, centres: Sequence[Array]) -> list[Hole]:
        """One for centres that lie close together."""
        holes: list[Hole] = []
        for centre in centres:
            is_known = any(np.linalg.norm(hole.frame @ (centre - hole.centre)) < 1 for hole in holes)
            if not (is_known or self.shape.inside(centre[None])[0]):
                distances = np.linalg.norm(self._local(centre, self.axes[self.space]), axis=1)
                frame, reach = self.axes[self.space] / distances.min(), distances.max() / distances.min()
                kind = HarmonicHole if is_laplace(self.problem) else Hole
                holes.append(kind(centre, frame, self._plain(self.space), float(reach)))
        return holes

    def _bump(self, peak: Peak) -> Bump:
        is_narrow = np.isfinite(peak.widths)
        centre, frame = np.where(is_narrow, peak.centre, self.middle), (self.axes / peak.widths)[is_narrow]
        reach = float(np.linalg.norm(self._local(centre, frame), axis=1).max())
        return Bump(centre, frame, self._plain(np.flatnonzero(is_narrow).tolist()), reach)
