"""One colour for each method, in every figure: blue for stencils, green for spectral, warm for networks."""

from collections import Counter
from collections.abc import Iterable
from typing import Any
from zlib import crc32

from pdebench.bench.records import Record

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
"""Okabe and Ito's, for figures that show no method."""

METHODS = {
    "gauss-seidel": "#08306B",
    "sor": "#17BECF",
    "2": "#0072B2",
    "4": "#74B9F0",
    "6": "#6A5ACD",
    "other stencils": "#5B7C99",
    "spectral": "#009E73",
    "elm": "#E69F00",
    "lm": "#D55E00",
    "paper": "#8C510A",
    "adam+lbfgs": "#CC79A7",
    "adam": "#E7298A",
    "bfgs": "#A50F15",
    "lbfgs": "#F4A582",
}
"""By relaxation, order or optimiser."""

_AFRESH = "#999999"  # a family that is solved anew for each query
_PLUGINS = ["#000000", "#4D4D4D", "#808000", "#762A83"]
MARKERS = "osD^vPX"
_DASHES = ["-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1))]  # their number is prime to that of the markers


def colour_of(record: Record) -> str:
    options = record.options
    if record.kind == "afresh":
        return _AFRESH
    if record.method == "fdm":
        chosen = "other stencils" if record.spacing else "spectral"  # by the method, as at shocks
        default = "2" if "points" in options or "solver" in options else chosen
        return METHODS.get(options.get("solver", "")) or METHODS[options.get("order", default)]
    if record.method == "ann":
        chosen = record.scheme.replace(",", " ").partition(" ")[0]  # by `auto`
        return METHODS.get(options.get("optimizer", "")) or METHODS.get(chosen, METHODS["elm"])
    return _PLUGINS[crc32(record.method.encode()) % len(_PLUGINS)]


def line_styles(records: Iterable[Record]) -> list[dict[str, Any]]:
    """Keywords of `plot`. Records of one colour are told apart by their dashes and markers."""
    seen, styles = Counter[str](), []
    for colour in map(colour_of, records):
        n = seen[colour]
        styles.append({"color": colour, "linestyle": _DASHES[n % len(_DASHES)], "marker": MARKERS[n % len(MARKERS)]})
        seen[colour] += 1
    return styles
