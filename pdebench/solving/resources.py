"""What this machine lets a solve use: threads and memory."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache, partial
from math import inf
from pathlib import Path, PurePosixPath
from types import ModuleType

import psutil
from threadpoolctl import LibController, ThreadpoolController, register

from pdebench.solving.imports import when_imported

ACCELERATE_THREADS = "VECLIB_MAXIMUM_THREADS"
_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    ACCELERATE_THREADS,
)
"""A native library reads these once, as it loads. NUMBA_NUM_THREADS is left alone: numba forbids changing it back."""

_MEMORY_SHARE = 0.5  # the rest is for the rung before, for temporaries, and for other programs


class _Accelerate(LibController):  # type: ignore[misc]
    """Apple's BLAS, which threadpoolctl does not know. From macOS 15 it has a switch: one thread, or its own choice."""

    user_api, internal_api = "blas", "accelerate"
    filename_prefixes = ("accelerate",)
    check_symbols = ("BLASSetThreading",)

    def get_num_threads(self) -> int:
        return 1 if self.dynlib.BLASGetThreading() else os.cpu_count() or 1

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.BLASSetThreading(int(num_threads == 1))

    def get_version(self) -> None:
        return None


register(_Accelerate)


@contextmanager
def environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set environment variables for the block. None removes one."""

    def assign(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in variables}
    assign(variables)
    try:
        yield
    finally:
        assign(before)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Set BLAS, OpenMP, torch, numba and the transforms alike, also those that load in the block. Import none."""
    before = {pool.filepath: pool.num_threads for pool in _native_pools()}
    # A library that loads in the block has no count to go back to. It gets that of a BLAS that was there.
    usual = next((pool.num_threads for pool in _native_pools() if pool.user_api == "blas"), os.cpu_count() or 1)
    if torch := sys.modules.get("torch"):
        before["torch"] = torch.get_num_threads()
    try:
        with ExitStack() as stack:
            stack.enter_context(environment(dict.fromkeys(_THREAD_VARIABLES, str(count))))
            stack.enter_context(when_imported(("numba", "scipy.fft"), partial(_limit_module, stack, count)))
            _set_native({}, count)
            yield
    finally:
        _set_native(before, usual)


def _limit_module(stack: ExitStack, count: int, module: ModuleType) -> None:
    """Until the stack is closed."""
    if module.__name__ == "scipy.fft":
        stack.enter_context(module.set_workers(count))
        return
    stack.callback(module.set_num_threads, module.get_num_threads())
    module.set_num_threads(min(count, module.config.NUMBA_NUM_THREADS))
    _set_native({}, count)  # starting numba's threads resets the OpenMP that it shares with others


def _set_native(counts: Mapping[str, int], others: int) -> None:
    """`counts` is by a library's file, or for "torch", whose own BLAS is linked in where no search finds it."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(counts.get("torch", others))
    for pool in _native_pools():
        pool.set_num_threads(counts.get(pool.filepath, others))


def _native_pools() -> list[LibController]:
    return _find_pools(len(sys.modules))


@lru_cache(maxsize=1)
def _find_pools(modules: int) -> list[LibController]:
    """The search takes longer than a small solve, so it is repeated only after an import."""
    return list(ThreadpoolController().lib_controllers)


def cores() -> int:
    """Those that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def available_memory(wanted: float | None = None) -> float:
    """Bytes: those wanted, or half of the machine's or the container's; at most what the machine and its caps leave."""
    process, limit = psutil.Process(), container_memory()
    used, total = process.memory_info(), min(psutil.virtual_memory().total, limit)
    bounds = [wanted or _MEMORY_SHARE * total, total - used.rss]
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        bounds.append(cap - used.vms)
    return float(max(min(bounds), 0))


def gigabytes(count: float) -> str:
    return f"{count / 1e9:.3g} GB"


@cache
def container_memory(root: Path = Path("/")) -> float:
    """The least limit, in bytes, of this process's control groups and their ancestors (Linux, cgroups 1 and 2)."""
    limits = [inf]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # a group that the container hides, or the word "max"
            limits.append(int(file.read_bytes()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text(errors="replace").splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                yield root / "sys/fs/cgroup" / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield root / "sys/fs/cgroup/memory" / folder / "memory.limit_in_bytes"
