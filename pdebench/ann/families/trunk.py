"""Members' networks drawn into one trunk: a fixed layer with an output for each, so that a query passes it once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pdebench.ann.fitting.elm import hidden_layer, natural_range
from pdebench.ann.networks.activation import Activation
from pdebench.ann.storing.units import Layers
from pdebench.ann.strategies.widening import first_width
from pdebench.forms.combining import Scaled
from pdebench.forms.form import Form
from pdebench.geometry.box import from_unit, lengths
from pdebench.geometry.points import quasi_random, toward_faces
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.solving.families.members import Member
from pdebench.solving.families.reduced import matches
from pdebench.symbolic.program import Array

_SINE = Activation("sin")
_SHARES = 1.0, 1.6, 0.6  # of the natural range, for the input weights: they are tried in turn
_POINTS_PER_UNIT = 3
_RIDGE = 1e-14  # of a column's norm: a little above the round-off of QR
_MOST_UNITS = 2000
_WIDER = 2  # times the weights of the largest member: a trunk that needs more will not be found


@dataclass(frozen=True, eq=False)
class Trunk:
    hidden: Array  # b on top of W
    outputs: Array  # of shape (1 + units, members, unknowns), the constants first
    centre: Array
    radius: Array

    def _with(self, outputs: Array) -> Form:
        layers = Layers((self.hidden, outputs), _SINE.name, _SINE.slope, ((0,) * len(self.centre),))
        return Scaled(layers, self.centre, self.radius)

    @property
    def functions(self) -> tuple[Fields, ...]:
        return (self._with(self.outputs.reshape(len(self.outputs), -1)),)

    def combined(self, weights: Array, points: Array) -> Array:
        return np.asarray(self._with(weights @ self.outputs)(points))


class Joining:
    """It keeps its width from rung to rung. Where no layer holds the members, as at a corner, they stay apart."""

    def __init__(self, member: Problem, seed: int) -> None:
        self.member, self.seed, self.width = member, seed, first_width(len(member.axes))
        self.share = _SHARES[0]  # that served last

    def __call__(self, members: Sequence[Member], probes: Array, allowed: Array) -> Trunk | None:
        most = min(_MOST_UNITS, _WIDER * max(member.rung.size for member in members))
        while self.width <= most:
            points = self._points()
            values = np.stack([member.rung.evaluate(points) for member in members], axis=1)
            for share in sorted(_SHARES, key=lambda share: share != self.share):
                if matches(trunk := self._fitted(points, values, share), members, probes, allowed):
                    self.share = share
                    return trunk
            self.width *= 2
        return None

    def _points(self) -> Array:
        member, count = self.member, _POINTS_PER_UNIT * self.width
        if member.is_box:
            return from_unit(member.axes, toward_faces(quasi_random(count, len(member.axes), self.seed)))
        on_parts = [part.sample(count // len(member.parts) // 2, self.seed).points for part in member.parts]
        return np.concatenate([member.interior.sample(count, self.seed).points, *on_parts])

    def _fitted(self, points: Array, values: Array, share: float) -> Trunk:
        """By ridge regression, for all members at once."""
        box, n = self.member.axes, self.width
        centre, radius = np.array([(axis.lo + axis.hi) / 2 for axis in box]), lengths(box) / 2
        hidden = hidden_layer(n, np.full(len(box), share * natural_range(n, len(box), _SINE)), _SINE, self.seed)
        units = np.sin(hidden[0] + (points - centre) / radius @ hidden[1:])
        means = values.mean(axis=0)
        sides = np.pad((values - means).reshape(len(points), -1), [(0, n), (0, 0)])
        projected, r = linalg.qr_multiply(np.vstack([units, _RIDGE * np.sqrt(len(points)) * np.eye(n)]), sides.T)
        outputs = linalg.solve_triangular(r, projected.T).reshape(n, *means.shape)
        return Trunk(hidden, np.concatenate([means[None], outputs]), centre, radius)
