"""One study's files. Each appears whole or not at all, and only those that the manifest lists are ever replaced."""

from __future__ import annotations

import gzip
import io
import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TypeVar
from zipfile import ZipFile

import numpy as np

from pdebench.bench.format1 import report_files
from pdebench.bench.manifest import Manifest
from pdebench.bench.names import COMPACT, MANIFEST, fields_file, input_file, record_file
from pdebench.bench.records import Record, Stored
from pdebench.errors import ProblemError
from pdebench.streams import whole_file
from pdebench.symbolic.program import Array

Model = TypeVar("Model", bound=Stored)


def holds_study(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or (folder / COMPACT).exists()


class Store:
    def __init__(self, folder: Path, manifest: Manifest, name: str = MANIFEST) -> None:
        self.folder, self.manifest, self._name = folder, manifest, name
        self.diverted: dict[str, str] = {}  # where a table or figure went because the user has a file of its name

    @staticmethod
    def open(folder: Path) -> Store:
        name = COMPACT if (folder / COMPACT).exists() and not (folder / MANIFEST).exists() else MANIFEST
        return Store(folder, _load(folder / name, Manifest), name)

    def save_manifest(self) -> None:
        if self._name == COMPACT:
            self._write(COMPACT, gzip.compress(self.manifest.model_dump_json(by_alias=True).encode(), mtime=0))
        else:
            self._write(MANIFEST, self.manifest.model_dump_json(indent=1, by_alias=True) + "\n")

    def has(self, key: str) -> bool:
        return key in self.manifest.records or (self.folder / record_file(key)).exists()

    def record(self, key: str) -> Record:
        return self.manifest.records.get(key) or _load(self.folder / record_file(key), Record)

    def save_record(self, record: Record, arrays: Mapping[str, Array] | None = None) -> None:
        if arrays:  # before the record, whose presence says that the task is done
            self.save_arrays(record.key, arrays)
        self._write(record_file(record.key), record.model_dump_json(indent=1) + "\n")

    def save_arrays(self, key: str, arrays: Mapping[str, Array]) -> None:
        buffer = io.BytesIO()
        with ZipFile(buffer, "w") as archive:  # numpy.savez would take an unknown named `file` for its own argument
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        self._write(fields_file(key), buffer.getvalue())

    def arrays(self, key: str) -> dict[str, Array]:
        """Empty where no fields were kept."""
        path = self.folder / fields_file(key)
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
                return dict(file)
        except FileNotFoundError:
            return {}
        except Exception:  # zipfile, each of its codecs and numpy's header parser all raise errors of their own
            raise _damaged(path) from None

    @property
    def files(self) -> list[str]:
        """The tables and figures that are the study's own."""
        if self.manifest.files is None:
            self.manifest.files = report_files(self.folder, self.manifest, self._readable_records())
        return self.manifest.files

    def publish(self, name: str, content: bytes | str) -> None:
        """Write a table or a figure. If a file of the user's has its name, it takes NAME-2, or NAME-3."""
        wanted = PurePosixPath(name)
        names = (str(wanted.with_stem(f"{wanted.stem}-{n}")) if n > 1 else name for n in count(1))
        free = next(other for other in names if other in self.files or not os.path.lexists(self.folder / other))
        if free != name:
            self.diverted[name] = free
        if free not in self.files:
            self.files.append(free)
            self.save_manifest()
        self._write(free, content)

    def keep_inputs(self, files: Mapping[str, bytes]) -> None:
        """Copies of the files that a problem's text names, without which that text could not be solved again."""
        for name, content in files.items():
            if (copy := input_file(name, content)) not in self.files:
                self.publish(copy, content)

    def clear(self) -> None:
        """Delete all that the manifest lists, and then the manifest."""
        for name in self.files:
            (self.folder / name).unlink(missing_ok=True)
        self._delete_records_and_fields()
        (self.folder / self._name).unlink()

    def compact(self) -> None:
        """Move the manifest and the records into one compressed file, and drop the fields."""
        self.manifest.records = {key: self.record(key) for key in self._keys() if self.has(key)}
        self.manifest.plan, self._name = [], COMPACT
        self.save_manifest()
        (self.folder / MANIFEST).unlink()
        self._delete_records_and_fields()

    def _keys(self) -> list[str]:
        return [key for case in self.manifest.cases for key in case.runs]

    def _readable_records(self) -> dict[str, Record]:
        records = {}
        for key in self._keys():
            with suppress(ProblemError):
                records[key] = self.record(key)
        return records

    def _delete_records_and_fields(self) -> None:
        fields = [*self._keys(), *(case.truth_key for case in self.manifest.cases)]
        for name in [*map(record_file, self._keys()), *map(fields_file, fields)]:
            (self.folder / name).unlink(missing_ok=True)
        for name in ("records", "fields", "figures"):
            with suppress(OSError):  # it is absent, or holds other files
                (self.folder / name).rmdir()

    def _write(self, name: str, content: bytes | str) -> None:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if path.is_symlink():  # it may lead out of the folder
            path.unlink()
        with whole_file(path) as partial:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)


def _load(path: Path, model: type[Model]) -> Model:
    try:
        content = json.loads(gzip.decompress(path.read_bytes()) if path.name == COMPACT else path.read_bytes())
        written, known = content["format"], model.model_fields["format"].default
        if written > known:
            cause = f"This file has format {written}, newer than this pdebench's format {known}."
            raise ProblemError(cause, "Upgrade pdebench.", str(path))
        return model.model_validate(content)
    except FileNotFoundError:
        raise ProblemError("There are no results here.", f"Give a folder that holds {MANIFEST}.", str(path)) from None
    except ProblemError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError, EOFError, zlib.error):
        raise _damaged(path) from None


def _damaged(path: Path) -> ProblemError:
    return ProblemError("This file is damaged.", "Delete it, and repeat the command with --resume.", str(path))
