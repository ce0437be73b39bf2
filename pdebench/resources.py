"""What this machine lets a solve use."""

import psutil


def available_memory() -> float:
    """Bytes: half of the machine's memory, or what a cap on this process leaves."""
    memory = psutil.virtual_memory().total / 2
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            return float(min(memory, cap - process.memory_info().vms))
    return float(memory)
