"""Problems with fronts, and their entropy solutions in closed form."""

import numpy as np
from scipy.optimize import brentq

from pdebench.geometry.box import from_unit
from tests.helpers import problem

LINE, PLANE = "{x: [-1, 1], t: [0, 0.5]}", "{x: [-1, 1], y: [-1, 1], t: [0, 0.5]}"
PERIODIC = "u(-1, t) = u(1, t)"
PERIODIC_PLANE = ["u(-1, y, t) = u(1, y, t)", "u(x, -1, t) = u(x, 1, t)"]
SHALLOW_WATER = ["h_t + diff(h*u, x) = 0", "diff(h*u, t) + diff(h*u^2 + h^2/2, x) = 0"]


def periodic(equation, start):
    return problem(LINE, equation, [PERIODIC, f"u(x, 0) = {start}"])


def inflow(equation, start, value):
    return problem(LINE, equation, [f"u(-1, t) = {value}", f"u(x, 0) = {start}"])


def channel(depth, velocity="0", equations=SHALLOW_WATER, ends=("u(-1, t) = 0", "u(1, t) = 0")):
    return problem(LINE, equations, [f"h(x, 0) = {depth}", f"u(x, 0) = {velocity}", *ends], unknowns="[h, u]")


def porous(equation="u_t = diff(2*u*u_x, x)"):
    conditions = ["u(-6, t) = 0", "u(6, t) = 0", "u(x, 1) = max(0, 1 - x^2/12)"]
    return problem("{x: [-6, 6], t: [1, 2]}", equation, conditions)


def ray(x, t):
    return x / np.maximum(t, 1e-300)


def hopf_lax(x, t):
    return np.where(np.abs(x) < t, x * ray(x, t) / 2, np.abs(x) - t / 2)


def barenblatt(x, t):
    return np.maximum(0, t ** (-1 / 3) - x**2 / (12 * t))


def stoker(x, t, left=1.0, right=0.2):
    """Depth and velocity after a dam at x = 0 breaks, with g = 1."""
    c = np.sqrt(left)
    h = brentq(lambda h: 2 * (c - np.sqrt(h)) - (h - right) * np.sqrt((1 / h + 1 / right) / 2), right, left)
    u = 2 * (c - np.sqrt(h))
    ray = np.clip(x / np.maximum(t, 1e-300), -c, None)
    zones = [ray < u - np.sqrt(h), ray < h * u / (h - right)]
    return np.select(zones, [(2 * c - ray) ** 2 / 9, h], right), np.select(zones, [2 * (c + ray) / 3, u], 0)


def as_fields(function):
    """From a function of the coordinates, to one from points to the unknowns."""
    return lambda points: np.column_stack(np.atleast_2d(function(*points.T))).astype(float)


def gas(start, domain="{x: [0, 1], t: [0, 0.2]}", ends=("u(0, t) = 0", "u(1, t) = 0")):
    """Euler's equations in ρ, u and p, from a jump at x = 0.5 between two such states."""
    equations = [
        "rho_t + diff(rho*u, x) = 0",
        "diff(rho*u, t) + diff(rho*u^2 + p, x) = 0",
        "diff(p/0.4 + rho*u^2/2, t) + diff(u*(3.5*p + rho*u^2/2), x) = 0",
    ]
    values = [f"{name}(x, 0) = where(x < 0.5, {a}, {b})" for name, a, b in zip(["rho", "u", "p"], *start, strict=True)]
    return problem(domain, equations, [*values, *ends], unknowns="[rho, u, p]")


def gas_solution(start, x, t, gamma=1.4):
    """The exact Riemann solution: a wave on either side of a contact, across which u and p are continuous."""
    g = (gamma - 1) / (gamma + 1)

    def gain(star, rho, u, p):
        if star > p:
            return (star - p) * np.sqrt(2 / (gamma + 1) / rho / (star + g * p))
        return 2 * np.sqrt(gamma * p / rho) / (gamma - 1) * ((star / p) ** ((gamma - 1) / (2 * gamma)) - 1)

    left, right = start
    star = brentq(lambda p: gain(p, *left) + gain(p, *right) + right[1] - left[1], 1e-12, 1e9, xtol=1e-14)
    middle, rays = left[1] - gain(star, *left), (x - 0.5) / np.maximum(t, 1e-300)

    def side(rho, u, p, sign):
        """As if it were the left one."""
        ray, u, inner, c = sign * rays, sign * u, sign * middle, np.sqrt(gamma * p / rho)
        if star > p:
            dense = rho * (star / p + g) / (g * star / p + 1)
            behind = ray > (dense * inner - rho * u) / (dense - rho)
            return np.where(behind, dense, rho), sign * np.where(behind, inner, u), np.where(behind, star, p)
        sound = np.clip((1 - g) * c + g * (u - ray), c * (star / p) ** ((gamma - 1) / (2 * gamma)), c)
        ratio = (sound / c) ** (2 / (gamma - 1))
        return rho * ratio, sign * (u + 2 * (c - sound) / (gamma - 1)), p * ratio**gamma

    return np.where(rays < middle, side(*left, 1), side(*right, -1))


def buckley_leverett(x, t, mobility=1.0):
    """Water enters at x = 0: a fan down to the saturation at which the chord from 0 touches the flux, then a shock."""
    u = np.linspace(1, np.sqrt(mobility / (1 + mobility)), 2000)
    speeds = 2 * mobility * u * (1 - u) / (u**2 + mobility * (1 - u) ** 2) ** 2
    return np.interp(x / np.maximum(t, 1e-300), speeds, u, right=0)


def broken_sine(x, t):
    """Burgers from -sin(πx) on [-1, 1]: each side of the standing shock at 0 solves u = -sin(π(x - u t))."""
    lo, hi = np.abs(x), np.ones_like(x)
    for _ in range(50):
        foot = (lo + hi) / 2
        short = foot - t * np.sin(np.pi * foot) < np.abs(x)
        lo, hi = np.where(short, foot, lo), np.where(short, hi, foot)
    return -np.sign(x) * np.sin(np.pi * lo)


def mean_error(posed, fields, solution):
    """As a share of the range, for the unknown in which it is largest."""
    points = from_unit(posed.axes, np.random.default_rng(0).random((40_000, len(posed.axes))))
    truth = as_fields(solution)(points)
    return (np.abs(fields(points) - truth).mean(axis=0) / np.ptp(truth, axis=0)).max()
