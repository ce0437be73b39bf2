"""The kinds of method that a verdict tells apart. Each plug-in is a kind of its own."""

from pdebench.bench.records import Record
from pdebench.solving.plugins import class_name

STENCILS, SPECTRAL, NETWORKS = KINDS = "stencils", "spectral", "networks"

AFRESH = "afresh"
"""Of a family: no set-up, and a solve by `fdm` for each query."""

SPECTRAL_LABEL, HIGH_ORDER_LABEL = "FDM, spectral", "FDM, high order"
"""Of `fdm` with no options, which is not spectral at fronts, on a shape in 3D, or for an initial value problem."""


def kind_of(record: Record) -> str:
    """By what really ran: only stencils have a mesh width."""
    if record.method != "fdm":
        return NETWORKS if record.method == "ann" else record.method
    is_stencil = "order" in record.options or record.spacing or any(step.spacing for step in record.rungs)
    return STENCILS if is_stencil else SPECTRAL


def name_what_ran(record: Record, own_label: str) -> None:
    """A plug-in takes its own label, unless the user gave it one; and `fdm` is called spectral only if it was."""
    if own_label and record.kind == class_name(record.method):
        record.kind, record.label = own_label, own_label + record.label.removeprefix(record.kind)
    if record.method == "fdm" and record.kind == SPECTRAL and record.scheme and SPECTRAL not in record.scheme:
        record.kind, record.label = kind_of(record), record.label.replace(SPECTRAL_LABEL, HIGH_ORDER_LABEL)
