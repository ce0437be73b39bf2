"""The hidden layer of one axis: units tanh(a (x - c)), each as steep as its neighbours are near.

Such units are nearly dependent. Their singular vectors on the quadrature points, the modes, are not, and round-off
stays in the finest of them, which a resolved function hardly uses.
"""

from functools import cache, cached_property
from math import ceil

import numpy as np
import torch
from scipy.linalg import block_diag, qr, solve, solve_triangular, svd

from pdebench.ann.marching.spacing import LEVEL, Spacing
from pdebench.ann.networks.steps import step_units
from pdebench.symbolic.program import Array

# a · gap. A wave of n gaps to its period is held to exp(-π² (1 - 2/n) / steepness), and the condition number is
# exp(π² / (2 steepness)): 5e-10 for n = 4, and 2e9.
_STEEPNESS = 0.23
_OUTSIDE = 4  # units beyond each end: each gains a factor of 30 there
_DEPENDENT = 3e-11  # a singular value below which a combination of units is mostly round-off
_SATURATED = 18.5  # the input past which tanh is ±1 in float64
_FEWER = 2  # modes at least in that layer, an even and an odd one: a narrow layer's are mostly those of its ends
_SPARSER = 1.2  # times the gaps, in the layer whose error stands for this one's

_PANEL_GAPS = 48  # in one Gauss rule
_UNEVEN, _FEW_CELLS = 1.6, 8  # a panel of more cells is halved if it would take so many times their points
_POINTS_PER_GAP, _MORE_POINTS = 1.6, 8  # a product of two modes takes π/2 points for each gap, and a margin
_END_POINTS = 5  # more in a panel at an end, where modes are steeper


class _Piece:
    """The units between two breakpoints. On a periodic axis, each is summed over its images, less its mean slope."""

    def __init__(self, edges: Array, periodic: bool) -> None:
        self.edges, self.periodic, self.length = edges, periodic, edges[-1] - edges[0]
        gaps, outside = np.diff(edges), 0 if periodic else _OUTSIDE
        wider = np.pad(gaps, outside, mode="edge")
        self.centres = np.cumsum(wider) - wider / 2 - outside * gaps[0]  # from the lower end
        self.slopes = _STEEPNESS / wider
        self.images = ceil(_SATURATED / (self.slopes.min() * self.length) - 0.5) if periodic else -1  # on each side

    def modes(self, points: Array, weights: Array) -> Array:
        """The units' output weights in each of as many functions, orthonormal under a quadrature rule."""
        per_gap = weights / np.diff(self.edges)[np.searchsorted(self.edges, points) - 1]
        units = self.units(points, 0)
        _, values, vectors = svd(units * np.sqrt(per_gap)[:, None], full_matrices=False)
        modes = vectors[values > _DEPENDENT].T / values[values > _DEPENDENT]
        # Now in the true measure. The factor is triangular, so that coarse modes take up no noise from fine ones.
        factor = qr((units @ modes) * np.sqrt(weights)[:, None], mode="r")[0][: modes.shape[1]]
        return np.asarray(solve_triangular(factor, modes.T, trans="T").T)

    def missed(self, modes: Array, points: Array, weights: Array) -> Array:
        """What a sparser layer misses of each mode, in the least squares, as the weights of the modes."""
        cells = len(self.edges) - 1
        edges = np.interp(np.linspace(0, cells, int(cells / _SPARSER) + 1), np.arange(cells + 1), self.edges)
        root = np.sqrt(weights)[:, None]
        piece = _Piece(edges, self.periodic)
        fewer = piece.modes(points, weights)[:, : modes.shape[1] - _FEWER]
        sparser = qr((piece.units(points, 0) @ fewer) * root, mode="economic")[0]
        own = (self.units(points, 0) @ modes) * root
        return np.asarray(own.T @ (own - sparser @ (sparser.T @ own)))

    def units(self, x: Array, order: int) -> Array:
        """That derivative of each unit, then of 1 and, with ends, of x."""
        own, centres, slopes = map(torch.from_numpy, (x - self.edges[0], self.centres, self.slopes))
        return np.asarray(step_units(own, centres, slopes, self.length, self.images, order).numpy())


def _quadrature(edges: Array, ends: tuple[bool, bool]) -> tuple[Array, Array]:
    """Gauss points and weights on panels of whole cells, each in the variable s = log(1 + slope · x / gap) / slope.

    Evenly graded cells are of equal length in s. `ends` says on which sides the piece ends.
    """
    gaps, cells = np.diff(edges), len(edges) - 1
    slope = (gaps[-1] / gaps[0]) ** (1 / max(1, cells - 1)) - 1
    slope = slope if abs(slope) > LEVEL else LEVEL
    start = slope * (edges[-1] - edges[0]) / np.expm1(cells * np.log1p(slope))  # the first gap, if grading were even
    s = np.log1p(slope * (edges - edges[0]) / start) / slope
    extent = s[-1] / np.diff(s).min()  # in its shortest cell
    if extent > _PANEL_GAPS or (cells > _FEW_CELLS and extent > _UNEVEN * cells):
        halves = (
            _quadrature(edges[: cells // 2 + 1], (ends[0], False)),
            _quadrature(edges[cells // 2 :], (False, ends[1])),
        )
        points, weights = map(np.concatenate, zip(*halves, strict=True))
        return points, weights
    nodes, shares = _gauss(ceil(_POINTS_PER_GAP * extent) + _MORE_POINTS + _END_POINTS * sum(ends))
    inner = s[-1] * (nodes + 1) / 2
    return edges[0] + start * np.expm1(slope * inner) / slope, shares * s[-1] / 2 * start * np.exp(slope * inner)


_gauss = cache(np.polynomial.legendre.leggauss)


class GradedLayer:
    """Orthonormal modes on one axis. Each piece between breakpoints has units of its own."""

    def __init__(self, spacing: Spacing) -> None:
        axis = spacing.coordinate
        self.spacing, self.breaks, self.wraps = spacing, axis.breaks, axis.periodic and not axis.breaks
        self.pieces = [_Piece(spacing.edges(lo, hi), self.wraps) for lo, hi in axis.intervals]
        rules = [_quadrature(piece.edges, (not self.wraps,) * 2) for piece in self.pieces]
        self.points, self.weights = map(np.concatenate, zip(*rules, strict=True))
        modes = [piece.modes(*rule) for piece, rule in zip(self.pieces, rules, strict=True)]
        self.modes = block_diag(*modes)
        self.missed = block_diag(
            *(p.missed(own, *rule) for p, own, rule in zip(self.pieces, modes, rules, strict=True))
        )
        self.edges = np.unique(np.concatenate([piece.edges for piece in self.pieces]))  # errors peak between the units
        self.width, self.size = self.modes.shape
        self._inside: dict[int, Array] = {}

    def units(self, x: Array, order: int = 0) -> Array:
        """Of shape (points, width)."""
        if not self.breaks:
            return self.pieces[0].units(x, order)
        owners = np.searchsorted(self.breaks, x, side="right")
        return np.hstack([piece.units(x, order) * (owners == i)[:, None] for i, piece in enumerate(self.pieces)])

    def at(self, x: Array, order: int = 0) -> Array:
        """That derivative of the modes, of shape (points, size)."""
        return np.asarray(self.units(x, order) @ self.modes)

    def inside(self, order: int) -> Array:
        """The same at the quadrature points."""
        if order not in self._inside:
            self._inside[order] = self.at(self.points, order)
        return self._inside[order]

    @cached_property
    def projector(self) -> Array:
        """From values at the quadrature points to the modes' weights. The finest are orthogonal only to 1e-5."""
        tests = self.inside(0).T * self.weights
        return np.asarray(solve(tests @ self.inside(0), tests, assume_a="pos", check_finite=False))

    @cached_property
    def is_circulant(self) -> bool:
        """Periodic and evenly spaced, so that it holds each wave apart from the others."""
        gaps = np.diff(self.edges)
        return self.wraps and bool(np.allclose(gaps, gaps[0], atol=0))

    @cached_property
    def at_edges(self) -> Array:
        return self.at(self.edges)
