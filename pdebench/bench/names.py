"""The names of the files in a results folder."""

import re

from pdebench.bench.machine import digest
from pdebench.bench.manifest import Case, Manifest

MANIFEST = "study.json"
COMPACT = "study.json.gz"  # the manifest with the records inside
LOCK = ".pdebench.lock"
STEMS = {"run": "results", "compare": "report", "tables": "tables"}  # of the tables, by the kind of study

_LONGEST_SLUG = 60  # leaves room for the folder within Windows' 260 characters


def slug(name: str) -> str:
    """A file name that is safe on every system, whatever the text."""
    return re.sub("[^a-z0-9]+", "-", name.lower())[:_LONGEST_SLUG].strip("-") or "problem"


def record_file(key: str) -> str:
    return f"records/{slug(key)}.json"


def fields_file(key: str) -> str:
    return f"fields/{slug(key)}.npz"


def input_file(name: str, content: bytes) -> str:
    """Of the copy of a table or of readings. The digest tells apart two problems' files of one name."""
    stem, _, ending = name.replace("\\", "/").rpartition("/")[2].rpartition(".")
    return f"input-{slug(stem or ending)}-{digest(content)[:8]}.{slug(ending if stem else 'txt')}"


def figure_file(manifest: Manifest, case: Case, figure: str) -> str:
    prefix = f"{manifest.cases.index(case) + 1}-{slug(case.name)}-" if len(manifest.cases) > 1 else ""
    return f"figures/{prefix}{figure}.png"
