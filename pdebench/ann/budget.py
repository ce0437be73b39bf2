"""Keeping each step within the goal's time and memory: it is predicted if it cannot be split."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from timeit import repeat

import torch

from pdebench.solving.goal import Goal

_CPU = torch.device("cpu")
_FLOAT_BYTES = 8
_POINT_BYTES = 500  # a collocation point's coordinates, lift, data and trial coefficients, for each unknown
_MATRIX_COPIES = 3.5  # a Jacobian, its factors, and the factors of the best fit so far

_CHUNK_POINTS = 2048  # enough to hide Python's overhead, and few enough to keep intermediate arrays small
_CHUNK_ENTRIES = 2**22  # of the Jacobian, so that a chunk takes a fraction of a second under any network
_BRIEF = 1e9  # operations that are over in about 0.03 s, and not worth predicting
_OPERATIONS_PER_PASSING = 200  # that QR does in the time of four passes over one entry in main memory
_TIMED_SHAPE = 1000, 300  # large enough for QR to run at two thirds of its top speed


@dataclass(frozen=True)
class Budget:
    goal: Goal
    weights: int = 1  # of one network

    @property
    def chunk(self) -> int:
        """The points that are handled between two looks at the clock."""
        return max(1, min(_CHUNK_POINTS, _CHUNK_ENTRIES // self.weights))

    def reserve(self, points: int, columns: int, square: bool) -> None:
        """Room for a matrix with a row for each point and, if `square`, one with as many rows as columns."""
        rows = points + columns * square
        needed = _MATRIX_COPIES * _FLOAT_BYTES * rows * columns + _POINT_BYTES * points
        if needed > self.goal.memory:
            raise MemoryError(f"{columns:,} weights at {points:,} points need about {needed / 1e9:.1f} GB")

    def seconds(self, rows: int, columns: int, device: torch.device = _CPU) -> float:
        """For the QR factors of a matrix, or for its Gram matrix and Cholesky's factor, which take no longer."""
        return _seconds(_qr_operations(rows, columns), device)

    def seconds_of(self, operations: float) -> float:
        """For products of dense matrices."""
        return _seconds(operations, _CPU)

    def passing_seconds(self, entries: int, device: torch.device) -> float:
        """For a few passes over a matrix, which wait on memory."""
        return _seconds(_OPERATIONS_PER_PASSING * entries, device)


def _seconds(operations: float, device: torch.device) -> float:
    return 0.0 if operations < _BRIEF else operations / _speed(device, torch.get_num_threads())


def _qr_operations(rows: int, columns: int) -> float:
    """Of Householder's method: 2 n² (m - n/3)."""
    return 2.0 * columns**2 * (max(rows, columns) - columns / 3)


@cache
def _speed(device: torch.device, threads: int) -> float:
    """Operations in a second, measured once for each number of threads."""
    scale = 1 if device.type == "cpu" else 8  # a GPU needs a larger matrix to be busy
    rows, columns = (scale * n for n in _TIMED_SHAPE)
    matrix = torch.arange(rows * columns, dtype=torch.float64, device=device).square().sin().view(rows, columns)
    seconds = min(repeat(lambda: float(torch.geqrf(matrix)[1][-1]), number=1, repeat=3))
    return _qr_operations(rows, columns) / seconds


@contextmanager
def memory_errors() -> Iterator[None]:
    """Raise torch's failed allocations as MemoryError. On the CPU only their text tells them from other errors."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
            raise MemoryError("The network's arrays do not fit") from error
        raise
