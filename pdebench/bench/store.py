"""A results folder. Every file appears whole or not at all, and a study never writes into another's folder."""

from __future__ import annotations

import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

import numpy as np
from pydantic import ValidationError

from pdebench.bench.records import FORMAT, Manifest, Record, Stored
from pdebench.errors import ProblemError
from pdebench.symbolic.program import Array

MANIFEST = "study.json"
_WRITTEN = [
    *("records", "fields", "figures", "report.html", "report.json"),
    *(f"{stem}.{kind}" for stem in ("results", "report", "tables") for kind in ("md", "tex", "csv")),
    *("results-values.csv", "report-summary.csv", "tables-lagaris.csv", "tables-tutorial.csv", "tables-claims.csv"),
    MANIFEST,
]
Model = TypeVar("Model", bound=Stored)


def slug(name: str) -> str:
    """A file name that is safe on every system, whatever the text."""
    return re.sub("[^a-z0-9]+", "-", name.lower())[:60].strip("-") or "problem"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @staticmethod
    def claim(folder: Path, manifest: Manifest, resume: bool, overwrite: bool) -> Store:
        """`folder` if it holds no study; else its first free `run-N`, or with `resume` the last one of this kind."""
        places = (Store(folder / f"run-{n}" if n > 1 else folder) for n in count(1))
        try:
            if resume:
                studies = [
                    store for store in takewhile(Store._is_occupied, places) if (store.folder / MANIFEST).exists()
                ]
                if alike := [store for store in studies if store.manifest().kind == manifest.kind]:
                    alike[-1].save(MANIFEST, alike[-1].manifest())  # shows now whether the folder is writable
                    return alike[-1]
                return Store.claim(folder, manifest, False, overwrite)
            if overwrite and (folder / MANIFEST).exists():
                Store(folder)._clear()
            store = next(store for store in places if store._reserve())
            store.save(MANIFEST, manifest)
        except OSError as error:
            cause = f"Cannot write to this folder: {error.strerror}."
            raise ProblemError(cause, "Give another with --out.", str(folder)) from None
        return store

    def _is_occupied(self) -> bool:
        """By a study, or by the user's own files of the names that one writes."""
        return any((self.folder / name).exists() for name in _WRITTEN)

    def _reserve(self) -> bool:
        """Making a folder is atomic, so of two commands only one gets this place."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._is_occupied():
            return False
        try:
            (self.folder / "records").mkdir()
        except FileExistsError:
            return False
        return True

    def _clear(self) -> None:
        self.manifest()  # a folder is cleared only if it is one of ours
        for path in (self.folder / name for name in _WRITTEN):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def write(self, name: str, content: bytes | str) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with partial.open("wb") as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return path

    def save(self, name: str, model: Stored) -> None:
        self.write(name, model.model_dump_json(indent=1, by_alias=True) + "\n")

    def load(self, name: str, model: type[Model]) -> Model:
        path = self.folder / name
        try:
            content = json.loads(path.read_bytes())
            written = content["format"]
            if written > FORMAT:
                cause = f"This file has format {written}, newer than this pdebench's format {FORMAT}."
                raise ProblemError(cause, "Upgrade pdebench.", str(path))
            return model.model_validate(content)
        except FileNotFoundError:
            raise ProblemError(
                "There are no results here.", "Give a folder that holds study.json.", str(path)
            ) from None
        except ProblemError:
            raise
        except (OSError, ValueError, ValidationError, KeyError, TypeError, RecursionError):
            raise _damaged(path) from None

    def manifest(self) -> Manifest:
        return self.load(MANIFEST, Manifest)

    def has(self, key: str) -> bool:
        return (self.folder / f"records/{slug(key)}.json").exists()

    def record(self, key: str) -> Record:
        return self.load(f"records/{slug(key)}.json", Record)

    def save_arrays(self, key: str, arrays: Mapping[str, Array]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self.write(f"fields/{slug(key)}.npz", buffer.getvalue())

    def arrays(self, key: str) -> dict[str, Array]:
        """Empty where no fields were kept."""
        path = self.folder / f"fields/{slug(key)}.npz"
        try:
            with np.load(path, allow_pickle=False) as file:
                return dict(file)
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, EOFError, BadZipFile):
            raise _damaged(path) from None


def _damaged(path: Path) -> ProblemError:
    return ProblemError("This file is damaged.", "Delete it, and repeat the command with --resume.", str(path))
