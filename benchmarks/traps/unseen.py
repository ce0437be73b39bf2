"""Data that coarse rungs fold onto another mode, or miss."""

from collections.abc import Callable

import numpy as np
from numpy import cos, cosh, exp, log, pi, sin, sinh
from scipy.special import erf, erfc, exp1

from benchmarks.traps.sketch import Sketch, Trap
from pdebench.symbolic.program import Array

_IMAGES = 7  # each further pair is smaller by e^(-2π)


def _frequency(p: Sketch, most: int) -> int:
    """Any; or one that grids of 2^n and 3·2^n points all fold onto a low mode."""
    return int(p.pick(p.whole(5, most), min(most, p.pick(16, 24, 32, 48, 64, 96)) + p.whole(-1, 1)))


def aliased_source(seed: int) -> Trap:
    p = Sketch(seed, "x")
    k, phase, c = _frequency(p, 128), p.pick(0, p.between(0, 6)), p.scale(1e-3, 1)
    low = p.pick(0, 0, 1) * p.amplitude()
    high = low * p.scale(1e-3, 1) or p.amplitude()
    p.let(k=k, phase=phase, c=c, a=low * (1 + c * (2 * pi) ** 2), b=high * (1 + c * (2 * pi * k) ** 2))
    return p.finish(
        "u - c*Lx^2*u'' = a*sin(2*pi*X) + b*cos(2*pi*k*X + phase)",
        p.periodic("x"),
        lambda x: low * sin(2 * pi * x) + high * cos(2 * pi * k * x + phase),
        1 / (2 * pi * k),
    )


def aliased_start(seed: int) -> Trap:
    p = Sketch(seed, "xt")
    k, decay, low = _frequency(p, 64), p.scale(0.3, 10), p.pick(0, 0, 1)
    high, speed = p.scale(1e-3, 1), p.pick(0, p.between(-1, 1) / k)
    p.let(k=k, nu=decay / (2 * pi * k) ** 2, c=speed, a=low, b=high)

    def truth(x: Array, s: Array) -> Array:
        z = 2 * pi * (x - speed * s)
        return low * exp(-decay * s / k**2) * sin(z) + high * exp(-decay * s) * cos(k * z)

    conditions = p.periodic("x") + p.start("a*sin(2*pi*X) + b*cos(2*pi*k*X)")
    return p.finish("Lt*u_t + c*Lx*u_x = nu*Lx^2*u_xx", conditions, truth, [1 / (2 * pi * k), 0.1], [[0.5, 0]])


def aliased_plane(seed: int) -> Trap:
    p = Sketch(seed, "xy")
    m, n = p.rng.permutation([_frequency(p, 32), p.pick(0, 1, _frequency(p, 32))])
    c, low, high = p.scale(1e-3, 1), p.pick(0, 1), p.scale(1e-2, 1)
    p.let(m=m, n=n, c=c, a=low * (1 + c * (2 * pi) ** 2), b=high * (1 + c * (2 * pi) ** 2 * (m**2 + n**2)))
    return p.finish(
        "u - c*(Lx^2*u_xx + Ly^2*u_yy) = a*sin(2*pi*Y) + b*cos(2*pi*(m*X + n*Y))",
        p.periodic("xy"),
        lambda x, y: low * sin(2 * pi * y) + high * cos(2 * pi * (m * x + n * y)),
        1 / (2 * pi * max(m, n)),
    )


def _green(x: Array, y: Array, a: float, b: float) -> Array:
    """Of -Δ on the unit square: that of the strip 0 < x < 1, with its images in y."""

    def strip(height: float) -> Array:
        rise = sinh(pi * (y - height) / 2) ** 2
        return log((rise + sin(pi * (x + a) / 2) ** 2) / (rise + sin(pi * (x - a) / 2) ** 2)) / (4 * pi)

    return sum(strip(2 * n + b) - strip(2 * n - b) for n in range(-_IMAGES, _IMAGES + 1))


def round_source(seed: int) -> Trap:
    """Outside its core, a round source acts as a point source of the same strength."""
    p = Sketch(seed, "xy")
    a, b, is_disc = p.between(0.15, 0.85), p.between(0.15, 0.85), p.pick(0, 1, 1)
    w, strength, background = p.scale(1e-3, 0.05 if is_disc else 0.025), p.amplitude(), p.pick(0, 0, 1)
    p.let(a=a, b=b, w=w, Q=strength, B=background, R="((X - a)^2 + (Y - b)^2)/w^2")

    def truth(x: Array, y: Array) -> Array:
        r2 = ((x - a) ** 2 + (y - b) ** 2) / w**2
        core = np.where(r2 < 1, 1 - r2 + log(r2), 0) if is_disc else -exp1(r2)
        return strength * (_green(x, y, a, b) + core / (4 * pi) + background * x * y)

    source = "where(R < 1, 1, 0)" if is_disc else "exp(-R)"
    return p.finish(f"-Lx^2*u_xx - Ly^2*u_yy = Q*{source}/(pi*w^2)", p.ends("xy", "Q*B*X*Y"), truth, w, [[a, b]])


def _spike(p: Sketch, along: str) -> tuple[str, bool]:
    """A top hat or a Gaussian of unit area, with the parameters c for its centre and w for its half-width."""
    is_hat = bool(p.pick(0, 1))
    hats = [f"where(abs({along} - c) < w, 1, 0)/(2*w)", f"where(({along} - c)^2 < w^2, 1, 0)/(2*w)"]
    hats.append(f"where(c - w < {along} < c + w, 1, 0)/(2*w)")
    return hats[p.whole(0, 2)] if is_hat else f"exp(-(({along} - c)/w)^2)/(w*sqrt(pi))", is_hat


def _ramp(z: Array | float, w: float, is_hat: bool) -> Array:
    """The second integral of the spike, which is |z|/2 far from it."""
    if is_hat:
        return np.where(np.abs(z) < w, (z**2 / w + w) / 4, np.abs(z) / 2)
    return (z * erf(z / w) + w * exp(-((z / w) ** 2)) / np.sqrt(pi)) / 2


def thin_source(seed: int) -> Trap:
    p = Sketch(seed, "x")
    c, w, strength, background = p.between(0.1, 0.9), p.scale(1e-6, 1e-2), p.amplitude(), p.pick(0, 0, 1)
    source, is_hat = _spike(p, "X")
    p.let(c=c, w=w, Q=strength, B=background)

    def truth(x: Array) -> Array:
        chord = (1 - x) * _ramp(-c, w, is_hat) + x * _ramp(1 - c, w, is_hat)
        return strength * (chord - _ramp(x - c, w, is_hat) + background * sin(pi * x))

    return p.finish(f"-Lx^2*u'' = Q*({source} + B*pi^2*sin(pi*X))", p.ends("x"), truth, w, [[c]])


def slanted_strip(seed: int) -> Trap:
    """The strip winds round a torus, so that no boundary data betray it, and u depends on z = mX + nY - c alone."""
    p = Sketch(seed, "xy")
    m, n, c = p.whole(1, 2), p.pick(-2, -1, 1, 3), p.between(0, 1)
    w, rate, background = p.scale(2e-4, 2e-2), p.between(2, 10), p.pick(0, 0, 1)
    p.let(m=m, n=n, c=c, w=w, D=1 / (rate**2 * (m**2 + n**2)), B=background)

    def truth(x: Array, y: Array) -> Array:
        d = np.abs((m * x + n * y - c + 0.5) % 1 - 0.5)
        inside = sinh(rate / 2) - sinh(rate * (0.5 - w)) * cosh(rate * d)
        return np.where(d < w, inside, sinh(rate * w) * cosh(rate * (0.5 - d))) / (2 * w * sinh(rate / 2)) + background

    tests = ["abs(sin(pi*(m*X + n*Y - c))) < sin(pi*w)", "cos(2*pi*(m*X + n*Y - c)) > cos(2*pi*w)"]
    equation = f"u - D*(Lx^2*u_xx + Ly^2*u_yy) = B + where({tests[p.whole(0, 1)]}, 1, 0)/(2*w)"
    spots = [[(c - n * y) % 1 / m, y] for y in np.linspace(0.05, 0.95, 10)]
    return p.finish(equation, p.periodic("xy"), truth, w / 3, spots)


def _hat_response(s: Array, lo: float, hi: float, rate: float) -> Array:
    """u' + rate·u = 1 on [lo, hi] and 0 elsewhere, from u(0) = 0."""
    first, last = np.clip(lo, 0, s), np.clip(hi, 0, s)
    return -exp(-rate * (s - last)) * np.expm1(-rate * (last - first)) / rate


def _pulsed(p: Sketch, source: str, rate: float, response: Callable[[Array], Array], w: float, times: Array) -> Trap:
    """The ODE u' + rate·u = source, or the heat equation whose first mode obeys it."""
    start = p.pick(0, 0, 1)
    p.let(a=rate, B=start)

    def mode(s: Array) -> Array:
        return response(s) + start * exp(-rate * s)

    if p.names == "t":
        return p.finish(f"Lt*u' + a*u = {source}", p.start("B"), mode, w, times)
    equation = f"Lt*u_t = a*Lx^2*u_xx/pi^2 + sin(pi*X)*{source}"
    conditions = p.ends("x") + p.start("B*sin(pi*X)")
    return p.finish(equation, conditions, lambda x, s: sin(pi * x) * mode(s), [0.1, w], [[0.5, s] for s in times])


def short_pulse(seed: int) -> Trap:
    p = Sketch(seed, ["t", "xt"][seed % 2])
    c, w, rate = p.between(0.1, 0.9), p.scale(1e-6, 1e-2), p.scale(0.01, 30)
    source, is_hat = _spike(p, "S")
    p.let(c=c, w=w)

    def response(s: Array) -> Array:
        if is_hat:
            return _hat_response(s, c - w, c + w, rate) / (2 * w)
        return exp(rate * (c - s) + (rate * w / 2) ** 2) * erfc(rate * w / 2 - (s - c) / w) / 2

    return _pulsed(p, source, rate, response, w, np.array([c]))


def pulse_train(seed: int) -> Trap:
    p = Sketch(seed, ["t", "xt"][seed % 2])
    count, phase, duty, rate = p.whole(3, 60), p.between(0.2, 0.8), p.scale(1e-3, 0.1), p.scale(0.01, 30)
    p.let(N=count, phase=phase, duty=duty)
    times, w = (np.arange(count) + phase) / count, duty / (2 * count)

    def response(s: Array) -> Array:
        return sum(_hat_response(s, c - w, c + w, rate) for c in times) / duty

    return _pulsed(p, "where(cos(2*pi*(N*S - phase)) > cos(pi*duty), 1, 0)/duty", rate, response, w, times)
