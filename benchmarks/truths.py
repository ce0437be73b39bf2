"""Standard evolutions, each with a truth that shares no code with the solvers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, interpolate, special

import pdebench
from pdebench.reading.loader import loads

FRAMES = 21  # equally spaced times at which errors are taken
_SAMPLED = {1: 256, 2: 32}  # nodes on each axis of a truth's grid at which errors are taken
_CONTOUR = np.exp(2j * np.pi * (np.arange(16) + 0.5) / 16)  # a mean over this circle avoids 0/0 in the weights
VISCOSITY = 0.01 / np.pi


@dataclass(frozen=True)
class Case:
    problem: pdebench.Problem
    points: np.ndarray  # of shape (n, axes)
    values: np.ndarray  # of shape (n, unknowns); a complex unknown has two columns

    def errors(self, values: np.ndarray) -> tuple[float, float]:
        """The maximum and the relative L2 error."""
        gap = values - self.values
        return float(np.abs(gap).max()), float(np.linalg.norm(gap) / np.linalg.norm(self.values))


def _points(problem: pdebench.Problem, lines: Sequence[np.ndarray]) -> np.ndarray:
    times = np.linspace(0, problem.axes[-1].hi, FRAMES)
    return np.stack(np.meshgrid(*lines, times, indexing="ij"), axis=-1).reshape(-1, len(lines) + 1)


def from_formula(problem: pdebench.Problem, exact: Callable, n: int) -> Case:
    """At the centres of n cells on each axis of space."""
    points = _points(problem, [a.lo + a.length * (np.arange(n) + 0.5) / n for a in problem.axes[:-1]])
    return Case(problem, points, exact(*points.T)[:, None])


def _from_frames(text: str, x: np.ndarray, frames: np.ndarray) -> Case:
    """`frames` has the shape (times, unknowns, *grid), with the nodes x on each axis."""
    problem, dimension = loads(text)[0], frames.ndim - 2
    some = slice(None, None, len(x) // _SAMPLED[dimension])
    values = np.moveaxis(frames[(..., *[some] * dimension)], (0, 1), (-2, -1))
    return Case(problem, _points(problem, [x[some]] * dimension), values.reshape(-1, frames.shape[1]))


def _etdrk4(symbol: np.ndarray, rest: Callable, start: np.ndarray, duration: float, steps: int) -> np.ndarray:
    """Frames of v' = symbol v + rest(v) (Cox and Matthews, 2002), with `steps` between two of them."""
    h = duration / (FRAMES - 1) / steps
    z, half = h * symbol[..., None] + _CONTOUR, np.exp(h * symbol / 2)
    e = np.exp(z)
    parts = (
        z**2 * (np.exp(z / 2) - 1),
        e * (4 - 3 * z + z**2) - 4 - z,
        e * (z - 2) + 2 + z,
        e * (4 - z) - 4 - 3 * z - z**2,
    )
    midway, first, middle, last = (h * (part / z**3).mean(axis=-1) for part in parts)
    v, frames = start, [start]
    for step in range(1, steps * (FRAMES - 1) + 1):
        n = rest(v)
        a = half * v + midway * n
        n_a = rest(a)
        n_b = rest(half * v + midway * n_a)
        n_c = rest(half * a + midway * (2 * n_b - n))
        v = half * half * v + first * n + 2 * middle * (n_a + n_b) + last * n_c
        frames += [v] * (step % steps == 0)
    return np.array(frames)


def _periodic(lo: float, hi: float, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and the wavenumbers."""
    return np.linspace(lo, hi, n, endpoint=False), 2 * np.pi * fft.fftfreq(n, (hi - lo) / n)


def _on_a_circle(text: str, x: np.ndarray, symbol: np.ndarray, rest: Callable, u: np.ndarray, steps: int) -> Case:
    """`rest` takes the values to the amplitudes of the nonlinear terms."""
    real = np.real if np.isrealobj(u) else np.asarray
    duration = loads(text)[0].axes[-1].hi
    frames = fft.ifft(_etdrk4(symbol, lambda v: rest(real(fft.ifft(v))), fft.fft(u), duration, steps))
    return _from_frames(text, x, np.stack([frames.real, frames.imag][: 1 + np.iscomplexobj(u)], axis=1))


def kuramoto_sivashinsky() -> Case:
    text = """
    domain: {x: [0, 2*pi], t: [0, 1]}
    equation: u_t + 100/16*u*u_x + 100/16^2*u_xx + 100/16^4*u_xxxx = 0
    conditions: ["u(0, t) = u(2*pi, t)", "u(x, 0) = cos(x)*(1 + sin(x))"]
    """
    x, k = _periodic(0, 2 * np.pi, 512)
    symbol, start = 100 / 16**2 * k**2 - 100 / 16**4 * k**4, np.cos(x) * (1 + np.sin(x))
    return _on_a_circle(text, x, symbol, lambda u: -100j / 32 * k * fft.fft(u * u), start, 600)


def korteweg_de_vries() -> Case:
    text = """
    domain: {x: [-1, 1], t: [0, 1]}
    equation: u_t + u*u_x + 0.0025*u_xxx = 0
    conditions: ["u(-1, t) = u(1, t)", "u(x, 0) = cos(pi*x)"]
    """
    x, k = _periodic(-1, 1, 256)
    return _on_a_circle(text, x, 0.0025j * k**3, lambda u: -0.5j * k * fft.fft(u * u), np.cos(np.pi * x), 200)


def schrodinger() -> Case:
    """Raissi, Perdikaris and Karniadakis (2019). The start has a kink where the ends meet, so it takes many modes."""
    text = """
    domain: {x: [-5, 5], t: [0, pi/2]}
    equation: i*h_t + h_xx/2 + abs(h)^2*h = 0
    conditions: ["h(-5, t) = h(5, t)", "h(x, 0) = 2*sech(x)"]
    """
    x, k = _periodic(-5, 5, 2048)
    return _on_a_circle(text, x, -0.5j * k**2, lambda h: 1j * fft.fft(abs(h) ** 2 * h), 2 / np.cosh(x) + 0j, 200)


def allen_cahn() -> Case:
    """Grossmann, Komorowska, Latz and Schönlieb (2024)."""
    text = """
    domain: {x: [0, 1], t: [0, 0.05]}
    equation: u_t = 0.01*u_xx - 200*u*(1 - u)*(1 - 2*u)
    conditions: ["u(0, t) = u(1, t)", "u(x, 0) = (sin(2*pi*x) + sin(16*pi*x))/4 + 1/2"]
    """
    x, k = _periodic(0, 1, 1024)
    start = (np.sin(2 * np.pi * x) + np.sin(16 * np.pi * x)) / 4 + 1 / 2
    return _on_a_circle(text, x, -0.01 * k**2, lambda u: -200 * fft.fft(u * (1 - u) * (1 - 2 * u)), start, 25)


def multiscale_heat() -> Case:
    """PINNacle's Heat2d-MS."""
    text = """
    domain: {x: [0, 1], y: [0, 1], t: [0, 5]}
    equation: u_t = u_xx/(500*pi)^2 + u_yy/pi^2
    conditions:
      - u(0, y, t) = 0
      - u(1, y, t) = 0
      - u(x, 0, t) = 0
      - u(x, 1, t) = 0
      - u(x, y, 0) = sin(20*pi*x)*sin(pi*y)
    """

    def exact(x: np.ndarray, y: np.ndarray, t: np.ndarray) -> np.ndarray:
        return np.sin(20 * np.pi * x) * np.sin(np.pi * y) * np.exp(-(1 + (20 / 500) ** 2) * t)

    return from_formula(loads(text)[0], exact, 47)


def gray_scott() -> Case:
    """As in PINNacle."""
    text = """
    domain: {x: [-1, 1], y: [-1, 1], t: [0, 200]}
    unknowns: [u, v]
    equations:
      - u_t = 1e-5*laplace(u) + 0.04*(1 - u) - u*v^2
      - v_t = 5e-6*laplace(v) - 0.1*v + u*v^2
    conditions:
      - u(-1, y, t) = u(1, y, t)
      - u(x, -1, t) = u(x, 1, t)
      - v(-1, y, t) = v(1, y, t)
      - v(x, -1, t) = v(x, 1, t)
      - u(x, y, 0) = 1 - exp(-80*((x + 0.05)^2 + (y + 0.02)^2))
      - v(x, y, 0) = exp(-80*((x - 0.05)^2 + (y - 0.02)^2))
    """
    x, k = _periodic(-1, 1, 384)
    squares = k[:, None] ** 2 + k[: len(k) // 2 + 1] ** 2
    spots = [np.exp(-80 * ((x[:, None] + 0.05 * s) ** 2 + (x + 0.02 * s) ** 2)) for s in (1, -1)]

    def rest(amplitudes: np.ndarray) -> np.ndarray:
        lack, v = fft.irfft2(amplitudes)  # the first is 1 - u
        return fft.rfft2((1 - lack) * v * v)

    symbol = np.array([-1e-5 * squares - 0.04, -5e-6 * squares - 0.1])
    frames = fft.irfft2(_etdrk4(symbol, rest, fft.rfft2(spots), 200, 20))
    frames[:, 0] = 1 - frames[:, 0]
    return _from_frames(text, x, frames)


def varying_wave() -> Case:
    """A pulse between four walls. The truth is the weak form on Lobatto's nodes, by Runge–Kutta steps."""
    text = """
    domain: {x: [-1, 1], y: [-1, 1], t: [0, 2]}
    parameters: {k: 2 + sin(2*x + y)}
    equation: u_tt = diff(k*u_x, x) + diff(k*u_y, y)
    conditions:
      - u(x, y, 0) = exp(-((x + 0.2)^2 + y^2)/0.04)
      - u_t(x, y, 0) = 0
      - u_x(-1, y, t) = 0
      - u_x(1, y, t) = 0
      - u_y(x, -1, t) = 0
      - u_y(x, 1, t) = 0
    """
    n, steps = 64, 160
    x = np.concatenate([[-1], special.roots_jacobi(n - 2, 1, 1)[0], [1]])
    top, h = special.eval_legendre(n - 1, x), 2 / (FRAMES - 1) / steps
    slope = top[:, None] / top / (x[:, None] - x + np.eye(n))
    slope -= np.diag(slope.sum(axis=1))
    divergence, k = -slope.T * (top[:, None] / top) ** 2, 2 + np.sin(2 * x[:, None] + x)  # weights go as 1 / top²

    def rate(state: np.ndarray) -> np.ndarray:
        u, velocity = state
        return np.array([velocity, divergence @ (k * (slope @ u)) + (k * (u @ slope.T)) @ divergence.T])

    state = np.array([np.exp(-((x[:, None] + 0.2) ** 2 + x**2) / 0.04), 0 * k])
    frames = [state[:1]]
    for step in range(1, steps * (FRAMES - 1) + 1):
        a = rate(state)
        b = rate(state + h / 2 * a)
        c = rate(state + h / 2 * b)
        state = state + h / 6 * (a + 2 * b + 2 * c + rate(state + h * c))
        frames += [state[:1]] * (step % steps == 0)
    even = np.linspace(-1, 1, _SAMPLED[2])
    resampling = interpolate.BarycentricInterpolator(x, np.eye(n))(even)
    return _from_frames(text, even, resampling @ np.array(frames) @ resampling.T)


def burgers_shock(x: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Cole and Hopf's integrals, by Gauss–Hermite quadrature."""
    z, weights = special.roots_hermite(100)
    y = np.pi * (x[..., None] - np.sqrt(4 * VISCOSITY * t)[..., None] * z)
    kernel = weights * np.exp(-np.cos(y) / (2 * np.pi * VISCOSITY))
    return -(np.sin(y) * kernel).sum(axis=-1) / kernel.sum(axis=-1)
