"""Problems with fronts, and their entropy solutions in closed form."""

import numpy as np
from scipy.optimize import brentq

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
