"""The sparse system that is left on the patches' sides, once their inner values are eliminated.

Its vector y holds each full unknown's values on all sides, and then one value of each multiplier for each patch.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from pdebench.fdm.patches.nodes import Metric
from pdebench.numerics.elimination import Indices, Matrix, sparse_lu

Outer = Callable[[Any], tuple[Any, Any]]
"""From the condensed right side to y, and the uniform source that each floating unknown needed."""


class Skeleton:
    def __init__(self, metric: Metric, multipliers: Sequence[int]) -> None:
        self.tiling, self.q, self.multipliers = metric.tiling, metric.square.q, list(multipliers)
        self.full = [m for m, lowered in enumerate(metric.layout.lowered) if not lowered]
        patches, rim = len(self.tiling), 4 * self.q
        self.width = len(self.full) * rim + len(multipliers)  # of one patch's part of y
        self.size, self._nodes = patches * self.width, patches * rim
        centre = self.q // 2 * (self.q + 1)
        self.held = np.array([m * self.q**2 + centre for m in multipliers], int)  # among a patch's inner values
        on_sides = np.arange(len(self.full) * self._nodes).reshape(-1, patches, rim)
        self._means = np.arange(on_sides.size, self.size).reshape(-1, patches).T
        self.by_patch = np.hstack([*on_sides, self._means]).astype(np.int32)
        self._by_side = on_sides.reshape(-1, 4 * patches, self.q).swapaxes(0, 1).reshape(4 * patches, -1)

    def columns(self, unknown: int) -> slice:
        """A full unknown's share of a patch's part of y."""
        k = self.full.index(unknown)
        return slice(4 * self.q * k, 4 * self.q * (k + 1))

    def numbers(self, unknown: int, nodes: Indices) -> Indices:
        return self.full.index(unknown) * self._nodes + nodes

    def assembled(self, weights: Matrix, traces: Any, constraints: Any) -> Matrix:
        """D + C U, from each patch's maps from its part of y to the traces, and to the constraints' held rows."""
        blocks = np.append(traces, constraints.swapaxes(0, 1)) if self.multipliers else traces.ravel()
        by_trace = np.repeat(self.by_patch, 4 * self.q, axis=0)
        columns = np.concatenate([*[by_trace] * len(traces), *[self.by_patch] * len(self.multipliers)], axis=None)
        local = sparse.csr_array(
            (blocks, columns, np.arange(0, len(blocks) + 1, self.width, dtype=np.int32)),
            (len(blocks) // self.width, self.size),
        )
        held = sparse.eye_array(self.size, self._means.size, k=self._means.size - self.size, format="csr")
        return (sparse.hstack([weights, held], format="csr") if self.multipliers else weights) @ local

    @cached_property
    def _kept(self) -> Indices:
        """The entries of y that are solved for, in an order that fills little.

        Whole sides are ordered by minimum degree. A patch's multiplier has no pivot until its sides are eliminated.
        """
        joints, patches = self.tiling.joints, len(self.tiling)
        sides = np.concatenate([joints.short, joints.free])
        owners, touched = np.concatenate([sides, joints.long]) // 4, np.r_[: len(sides), : len(joints.long)]
        incidence = sparse.csr_array((np.ones(len(owners)), (touched, owners)))
        graph = incidence @ incidence.T + sparse.eye_array(len(sides))
        ranks = splu(graph.tocsc(), permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True}).perm_c
        last = np.zeros(patches)
        np.maximum.at(last, owners, ranks[touched])
        keys = np.r_[np.repeat(ranks, self._by_side.shape[1]), np.repeat(last + 0.5, len(self.multipliers))]
        return np.concatenate([self._by_side[sides], self._means], axis=None)[np.argsort(keys, kind="stable")]

    def factored(self, matrix: Matrix, floating: Sequence[int], sources: Sequence[Any]) -> Outer:
        """Each floating unknown's last entry is held at 0, and its column is that of a uniform source instead."""
        kept, is_long = self._kept, np.ones(self.size)
        is_long[kept] = 0
        extension = (sparse.eye_array(self.size, format="csr") - sparse.diags_array(is_long, format="csr") @ matrix)[
            :, kept
        ]
        rows = matrix[kept]
        reduced = rows @ extension
        pins = [int(np.flatnonzero(np.isin(kept, self._entries(m)))[-1]) for m in floating]
        for pin, source in zip(pins, sources, strict=True):
            is_pin = np.arange(len(kept)) == pin
            reduced = (
                reduced * ~is_pin + sparse.csr_array(source[kept, None]) @ sparse.csr_array(is_pin[None])
            ).tocsr()
        sizes = np.maximum.reduceat(np.append(np.abs(reduced.data), 0), reduced.indptr[:-1])
        scales = 1 / np.maximum(sizes, np.finfo(float).tiny)
        reduced.data *= np.repeat(scales, np.diff(reduced.indptr))
        factors = sparse_lu(reduced, is_ordered=True)

        def solve(g: Any) -> tuple[Any, Any]:
            jumps = is_long * g
            z = factors.solve(scales * (g[kept] - rows @ jumps))
            imbalances, z[pins] = z[pins], 0
            return extension @ z + jumps, imbalances

        return solve

    def _entries(self, unknown: int) -> Indices:
        if unknown in self.full:
            return self.numbers(unknown, np.arange(self._nodes))
        return self._means[:, self.multipliers.index(unknown)]
