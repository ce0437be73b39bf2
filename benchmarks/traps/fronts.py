"""Jumps and fronts, which a scheme may freeze where they start. No wave reaches a wall or another wave."""

import numpy as np
from numpy import pi, sin, sqrt
from scipy.optimize import brentq

from benchmarks.traps.sketch import Sketch, Trap
from pdebench.symbolic.program import Array

_WIDTH = 0.01  # fronts have none: this spreads the points that are judged near them
_BISECTIONS = 60


def _path(start: float, speed: float) -> list[list[float]]:
    """Where a front is, and where it would be if it froze."""
    return [[start + moved * speed * s, s] for s in np.linspace(0.1, 1, 10) for moved in (0, 1)]


def traffic(seed: int) -> Trap:
    """A queue on a ring road: a shock at its tail and a fan at its head. With low + high = 1 both fluxes are equal."""
    p = Sketch(seed, "xt")
    high = p.pick(1, p.between(0.6, 1))
    tail, head, c = p.between(0.2, 0.35), p.between(0.65, 0.8), p.between(0.05, 0.14)
    low = p.pick(1 - high, p.between(0, 0.45))
    p.let(low=low, high=high, a=tail, b=head, c=c)
    speed = c * (1 - low - high)

    def truth(x: Array, s: Array) -> Array:
        fan = np.clip(np.nan_to_num((1 - (x - head) / (c * s)) / 2), low, high)
        return np.where(x < tail + speed * s, low, fan)

    conditions = p.periodic("x") + p.start("where(a < X < b, high, low)")
    spots = _path(tail, speed) + _path(head, 0)
    return p.finish("Lt*u_t + c*Lx*diff(u*(1 - u), x) = 0", conditions, truth, _WIDTH, spots)


def _burgers(p: Sketch) -> str:
    return ["Lt*u_t + c*Lx*u*u_x = 0", "Lt*u_t + c*Lx*diff(u^2/2, x) = 0"][p.whole(0, 1)]


def shock(seed: int) -> Trap:
    p = Sketch(seed, "xt")
    left, at, travel = p.amplitude(), p.between(0.15, 0.45), p.between(0.1, 0.45)
    right = left * p.pick(0, p.between(0, 0.8))
    p.let(left=left, right=right, a=at, c=travel / ((left + right) / 2))
    conditions = [f"{p.at('x', 0)} = left", *p.start("where(X < a, left, right)")]
    return p.finish(
        _burgers(p), conditions, lambda x, s: np.where(x < at + travel * s, left, right), _WIDTH, _path(at, travel)
    )


def breaking_wave(seed: int) -> Trap:
    """Smooth data steepen. In the frame of the mean flow the shock rests, and characteristics give the rest."""
    p = Sketch(seed, "xt")
    mean, phase, c = p.pick(0, p.between(-1, 1)), p.between(0, 1), p.between(1.3, 4) / (2 * pi)
    p.let(mean=mean, phase=phase, c=c)

    def truth(x: Array, s: Array) -> Array:
        z = (x - phase - mean * c * s + 0.5) % 1 - 0.5
        lo, hi = np.zeros_like(z), np.full_like(z, 0.5)
        for _ in range(_BISECTIONS):
            foot = (lo + hi) / 2
            beyond = foot + c * s * sin(2 * pi * foot) > np.abs(z)
            lo, hi = np.where(beyond, lo, foot), np.where(beyond, foot, hi)
        return mean + np.sign(z) * sin(2 * pi * lo)

    spots = [[x % 1, s] for x, s in _path(phase + 0.5, mean * c)]
    return p.finish(_burgers(p), p.periodic("x") + p.start("mean + sin(2*pi*(X - phase))"), truth, _WIDTH, spots)


def dam_break(seed: int) -> Trap:
    """Stoker's solution on a wet bed. Depths are shares of the upper one, and speeds of its wave speed."""
    p = Sketch(seed, "xt")
    depth, ratio, at, travel = p.scale(1e-3, 10), p.between(0.1, 0.7), p.between(0.4, 0.6), p.between(0.1, 0.3)
    celerity = travel * p.lengths[0] / p.lengths[1]
    p.let(H=depth, ratio=ratio, a=at, g=celerity**2 / depth)
    middle = brentq(
        lambda h: 2 * (1 - sqrt(h)) - (h - ratio) * sqrt((h + ratio) / (2 * h * ratio)), ratio, 1, xtol=1e-15
    )
    flow = 2 * (1 - sqrt(middle))
    bore = middle * flow / (middle - ratio)

    def truth(x: Array, s: Array) -> tuple[Array, Array]:
        ray = np.nan_to_num((x - at) / (travel * s))
        root = np.clip((2 - ray) / 3, sqrt(middle), 1)
        return depth * np.where(ray < bore, root**2, ratio), celerity * np.where(ray < bore, 2 * (1 - root), 0)

    equations = ["h_t + diff(h*u, x) = 0", "diff(h*u, t) + diff(h*u^2 + g*h^2/2, x) = 0"]
    conditions = p.start("H*where(X < a, 1, ratio)", "h") + p.start("0") + p.ends("x")
    return p.finish(equations, conditions, truth, _WIDTH, _path(at, bore * travel), unknowns="hu")


def hamilton_jacobi(seed: int) -> Trap:
    """By the Hopf–Lax formula, the valley's kink opens into a parabola, and the ridge's stays."""
    p = Sketch(seed, "xt")
    slope, at, spread = p.amplitude(), p.pick(0.5, p.between(0.2, 0.8)), p.between(0.05, 0.4)
    p.let(A=slope, a=at, c=spread / slope)

    def truth(x: Array, s: Array) -> Array:
        d, reach = np.abs((x - at + 0.5) % 1 - 0.5), spread * s
        return slope * np.where(d < reach, d**2 / (2 * reach), d - reach / 2)

    start = "A*abs(X - a)" if at == 0.5 else "A*min(abs(X - a), 1 - abs(X - a))"
    return p.finish("Lt*u_t + c*(Lx*u_x)^2/2 = 0", p.periodic("x") + p.start(start), truth, _WIDTH, _path(at, 0))


def porous_medium(seed: int) -> Trap:
    """Barenblatt's solution of u_t = (u^m)_xx, whose radius grows as t^(1/(m + 1))."""
    p = Sketch(seed, "xt")
    m, at, radius, widening = p.pick(2, 2, 3), p.between(0.45, 0.55), p.between(0.1, 0.25), p.between(1.1, 1.7)
    height, ageing = p.amplitude(), widening ** (m + 1) - 1
    p.let(m=m, a=at, R=radius, A=height, D=ageing * radius**2 * (m - 1) / (2 * m * (m + 1)))

    def truth(x: Array, s: Array) -> Array:
        grown = (1 + ageing * s) ** (1 / (m + 1))
        return height / grown * np.maximum(0, 1 - ((x - at) / (radius * grown)) ** 2) ** (1 / (m - 1))

    conditions = p.ends("x") + p.start("A*max(0, 1 - ((X - a)/R)^2)^(1/(m - 1))")
    spots = _path(at + radius, radius * (widening - 1))
    return p.finish("Lt*u_t = D*Lx^2*diff(m*(u/A)^(m - 1)*u_x, x)", conditions, truth, _WIDTH, spots)
