"""Jumps in boundary data, and in a coefficient along time."""

import numpy as np
from numpy import cos, exp, pi, sin, sinh, sqrt
from scipy.special import erfc

from benchmarks.traps.sketch import Sketch, Trap
from pdebench.symbolic.program import Array

_TERMS = 12  # of series whose terms fall at least as fast as e^(-πn)


def hot_patch(seed: int) -> Trap:
    """The sine series for a half-infinite strip sums to angles. What the far edge changes converges fast."""
    p = Sketch(seed, "xy")
    width, heat = p.scale(0.005, 0.4), p.amplitude()
    a = p.between(0.1, 0.9 - width)
    b = a + width
    p.let(a=a, b=b, A=heat)

    def truth(x: Array, y: Array) -> Array:
        r = exp(-pi * y)

        def angle(z: Array) -> Array:  # Σ rⁿ sin(nπz)/n
            return np.arctan2(r * sin(pi * z), 1 - r * cos(pi * z))

        total = (angle(x + a) + angle(x - a) - angle(x + b) - angle(x - b)) / pi
        for k in pi * np.arange(1, _TERMS):
            total -= 4 * (cos(k * a) - cos(k * b)) / k * sin(k * x) * sinh(k * y) / np.expm1(2 * k)
        return heat * total

    conditions = [*p.ends("x"), f"{p.at('y', 0)} = where(a < X < b, A, 0)", f"{p.at('y', 1)} = 0"]
    return p.finish("Lx^2*u_xx + Ly^2*u_yy = 0", conditions, truth, width / 4, [[a, 0], [(a + b) / 2, 0], [b, 0]])


def boundary_pulse(seed: int) -> Trap:
    """A slab's face is switched on and off. Each step's response is a sum of images."""
    p = Sketch(seed, "xt")
    on, length, diffusivity, heat = p.between(0.1, 0.6), p.scale(0.003, 0.3), p.scale(0.03, 1), p.amplitude()
    p.let(a=on, b=on + length, D=diffusivity, A=heat)

    def step(x: Array, s: Array) -> Array:
        depth = 2 * sqrt(diffusivity * s)
        return np.where(s > 0, sum(erfc((2 * n + x) / depth) - erfc((2 * n + 2 - x) / depth) for n in range(_TERMS)), 0)

    conditions = [f"{p.at('x', 0)} = where(a < S < b, A, 0)", f"{p.at('x', 1)} = 0", *p.start("0")]
    return p.finish(
        "Lt*u_t = D*Lx^2*u_xx",
        conditions,
        lambda x, s: heat * (step(x, s - on) - step(x, s - on - length)),
        [sqrt(diffusivity * length) / 2, length / 4],
        [[0, on], [0, on + length / 2], [0, on + length]],
    )


def jump_in_mass(seed: int) -> Trap:
    """An oscillator keeps its momentum when its mass changes, and a rod its heat when its capacity does."""
    p = Sketch(seed, ["t", "t", "xt"][seed % 3])
    at, ratio, w = p.between(0.15, 0.85), p.pick(p.scale(1.02, 20), p.scale(0.1, 0.9)), p.between(0.5, 12)
    p.let(a=at, ratio=ratio, w=w, m="where(S < a, 1, ratio)")
    if p.names == "t":

        def position(s: Array) -> Array:
            turned = w * (s - at) / sqrt(ratio)
            return np.where(s < at, sin(w * s), sin(w * at) * cos(turned) + cos(w * at) * sin(turned) / sqrt(ratio))

        conditions = p.start("0") + p.start("w/Lt", "u'")
        return p.finish("Lt^2*diff(m*u', t) + w^2*u = 0", conditions, position, 0.03, [[at]])

    def temperature(x: Array, s: Array) -> Array:
        return sin(pi * x) * np.where(s < at, exp(-w * s / 4), exp(-w * (at + (s - at) / ratio) / 4) / ratio)

    conditions = p.ends("x") + p.start("sin(pi*X)")
    return p.finish("Lt*diff(m*u, t) = w*Lx^2*u_xx/(4*pi^2)", conditions, temperature, 0.03, [[0.5, at]])
