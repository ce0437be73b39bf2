"""What a timing depends on besides the problem."""

import hashlib
import os
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

import pdebench


@cache
def machine() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "cpu": models[0] if models else platform.processor(),
        "cores": str(os.cpu_count()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.machine()}",
        "host": digest(platform.node().encode())[:8],  # tells machines apart without naming them
    }


@cache
def versions() -> dict[str, str]:
    """`source` changes with the package's code, which the version number may not."""
    source = b"".join(path.read_bytes() for path in sorted(Path(pdebench.__file__).parent.rglob("*.py")))
    own = {"pdebench": pdebench.__version__, "source": digest(source), "python": platform.python_version()}
    return own | {name: version(name) for name in ("numpy", "scipy", "pyamg", "torch")}


def digest(content: bytes) -> str:
    """64 bits: short enough for a file name, and too many for two keys to meet by chance."""
    return hashlib.sha256(content).hexdigest()[:16]
