"""Figures with no global state, on which users' text is never read as mathematics."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

COLOURS = ["#0072B2", "#56B4E9", "#009E73", "#D55E00", "#E69F00", "#CC79A7", "#000000", "#999999"]  # Okabe and Ito
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.prop_cycle": f"cycler('color', {COLOURS})",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "svg.hashsalt": "pdebench",
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        yield


def plain(text: str, most: int = 48) -> str:
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def panels(rows: int, columns: int, size: tuple[float, float] = (2.7, 2.4), margin: float = 0.9) -> tuple[Figure, Any]:
    """A grid of axes at fixed distances, which is twice as fast to draw as a fitted layout.

    `size` is one panel with its labels, and `margin` the room on the right for a colour bar or legend, in inches.
    """
    width, height = size[0] * columns + margin + 0.15, size[1] * rows + 0.3
    figure = Figure((width, height))
    spacing = {"left": 0.75 / width, "right": 1 - margin / width, "bottom": 0.5 / height, "top": 1 - 0.65 / height}
    spacing |= {"wspace": 0.65 / (size[0] - 0.6), "hspace": 0.85 / (size[1] - 0.85)}
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)


def encode(figure: Figure, form: str = "png", dpi: int = 110) -> bytes:
    stream = io.BytesIO()
    metadata: dict[str, Any] = {"png": {"Software": None}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    figure.savefig(stream, format=form, dpi=dpi, metadata=metadata[form])
    return stream.getvalue()
