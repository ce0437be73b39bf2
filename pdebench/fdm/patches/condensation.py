"""(J - μ M)⁻¹ by static condensation: each patch's inner values follow from those on its sides.

    [A  B] [x]   [f]       x = A⁻¹ f + U y,  with U = -A⁻¹ B, one small dense matrix for each patch
    [C  D] [y] = [g]   =>  (D + C U) y = g - C A⁻¹ f

Inside a patch, a multiplier is fixed only up to a constant. So one of its values there joins y, and the constraint's
row at that node joins g. A joint's long side takes its values from the short ones, and drops out of y.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.patches.nodes import LocalDerivative, Metric, SideDerivative, Sides, combined
from pdebench.fdm.patches.skeleton import Skeleton
from pdebench.fdm.patches.square import ORDERS
from pdebench.numerics.elimination import Matrix
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


class Linearised:
    """The Jacobian, patch by patch. It serves any number of shifts."""

    def __init__(self, jacobian: Jacobian, metric: Metric, skeleton: Skeleton) -> None:
        self.jacobian, self.metric, self.skeleton = jacobian, metric, skeleton
        self.count, self.patches, self.inner = len(metric.layout.lowered), len(metric.tiling), metric.square.inner
        self.traces: dict[Expr, LocalDerivative] = {}  # what the rows on the sides are made of

    def blocks(self, dtype: type) -> tuple[Any, Any]:
        """A and B, of shapes (patches, rows, columns)."""
        square, n, full = self.metric.square, self.inner, self.skeleton.full
        factors: dict[tuple[int, int], Array] = {}
        for p in (p for p in self.jacobian.products if p.block.is_equation):
            derivative = cast(LocalDerivative, p.derivative)
            total = factors.setdefault((p.block.unknown, derivative.unknown), np.zeros((len(ORDERS), self.patches, n)))
            total[derivative.orders] += derivative.factors * np.broadcast_to(p.coefficient, p.block.nodes.shape)
        a: Any = np.zeros((self.patches, self.count * n, self.count * n), dtype)
        b: Any = np.zeros((self.patches, self.count * n, self.skeleton.width), dtype)
        for (i, j), total in factors.items():
            block = combined(total, square.derivatives(j not in full)[:n])
            a[:, i * n : (i + 1) * n, j * n : (j + 1) * n] = block[..., :n]
            if j in full:
                b[:, i * n : (i + 1) * n, self.skeleton.columns(j)] = block[..., n:]
        return a, b

    @cached_property
    def weights(self) -> Matrix:
        """From the `traces` on all sides, one after the other, to the rows of y."""
        rows, columns, values, total = [], [], [], self.metric.normals.size
        for p in self.jacobian.products:
            if not p.block.is_equation and p.block.unknown in self.skeleton.full:
                derivative = cast(SideDerivative, p.derivative)
                self.traces.setdefault(p.variable, derivative.local)
                own, others, shares = derivative.nodes.gathered
                rows.append(self.skeleton.numbers(p.block.unknown, cast(Sides, p.block.nodes).numbers.ravel())[own])
                columns.append(others + total * list(self.traces).index(p.variable))
                values.append(shares * np.broadcast_to(p.coefficient, p.block.nodes.shape).ravel()[own])
        entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csr_array(entries, (self.skeleton.size, total * len(self.traces)))


class Condensation:
    def __init__(self, linearised: Linearised, floating: Sequence[int], shifts: Any = None) -> None:
        """`shifts` holds μ M's diagonal for each unknown. Raises `LinAlgError` if the system is singular.

        A floating unknown is pinned at one node, whose column takes up the imbalance of the data instead.
        """
        self.linearised, self.skeleton, n = linearised, linearised.skeleton, linearised.inner
        a, b = linearised.blocks(float if shifts is None else complex)
        if shifts is not None:
            np.einsum("eii->ei", a)[...] -= np.repeat(shifts, n)
        held, means = (
            self.skeleton.held,
            np.arange(self.skeleton.width)[self.skeleton.width - len(self.skeleton.held) :],
        )
        self._constraints, constraints = a[:, held], b[:, held]
        a[:, held], b[:, held] = 0, 0
        a[:, held, held], b[:, held, means] = 1, -1
        factor, self._substitute = get_lapack_funcs(("getrf", "getrs"), (a,))
        self._factors = [factor(block.T, overwrite_a=True) for block in a]
        if any(info for _, _, info in self._factors):
            raise np.linalg.LinAlgError("singular")
        self._extension = -self._locally(b)
        matrix = self.skeleton.assembled(
            linearised.weights, self._traces(), constraints + self._constraints @ self._extension
        )
        sources = [self._condensed(self._uniform(m)) for m in floating]
        self._responses = [inner for inner, _ in sources]
        self._outer = self.skeleton.factored(matrix, floating, [outer for _, outer in sources])

    def _locally(self, f: Any) -> Any:
        """A⁻¹ f."""
        return np.array(
            [self._substitute(lu, pivots, own, 1)[0] for (lu, pivots, _), own in zip(self._factors, f, strict=True)]
        )

    def _traces(self) -> list[Any]:
        """Each as a map from a patch's own part of y."""
        n, found = self.linearised.inner, []
        for trace in self.linearised.traces.values():
            m, matrices = trace.unknown, trace.matrices()
            found.append(matrices[..., :n] @ self._extension[:, m * n : (m + 1) * n])
            if not trace.lowered:
                found[-1][..., self.skeleton.columns(m)] += matrices[..., n:]
        return found

    def _uniform(self, unknown: int) -> Array:
        source = np.zeros((self.linearised.count, *self.linearised.metric.z.shape))
        source[unknown, :, : self.linearised.inner] = 1
        return source

    def _condensed(self, b: Any) -> tuple[Any, Any]:
        """A⁻¹ f and g - C A⁻¹ f."""
        n, held = self.linearised.inner, self.skeleton.held
        f = np.array(b[..., :n].swapaxes(0, 1)).reshape(b.shape[1], -1)
        constraints, f[:, held] = f[:, held], 0
        x = self._locally(f)
        values = np.zeros(b.shape, x.dtype)
        values[..., :n] = x.reshape(len(x), -1, n).swapaxes(0, 1)
        traces = np.concatenate([trace(values).ravel() for trace in self.linearised.traces.values()])
        g = [b[self.skeleton.full, :, n:].ravel(), (constraints - (self._constraints @ x[..., None])[..., 0]).T.ravel()]
        return x, np.concatenate(g) - self.linearised.weights @ traces

    def solve(self, b: Any) -> tuple[Any, Any]:
        """The solution, in the shape of b, and the uniform source that each floating unknown needed."""
        square, n, full = self.linearised.metric.square, self.linearised.inner, self.skeleton.full
        result = np.array(b).reshape(self.linearised.count, self.linearised.patches, -1)
        x, g = self._condensed(result)
        y, imbalances = self._outer(g)
        x = x + (self._extension @ y[self.skeleton.by_patch][..., None])[..., 0]
        x -= sum(share * response for share, response in zip(imbalances, self._responses, strict=True))
        result[..., :n] = x.reshape(len(x), -1, n).swapaxes(0, 1)
        result[full, :, n:] = y[: len(full) * len(x) * 4 * square.q].reshape(len(full), len(x), -1)
        for m in (m for m in range(len(result)) if m not in full):
            result[m, :, n:] += result[m] @ square.derivatives(True)[n:, 0].T
        return result.reshape(b.shape), imbalances
