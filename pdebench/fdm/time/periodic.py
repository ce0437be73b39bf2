"""The method of lines on Fourier amplitudes. Linear terms with constant coefficients are products there."""

from collections.abc import Sequence
from math import prod
from typing import Any, NoReturn

import numpy as np
from scipy import fft

from pdebench.fdm.assembly.terms import Formula, Term, Time
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.time.clock import Clock
from pdebench.numerics.pencils import Solve, modal_pencil
from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ONE, ZERO, Expr, add, fields_in, split_coefficient, substitute, walk
from pdebench.symbolic.program import Array


def split_linear(equation: Expr) -> tuple[dict[Expr, float], Expr]:
    """The variables that enter only through a constant factor, with it; and the rest of the formula."""
    switched = fields_in(*(node for node in walk([equation]) if node.op == "step" or node.value == "sign"))
    slopes = {v: partial(equation, v) for v in fields_in(equation) if v not in switched}
    linear = {v: slope.value for v, slope in slopes.items() if slope.op == "const"}
    return linear, substitute(equation, dict.fromkeys(linear, ZERO))


def _normalised(formula: Expr) -> tuple[float, float, Expr]:
    """(a, b, g) with formula = a + b g, such that the gain and the loss of one reaction have the same g."""
    terms = {term: c for c, term in map(split_coefficient, formula.args if formula.op == "add" else [formula])}
    constant = terms.pop(ONE, 0.0)
    factor = next(iter(terms.values()), 0.0)
    return constant, factor, add(*(c / factor * term for term, c in terms.items()))


class _Given:
    """Nodes whose derivatives have been computed already: a term is run on a mapping from variables to values."""

    shape, key = (), ()

    def __init__(self, coordinates: Sequence[Array], variable: Expr = ZERO) -> None:
        self.coordinates, self._variable = coordinates, variable

    def derivative(self, variable: Expr) -> "_Given":
        return _Given(self.coordinates, variable)

    def __call__(self, u: Any) -> Any:
        return u[self._variable]

    @property
    def entries(self) -> NoReturn:
        raise TypeError("a transform has no matrix")


class Periodic:
    """A `Semidiscrete` system: a' = S(k) a + FFT of the rest. J is S, with the rest's derivatives at their mean."""

    def __init__(self, mesh: Discretisation, waves: Sequence[Array], form: FirstOrder, clock: Clock) -> None:
        self.clock, self._waves, self._algebraic = clock, waves, form.algebraic
        self._grid = np.broadcast_shapes(*(x.shape for x in mesh.coordinates))
        self._modes = np.broadcast_shapes(*(k.shape for k in waves))
        self._axes = [d - len(waves) for d in range(len(waves)) if d != clock.time]
        count, parts = len(form.governing), [split_linear(own.equation) for own in form.governing]
        self._symbol = np.zeros((count, count, prod(self._modes)), complex)
        for i, (linear, _) in enumerate(parts):
            for v, c in linear.items():
                self._symbol[i, v.unknown] += c * self._multiplier(v)
        self._couplings = [(i, j) for i in range(count) for j in range(count) if self._symbol[i, j].any()]
        given = _Given(mesh.coordinates)
        self._rest = [_normalised(rest) for _, rest in parts]
        self._terms = {g: Term(Formula(g), given) for _, _, g in self._rest if g is not ZERO}
        self._variables = fields_in(*(rest for _, rest in parts))
        self._multipliers = [self._multiplier(v) for v in self._variables]
        self._jacobian: Any = None
        self.mass, self.exact = self.spread(1.0 - np.array(form.algebraic)), not self._variables

    def _multiplier(self, variable: Expr) -> Any:
        result = np.ones(self._modes, complex)
        for k, n in zip(self._waves, variable.alpha, strict=True):
            is_nyquist = np.abs(k) == np.abs(k).max()  # that mode is a cosine, whose odd derivatives the nodes miss
            result *= (1j * k) ** n * ~(is_nyquist & bool(n % 2))
        return result.ravel()

    def _forward(self, values: Array) -> Any:
        """Axis by axis, here and back: `rfftn` and its inverse take copies, and on one axis twice the overhead."""
        *others, last = self._axes
        amplitudes = np.fft.rfft(values, axis=last, norm="forward")
        return fft.fftn(amplitudes, axes=others, norm="forward", overwrite_x=True) if others else amplitudes

    def _backward(self, amplitudes: Any, overwrite: bool = False) -> Any:
        amplitudes, (*others, last) = amplitudes.reshape(*amplitudes.shape[:-1], *self._modes), self._axes
        if others:
            amplitudes = fft.ifftn(amplitudes, axes=others, norm="forward", overwrite_x=overwrite)
        return np.fft.irfft(amplitudes, self._grid[last], last, "forward")

    def state(self, u: Array) -> Any:
        return self._forward(u).ravel()

    def values(self, states: Any) -> Array:
        return np.asarray(self._backward(states.reshape(*states.shape[:-1], len(self._symbol), -1)))

    def spread(self, by_component: Array) -> Array:
        return np.repeat(by_component, self._symbol.shape[-1])

    def norm(self, changes: Any) -> float:
        """Σ|a_k| over half of the modes bounds half of the maximum."""
        return float(2 * np.abs(changes).sum(axis=-1).max())

    def _derivatives(self, amplitudes: Any) -> Any:
        """Of the variables in the rest, from amplitudes of shape (..., components, modes)."""
        stacked = np.empty((len(self._variables), *amplitudes.shape[:-2], amplitudes.shape[-1]), complex)
        for row, v, multiplier in zip(stacked, self._variables, self._multipliers, strict=True):
            np.multiply(amplitudes[..., v.unknown, :], multiplier, out=row)
        return dict(zip(self._variables, self._backward(stacked, overwrite=True), strict=True))

    def _transformed_rest(self, amplitudes: Any, time: Time) -> Any:
        f, u = np.empty_like(amplitudes), self._derivatives(amplitudes)
        shape, transforms = (*amplitudes.shape[:-2], *self._grid), {ZERO: 0.0}
        for g, term in self._terms.items():
            value = term.value(u, time)
            value = value if np.shape(value) == shape else np.broadcast_to(value, shape)
            transforms[g] = self._forward(value).reshape(*amplitudes.shape[:-2], -1)
        for i, (constant, factor, g) in enumerate(self._rest):
            np.multiply(transforms[g], factor, out=f[..., i, :])
            if constant:
                f[..., i, 0] += constant
        return f

    @property
    def eigenvalues(self) -> Any:
        """S's diagonal, if that is all of it and of M; else None."""
        if any(self._algebraic) or any(i != j for i, j in self._couplings):
            return None
        diagonal = np.einsum("iik->ik", self._symbol).ravel()
        return diagonal if diagonal.imag.any() else diagonal.real.copy()

    def rest(self, t: float, y: Any) -> Any:
        return self._transformed_rest(y.reshape(len(self._symbol), -1), self.clock.instant(t)).ravel()

    def rates(self, times: Array, states: Any) -> Any:
        amplitudes = states.reshape(len(times), len(self._symbol), -1)
        f = self._transformed_rest(amplitudes, self.clock.stages(times))
        for i, j in self._couplings:
            f[:, i] += self._symbol[i, j] * amplitudes[:, j]
        return f.reshape(states.shape)

    def linearise(self, t: float, y: Any) -> bool:
        """Values and first derivatives are left to the iteration: their mean tells little, and costs a transform."""
        stiff = [
            (i, factor, self._terms[g])
            for i, (_, factor, g) in enumerate(self._rest)
            if g is not ZERO and (self._algebraic[i] or any(v.order > 1 for v in self._terms[g].formula.variables))
        ]
        if self._jacobian is not None and not stiff:
            return False
        self._jacobian, u = self._symbol.copy(), self._derivatives(y.reshape(len(self._symbol), -1))
        for i, factor, term in stiff:
            for v, c in zip(term.formula.variables, term.slopes(u, self.clock.instant(t)), strict=True):
                if self._algebraic[i] or v.order > 1:  # the middle of the range halves the worst mismatch
                    self._jacobian[i, v.unknown] += factor * (np.max(c) + np.min(c)) / 2 * self._multiplier(v)
        return True

    def factor(self, shifts: Any) -> Solve:
        return modal_pencil(self._jacobian, 1.0 - np.array(self._algebraic), shifts)
