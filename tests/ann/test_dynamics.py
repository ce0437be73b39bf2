"""Standard hard evolutions, against a Fourier solution that shares no code with the back end."""

import numpy as np
import pytest

import pdebench
from tests.helpers import problem

pi, sin, cos = np.pi, np.sin, np.cos
NODES, OUTPUTS = 1024, 10


def fourier(x, duration, start, symbol, rest, steps):
    """u_t = symbol(k) u + rest(u, k) at OUTPUTS times after 0, by Runge–Kutta 4 with an integrating factor."""
    k, h = 2 * pi * np.fft.fftfreq(NODES, x[1] - x[0]), duration / steps
    half, w, outputs = np.exp(h / 2 * symbol(k)), np.fft.fft(start(x)), []

    def change(w):
        return h * rest(np.fft.ifft(w), k)

    for step in range(1, steps + 1):
        a = change(w)
        b = change(half * (w + a / 2))
        c = change(half * w + b / 2)
        w = half**2 * w + (half**2 * a + 2 * half * (b + c) + change(half**2 * w + half * c)) / 6
        if step % (steps // OUTPUTS) == 0:
            outputs.append(np.fft.ifft(w))
    return np.array(outputs)


def advection(c):
    return lambda u, k: -0.5j * c * k * np.fft.fft(u.real**2)


CASES = {
    "Kuramoto–Sivashinsky": (
        (0, 2 * pi, 1),
        "u_t + 100/16*u*u_x + 100/16^2*u_xx + 100/16^4*u_xxxx = 0",
        "cos(x)*(1 + sin(x))",
        (
            lambda x: cos(x) * (1 + sin(x)),
            lambda k: 100 / 16**2 * k**2 - 100 / 16**4 * k**4,
            advection(100 / 16),
            80_000,
        ),
    ),
    "KdV": (
        (-1, 1, 1),
        "u_t + u*u_x + 0.0025*u_xxx = 0",
        "cos(pi*x)",
        (lambda x: cos(pi * x), lambda k: 0.0025j * k**3, advection(1), 10_000),
    ),
    "Schrödinger": (
        (-5, 5, pi / 2),
        "i*u_t + u_xx/2 + abs(u)^2*u = 0",
        "2*sech(x)",
        (lambda x: 2 / np.cosh(x), lambda k: -0.5j * k**2, lambda u, k: 1j * np.fft.fft(abs(u) ** 2 * u), 5000),
    ),
    "Allen–Cahn": (
        (0, 1, 0.05),
        "u_t = 0.01*u_xx - 200*u*(1 - u)*(1 - 2*u)",
        "(sin(2*pi*x) + sin(16*pi*x))/4 + 1/2",
        (
            lambda x: (sin(2 * pi * x) + sin(16 * pi * x)) / 4 + 0.5,
            lambda k: -0.01 * k**2,
            lambda u, k: -200 * np.fft.fft(u * (1 - u) * (1 - 2 * u)),
            2000,
        ),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_relative_l2_error_is_within_1e_4(name):
    (lo, hi, end), equation, start, reference = CASES[name]
    p = problem(f"{{x: [{lo}, {hi}], t: [0, {end}]}}", equation, [f"u({lo}, t) = u({hi}, t)", f"u(x, 0) = {start}"])
    solution, x = pdebench.solve(p, "ann", accuracy=1e-4), np.linspace(lo, hi, NODES, endpoint=False)
    truth = fourier(x, end, *reference)
    values = solution["u"](x=x, t=end * np.arange(1, OUTPUTS + 1)[:, None] / OUTPUTS)
    assert solution.status == "converged"
    assert np.linalg.norm(values - truth) <= 1e-4 * np.linalg.norm(truth)
