"""Which folder a study goes to. It is locked for as long as a command may write there."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from pdebench.bench.manifest import Manifest
from pdebench.bench.names import COMPACT, LOCK, MANIFEST, STEMS
from pdebench.bench.store import Store, holds_study
from pdebench.errors import ProblemError

_TAKEN = (MANIFEST, COMPACT, "records", "fields", "figures", "report.html", "report.json")
_TAKEN_TABLES = [f"{stem}.{form}" for stem in STEMS.values() for form in ("md", "tex", "csv")]


class InUse(ProblemError):
    """Another command holds the folder's lock."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when its process ends, however it ends."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / LOCK, timeout=0))
        except Timeout:
            cause = "Another pdebench command is using this folder."
            raise InUse(cause, "Wait for it to end, or give another --out.", str(folder)) from None
        yield


@contextmanager
def claim(folder: Path, manifest: Manifest, resume: bool, overwrite: bool) -> Iterator[tuple[Store, Store | None]]:
    """A locked store for the study, and the earlier one whose finished work it may take over.

    Resuming goes on in the last study whose whole plan the new one holds. If there is none, no study is touched:
    the new one gets a folder of its own, and takes what fits from the last one of its kind.
    """
    with ExitStack() as locks:
        try:
            alike = [store for store in _studies(folder) if store.manifest.kind == manifest.kind] if resume else []
            earlier = alike[-1] if alike else None
            if continued := [store for store in alike if _extends(manifest, store.manifest)]:
                store = earlier = _continued(continued[-1].folder, manifest, locks)
            elif overwrite and holds_study(folder):
                locks.enter_context(locked(folder))
                Store.open(folder).clear()
                store = Store(folder, manifest)
            else:
                store = Store(_reserved(folder, locks), manifest)
            store.save_manifest()
        except OSError as error:
            cause = f"Cannot write to this folder: {error.strerror}."
            raise ProblemError(cause, "Give another with --out.", str(folder)) from None
        yield store, earlier


def _studies(folder: Path) -> list[Store]:
    """In the order of their numbers."""
    numbered = {int(path.name[4:]): path for path in folder.glob("run-*") if re.fullmatch("run-[0-9]+", path.name)}
    return [Store.open(path) for path in (folder, *(numbered[n] for n in sorted(numbered))) if holds_study(path)]


def _extends(new: Manifest, old: Manifest) -> bool:
    return bool(old.plan) and set(old.plan) <= set(new.plan)


def _continued(folder: Path, manifest: Manifest, locks: ExitStack) -> Store:
    locks.enter_context(locked(folder))
    old = Store.open(folder)  # again, since only now can it no longer change
    if not _extends(manifest, old.manifest):
        raise InUse("Another pdebench command has just replaced this study.", "Repeat the command.", str(folder))
    return Store(folder, manifest.model_copy(update={"cases": old.manifest.cases, "files": old.files}))


def _reserved(folder: Path, locks: ExitStack) -> Path:
    """The first free one of `folder`, its run-2, its run-3 and so on."""
    candidates = (folder / f"run-{n}" if n > 1 else folder for n in count(1))
    return next(path for path in candidates if _reserve(path, locks))


def _reserve(folder: Path, locks: ExitStack) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    if _is_occupied(folder):
        return False
    with suppress(InUse), ExitStack() as lock:
        lock.enter_context(locked(folder))
        if not _is_occupied(folder):  # another command may have come and gone
            locks.enter_context(lock.pop_all())
            return True
    return False


def _is_occupied(folder: Path) -> bool:
    """By a study, or by the user's own files of the names that one writes."""
    return any((folder / name).exists() for name in (*_TAKEN, *_TAKEN_TABLES))
