"""Operators that amplify what is too small to see, without bound where they are singular."""

from numpy import cos, exp, log, pi, sin

from benchmarks.traps.sketch import Sketch, Trap
from pdebench.symbolic.program import Array


def growing_mode(seed: int) -> Trap:
    """Mode k grows at the rate σ(2q² - q⁴), where q = k/K. Mode K is the fastest, and starts smallest."""
    p = Sketch(seed, "xt")
    k, start, end = p.whole(4, 24), p.scale(1e-8, 1e-4), p.scale(0.03, 1)
    level, wave = p.pick(0, 1, 300), p.pick(0, 1)
    start *= max(1, level)  # or the level's round-off would grow to more than the tolerance
    rate = log(end / start) if start < end / 10 else 5.0
    p.let(K=k, sigma=rate, eps=start, level=level, B=wave, l="Lx/(2*pi*K)")

    def truth(x: Array, s: Array) -> Array:
        slow = wave * exp(rate * (2 / k**2 - 1 / k**4) * s) * sin(2 * pi * x)
        return level + slow + start * exp(rate * s) * cos(2 * pi * k * x)

    conditions = p.periodic("x") + p.start("level + B*sin(2*pi*X) + eps*cos(2*pi*K*X)")
    equation = "Lt*u_t = -sigma*(2*l^2*u_xx + l^4*u_xxxx)"
    return p.finish(equation, conditions, truth, [1 / (2 * pi * k), 1 / rate], [[0.5, 1]])


def growing_ode(seed: int) -> Trap:
    """Logistic growth from a trace; or a departure from a repelling orbit of size 1."""
    p = Sketch(seed, "t")
    if seed % 2:
        start = p.scale(1e-20, 1e-6)
        rate = -log(start) * p.between(1.1, 2)
        p.let(sigma=rate, eps=start)
        equation = "Lt*u' = sigma*u*(1 - u)"
        return p.finish(equation, p.start("eps"), lambda s: 1 / (1 + (1 / start - 1) * exp(-rate * s)), 1 / rate, [[1]])
    start, w = p.scale(1e-8, 1e-4), p.between(2, 12)
    rate = log(p.scale(0.03, 1) / start)
    p.let(sigma=rate, eps=start, w=w)
    equation = "Lt*u' = sigma*(u - sin(w*S)) + w*cos(w*S)"
    return p.finish(equation, p.start("eps"), lambda s: sin(w * s) + start * exp(rate * s), 1 / rate, [[1]])


def resonance(seed: int) -> Trap:
    """A smooth solution exists, and so do all that differ from it by a multiple of a high mode."""
    p = Sketch(seed, ["x", "x", "xy"][seed % 3])
    if p.names == "xy":
        p.let(k2=pi**2 * (p.whole(3, 12) ** 2 + p.whole(1, 12) ** 2), w="1 + X*Y")
        return p.finish("Lx^2*u_xx + Ly^2*u_yy + k2*u = k2*w", p.ends("xy", "w"), None)
    p.let(k=pi * p.whole(5, 80), w=["X", "1 + X", "0"][p.whole(0, 2)])
    return p.finish("Lx^2*u'' + k^2*u = k^2*w", p.ends("x", "w"), None)


def fixed_resonance(seed: int) -> Trap:
    """A constant load drives each odd mode, so there is no solution. The grid's own eigenvalue is just off."""
    p = Sketch(seed, ["x", "x", "xy"][seed % 3])
    modes = [p.pick(1, 1, 3, 5) for _ in p.names]
    p.let(k2=pi**2 * sum(n**2 for n in modes), A=p.amplitude())
    operator = " + ".join(f"L{name}^2*u_{name}{name}" for name in p.names)
    points = p.whole(40, 300) if p.names == "x" else p.whole(25, 50)
    return p.finish(f"{operator} + k2*u = A", p.ends(p.names), None, points=points)


def fixed_stokes(seed: int) -> Trap:
    """Well posed, but velocity and pressure on one grid leave spurious modes."""
    p = Sketch(seed, "xy")
    k, a, b, pressure = p.between(1, 3), p.between(0, 3), p.between(0, 3), p.scale(1, 10)
    p.let(k=k, a=a, b=b, P=pressure, U="sin(k*X + a)*cos(k*Y + b)", V="-cos(k*X + a)*sin(k*Y + b)")
    equations = [
        "Lx*p_x - Lx^2*u_xx - Ly^2*u_yy = 2*k^2*U - P*pi*sin(pi*X)*cos(pi*Y)",
        "Ly*p_y - Lx^2*v_xx - Ly^2*v_yy = 2*k^2*V - P*pi*cos(pi*X)*sin(pi*Y)",
        "Lx*u_x + Ly*v_y = 0",
    ]

    def truth(x: Array, y: Array) -> tuple[Array, Array, Array]:
        return sin(k * x + a) * cos(k * y + b), -cos(k * x + a) * sin(k * y + b), pressure * cos(pi * x) * cos(pi * y)

    return p.finish(
        equations, p.ends("xy", "U") + p.ends("xy", "V", "v"), truth, unknowns="uvp", points=p.whole(11, 25)
    )
