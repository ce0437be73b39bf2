"""The patches' polynomials, and their derivatives, at any points."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pdebench.fdm.patches.atlas import Placement
from pdebench.fdm.patches.segments import Points, cross
from pdebench.fdm.patches.square import Rule, square
from pdebench.forms.form import Form
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.expression import Alpha
from pdebench.symbolic.program import Array

_CHUNK = 2**18  # numbers held at once while interpolating, so that they stay in cache
_MORE_NODES = 6  # on each axis for a derivative, which on a curved patch is no polynomial


class Interpolant:
    """Grids have the shape (patches, nodes along a, unknowns, nodes along b)."""

    def __init__(self, space: Sequence[int], patches: Placement, grids: Array) -> None:
        self.space, self.patches, self.grids, self.degree = space, patches, grids, grids.shape[1] - 2

    def __call__(self, points: Array) -> Array:
        return self.within(*self._located(points))

    def within(self, patches: Indices, local: Points) -> Array:
        """At a + ib in these patches."""
        return _interpolated(square(self.degree).closed, self.grids, patches, local)

    def derivative(self, unknown: int, alpha: Alpha, points: Array) -> Array:
        """By the chain rule ∇u = u_a ∇a + u_b ∇b, on Gauss points: at a corner of a patch, its map may be singular."""
        rule = square(self.degree + _MORE_NODES).gauss
        extension, slope = square(self.degree).closed.cardinals(rule.nodes), rule.derivative(1)
        own = self.grids[:, :, unknown]
        own = extension @ (own - own[:, :1, :1]) @ extension.T  # on a tiny patch, a constant's round-off would swamp it
        for part, d in zip((np.real, np.imag), self.space, strict=True):
            for _ in range(alpha[d]):
                own = part(self._gradients[0]) * (slope @ own) + part(self._gradients[1]) * (own @ slope.T)
        return _interpolated(rule, own[:, :, None], *self._located(points))[:, 0]

    @cached_property
    def _gradients(self) -> Points:
        """Of a and b."""
        nodes = square(self.degree + _MORE_NODES).gauss.nodes
        _, along, across = self.patches.map(np.add.outer(nodes, 1j * nodes).ravel())
        return np.reshape([-1j * across, 1j * along] / cross(along, across), (2, -1, len(nodes), len(nodes)))

    def _located(self, points: Array) -> tuple[Indices, Points]:
        x, y = points[:, self.space].T
        return self.patches.locate(*self.patches.charts.locate(x + 1j * y))

    def form(self) -> Form:
        from pdebench.fdm.storing.patches import patches_form  # which solving never loads

        return patches_form(self)


def _interpolated(rule: Rule, grids: Array, patches: Indices, local: Points) -> Array:
    _, p, count, _ = grids.shape
    result, chunk = np.empty((len(patches), count)), max(16, _CHUNK // grids[0].size)
    for part in (slice(start, start + chunk) for start in range(0, len(patches), chunk)):
        rows = rule.cardinals(local[part].real)[:, None] @ grids[patches[part]].reshape(-1, p, count * p)
        result[part] = (rows.reshape(-1, count, p) @ rule.cardinals(local[part].imag)[..., None])[..., 0]
    return result
