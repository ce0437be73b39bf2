"""Which tables and figures are a study's own, where its manifest has format 1 and lists none."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pdebench.bench.manifest import Case, Manifest
from pdebench.bench.names import STEMS, figure_file
from pdebench.bench.records import Record

_PLATES = ("figure2", "figure3", "figure4", "figure5c", "figure5d", "tutorial")
_ILLUSTRATED = 30  # the problems that got figures


def report_files(folder: Path, manifest: Manifest, records: Mapping[str, Record]) -> list[str]:
    """Those that this very study gave rise to; and none unless its Markdown file shows that it was ever reported."""
    stem = STEMS[manifest.kind]
    markdown = folder / f"{stem}.md"
    if not (markdown.is_file() and f"Made on {manifest.date} with: pdebench".encode() in markdown.read_bytes()):
        return []
    names = [f"{stem}.{form}" for form in ("md", "tex", "csv")]
    if manifest.kind == "tables":
        names += [f"tables-{sheet}.csv" for sheet in ("lagaris", "tutorial", "claims")]
        names += [f"figures/{plate}.{form}" for plate in _PLATES for form in ("png", "pdf")]
    else:
        for case in manifest.cases[:_ILLUSTRATED]:
            rows = [records[key] for key in case.runs if key in records]
            names += [figure_file(manifest, case, figure) for figure in _figures(manifest.kind, case, rows)]
    if manifest.kind == "compare":
        names += ["report.html", "report.json", "report-summary.csv"]
    if any(record.at for record in records.values()):
        names.append("results-values.csv")
    return [name for name in names if (folder / name).is_file()]


def _figures(kind: str, case: Case, rows: Sequence[Record]) -> Iterator[str]:
    if kind == "compare" and rows:
        yield "work-precision"
    if kind == "run" and any(row.loss is not None for row in rows):
        yield from ("loss", "dw")
    if any(row.size is not None for row in rows):
        yield "solution"
        if case.truth.kind in ("exact", "refinement"):
            yield "error"
