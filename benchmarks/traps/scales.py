"""Signals that are small beside another unknown, or beside their own mean."""

from numpy import cos, exp, pi, sin

from benchmarks.traps.sketch import Sketch, Trap


def two_scales(seed: int) -> Trap:
    """The large unknown is easy, and the small one oscillates. Half of the time the large one drives it."""
    p = Sketch(seed, "tx"[seed % 2])
    large, small, a, w = p.scale(1, 1e8), p.scale(1e-12, 1e-4), p.scale(0.01, 1), p.between(20, 120)
    p.let(P=large, C=small, a=a, w=w)
    z = {"t": "S", "x": "X"}[p.names]
    drive = ["1", f"p*exp(a*{z})/P"][p.whole(0, 1)]
    if p.names == "t":
        equations = ["Lt*p' = -a*p", f"Lt*c' = C*w*cos(w*S)*{drive}"]
        conditions = p.start("P", "p") + p.start("0", "c")
    else:
        equations = ["Lx^2*p'' = a^2*p", f"Lx^2*c'' = -C*w^2*sin(w*X)*{drive}"]
        conditions = p.ends("x", "P*exp(-a*X)", "p") + p.ends("x", "C*sin(w*X)", "c")
    return p.finish(equations, conditions, lambda s: (large * exp(-a * s), small * sin(w * s)), 1 / w, unknowns="pc")


def offset(seed: int) -> Trap:
    """Sound on the air's pressure, or a ripple on a temperature."""
    p = Sketch(seed, "xt")
    level, k, rate = p.scale(1e2, 1e6), p.whole(1, 8), p.between(1, 20)
    signal = level * p.scale(1e-7, 1e-4)
    p.let(level=level, A=signal, k=k * pi, w=rate)
    conditions = p.ends("x", "level") + p.start("level + A*sin(k*X)")
    if seed % 2:
        equation, mode = "Lt*u_t = w*(Lx/k)^2*u_xx", lambda s: exp(-rate * s)
    else:
        equation, mode = "Lt^2*u_tt = (w*Lx/k)^2*u_xx", lambda s: cos(rate * s)
        conditions += p.start("0", "u_t")
    widths = [1 / (k * pi), 1 / rate]
    return p.finish(equation, conditions, lambda x, s: level + signal * sin(k * pi * x) * mode(s), widths)
