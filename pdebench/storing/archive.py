"""The container: a NumPy archive of numbered arrays, and `manifest`, which holds the bytes of a JSON text."""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from lzma import LZMAError
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from pdebench.errors import ProblemError, located
from pdebench.solving.resources import available_memory, gigabytes
from pdebench.streams import whole_file

FORMAT, VERSION = "pdebench solution", 1

_MOST_PACKED = 2000  # times its size on disk, to which a file may unpack; deflate reaches half of that on zeros
_NOT_OURS = "Give a file that solution.save or 'pdebench run --export FILE.npz' wrote."

# What zipfile, its decompressors, numpy and json raise on damage, and what a manifest's wrong parts lead to.
_DAMAGE = (
    *(OSError, EOFError, BadZipFile, zlib.error, LZMAError, TokenError, SyntaxError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def write(path: Path, manifest: dict[str, Any], arrays: Sequence[NDArray[Any]]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **manifest}, separators=(",", ":"))
    members: dict[str, Any] = {"manifest": np.frombuffer(text.encode(), np.uint8)}
    members |= {str(number): array for number, array in enumerate(arrays)}
    with whole_file(path) as partial, partial.open("wb") as stream:
        np.savez(stream, **members)


class Archive:
    def __init__(self, members: ZipFile, size: int) -> None:
        self._members = members
        self._arrays: dict[object, NDArray[Any]] = {}
        if "manifest.npy" not in members.namelist():
            raise ProblemError("This is not a saved solution.", _NOT_OURS)
        unpacked = sum(member.file_size for member in members.infolist())
        if unpacked > _MOST_PACKED * size:
            raise ValueError("its parts overlap, or their sizes are wrong")
        if unpacked > available_memory():
            raise ProblemError(f"It needs {gigabytes(unpacked)} of memory.", "Open it on a larger machine.")
        self.manifest = json.loads(self.array("manifest", "u").tobytes())
        if self.manifest["format"] != FORMAT:
            raise ProblemError("This is not a saved solution.", _NOT_OURS)
        if self.manifest["version"] > VERSION:
            raise later_version(f"It has format {self.manifest['version']:d}")

    def array(self, name: object, kinds: str) -> NDArray[Any]:
        """`kinds` are the letters of the dtypes that it may have. Its size is checked before any is set aside."""
        if name not in self._arrays:
            member = self._members.getinfo(f"{name}.npy")
            with self._members.open(member) as stream:
                is_first = npy.read_magic(stream) == (1, 0)
                shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
                if prod(shape) * dtype.itemsize != member.file_size - stream.tell() or dtype.kind not in "fiub":
                    raise ValueError(f"array {name} is not what its header says")
                stream.seek(0)
                array = npy.read_array(stream, allow_pickle=False)
            self._arrays[name] = array.astype(dtype.newbyteorder("="), copy=False)
        if self._arrays[name].dtype.kind not in kinds:
            raise ValueError(f"array {name} has the wrong type")
        return self._arrays[name]


def later_version(what: str) -> ProblemError:
    return ProblemError(f"{what}, so a later version of pdebench wrote it.", "Upgrade pdebench.")


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """Whatever goes wrong while it is open is told as damage to this file."""
    with located(file=str(path)):
        try:
            stream = path.open("rb")
        except (OSError, ValueError) as error:
            cause = f"Cannot read the file: {getattr(error, 'strerror', error)}."
            raise ProblemError(cause, "Check its path and permissions.") from None
        with stream:
            try:
                if stream.read(2) not in (b"PK", b"P", b""):
                    raise ProblemError("This is not a saved solution.", f"{_NOT_OURS} CSV and VTK are for export only.")
                with ZipFile(stream) as members:
                    yield Archive(members, os.fstat(stream.fileno()).st_size)
            except ProblemError:
                raise
            except _DAMAGE as error:
                detail = str(error).partition("\n")[0][:200] or type(error).__name__
                raise ProblemError(
                    f"The file is damaged ({detail}).", "Copy it again, or solve and save anew."
                ) from error
