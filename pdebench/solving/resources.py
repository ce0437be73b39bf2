"""What this machine lets a solve use."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import psutil
from threadpoolctl import ThreadpoolController


@cache
def _pools(loaded: tuple[bool, ...]) -> ThreadpoolController:
    """Finding the pools takes longer than a small solve, so it is repeated only when a library brings a new one."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Set BLAS, the transforms and torch alike, without importing any that is not in use."""
    torch, fft, linalg = map(sys.modules.get, ("torch", "scipy.fft", "scipy.linalg"))
    with ExitStack() as stack:
        if torch:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        if fft:
            stack.enter_context(fft.set_workers(count))
        stack.enter_context(_pools((bool(torch), bool(linalg))).limit(limits=count))
        yield


def available_memory() -> float:
    """Bytes: half of the machine's memory, or what a cap on this process leaves."""
    memory = psutil.virtual_memory().total / 2
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            return float(min(memory, cap - process.memory_info().vms))
    return float(memory)
