"""(J - μ M)⁻¹ by static condensation: each patch's inner values follow from those on its sides.

    [A  B] [x]   [f]       x = A⁻¹ f + U y,  with U = -A⁻¹ B, one small dense matrix for each patch
    [C  D] [y] = [g]   =>  (D + C U) y = g - C A⁻¹ f

Inside a patch, a multiplier is fixed only up to a constant. So one of its values there joins y, and the constraint's
row at that node joins g. A joint's long side takes its values from the short ones, and drops out of y.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs

from pdebench.fdm.patches.linearised import Linearised
from pdebench.fdm.patches.nodes import combined
from pdebench.symbolic.program import Array

_CHUNK = 2**16  # entries of A that are made and eliminated at once, so that they stay in cache


class Condensation:
    def __init__(self, linearised: Linearised, floating: Sequence[int], shift: complex = 0) -> None:
        """A real shift μ takes real arithmetic. Raises `LinAlgError` if the system is singular.

        A floating unknown is pinned at one node, whose column takes up the imbalance of the data instead.
        """
        self.linearised, self.skeleton, weights = linearised, linearised.skeleton, linearised.weights
        patches, size, width = linearised.patches, linearised.count * linearised.inner, self.skeleton.width
        self.shift = shift if shift.imag else shift.real
        dtype, held = complex if shift.imag else float, len(self.skeleton.held)
        self._factor, self._substitute = get_lapack_funcs(("getrf", "getrs"), dtype=dtype)
        self._factors: list[tuple[Any, Any]] = []  # of each A's transpose, which is how LAPACK sees it
        self._scales = np.ones((patches, size))  # of A's columns
        self._extension: Any = np.empty((patches, size, width), dtype)  # U
        self._constraints: Any = np.empty((patches, held, size), dtype)  # the held rows of A
        traces: Any = np.zeros((len(linearised.traces), patches, 4 * self.skeleton.q, width), dtype)
        constraints: Any = np.empty((patches, held, width), dtype)
        chunk = max(1, _CHUNK // size**2)
        for part in (slice(start, start + chunk) for start in range(0, patches, chunk)):
            constraints[part] = self._eliminate(part)
            self._trace(part, traces[:, part])
        matrix = self.skeleton.assembled(weights, traces, constraints)
        sources = [self._condensed(self._uniform(m)) for m in floating]
        self._responses = [inner for inner, _ in sources]
        self._outer = self.skeleton.factored(matrix, floating, [outer for _, outer in sources])

    def _eliminate(self, patches: slice) -> Any:
        """Factor A and find U for these patches. Returns the constraints' held rows of D + C U."""
        held, b = self.skeleton.held, np.zeros_like(self._extension[patches])
        count, size, width = b.shape
        a = np.zeros((count, size, size), b.dtype)
        self.linearised.fill(patches, self.shift, a, b)
        self._constraints[patches], own = a[:, held], b[:, held]
        a[:, held], b[:, held] = 0, 0
        a[:, held, held], b[:, held, np.arange(width - len(held), width)] = 1, -1
        self._balance(a, self._scales[patches])
        for block, sides, extension in zip(a, b, self._extension[patches], strict=True):
            lu, pivots, info = self._factor(block.T, overwrite_a=True)
            if info:
                raise np.linalg.LinAlgError("singular")
            self._factors.append((lu, pivots))
            extension[...] = self._substitute(lu, pivots, sides, 1)[0]
        self._extension[patches] *= -self._scales[patches, :, None]
        return own + self._constraints[patches] @ self._extension[patches]

    def _balance(self, a: Any, scales: Array) -> None:
        """Pivots are sought along rows, so a multiplier's columns are scaled to the others in the rows that hold it."""
        n, patches = self.linearised.inner, np.arange(len(a))
        for first in self.skeleton.held // n * n:
            rows = np.abs(a[patches, np.abs(a[:, :, first]).argmax(axis=1)])
            own, rows[:, first : first + n] = rows[:, first : first + n].max(axis=1), 0
            scales[:, first : first + n] = (rows.max(axis=1) / own)[:, None]
            a[:, :, first : first + n] *= scales[:, None, first : first + n]

    def _locally(self, f: Any) -> Any:
        """A⁻¹ f."""
        solved = [self._substitute(*factors, own, 1)[0] for factors, own in zip(self._factors, f, strict=True)]
        return self._scales * solved

    def _trace(self, patches: slice, traces: Any) -> None:
        """Write each as a map from the patches' own parts of y, over zeros."""
        n = self.linearised.inner
        for result, trace in zip(traces, self.linearised.traces.values(), strict=True):
            m, matrices = trace.unknown, combined(trace.factors[:, patches], trace.operators)
            if not trace.is_plain:
                np.matmul(matrices[..., :n], self._extension[patches, m * n : (m + 1) * n], out=result)
            if not trace.lowered:
                result[..., self.skeleton.columns(m)] += matrices[..., n:]

    def _uniform(self, unknown: int) -> Array:
        source = np.zeros((len(self.linearised.mass), *self.linearised.metric.z.shape))
        source[unknown, :, : self.linearised.inner] = 1
        return source

    def _condensed(self, b: Any) -> tuple[Any, Any]:
        """A⁻¹ f and g - C A⁻¹ f."""
        n, held = self.linearised.inner, self.skeleton.held
        f = self.linearised.inner_rows(b, self.shift)
        constraints, f[:, held] = f[:, held], 0
        x = self._locally(f)
        values = np.zeros((self.linearised.count, *b.shape[1:]), x.dtype)
        values[..., :n] = x.reshape(len(x), -1, n).swapaxes(0, 1)
        traces = np.concatenate([trace(values).ravel() for trace in self.linearised.traces.values()])
        g = [b[self.skeleton.full, :, n:].ravel(), (constraints - (self._constraints @ x[..., None])[..., 0]).T.ravel()]
        return x, np.concatenate(g) - self.linearised.weights @ traces

    def solve(self, b: Any) -> tuple[Any, Any]:
        """The solution, in the shape of b, and the uniform source that each floating unknown needed."""
        linearised, full = self.linearised, self.skeleton.full
        square, n = linearised.metric.square, linearised.inner
        result = np.array(b).reshape(len(linearised.mass), linearised.patches, -1)
        x, g = self._condensed(result)
        y, imbalances = self._outer(g)
        x = x + (self._extension @ y[self.skeleton.by_patch][..., None])[..., 0]
        x -= sum(share * response for share, response in zip(imbalances, self._responses, strict=True))
        inner = x.reshape(len(x), -1, n).swapaxes(0, 1)
        for v, m in linearised.velocities.items():
            result[v, :, :n] = result[m, :, :n] + self.shift * inner[m]
        result[: len(inner), :, :n] = inner
        result[full, :, n:] = y[: len(full) * len(x) * 4 * square.q].reshape(len(full), len(x), -1)
        for m in (m for m in range(len(result)) if m not in full):
            result[m, :, n:] += result[m] @ square.derivatives(True)[n:, 0].T
        return result.reshape(b.shape), imbalances
