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
    "pdf.fonttype": 42,  # TrueType, which publishers accept
}

# Inches, for labels in the style's font: round the grid of panels, between two of them, and added to the whole.
_LEFT, _BOTTOM, _TOP = 0.75, 0.5, 0.65
_ACROSS, _DOWN = 0.62, 0.85
_SLACK = 0.15, 0.3


@contextmanager
def styled() -> Iterator[None]:
    """Nothing of a user's matplotlibrc holds inside: with `text.usetex`, say, names would be run as TeX."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        yield


def plain(text: str, most: int = 48) -> str:
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def panels(rows: int, columns: int, size: tuple[float, float] = (2.7, 2.4), margin: float = 0.9) -> tuple[Figure, Any]:
    """A grid of axes at fixed distances, which is twice as fast to draw as a fitted layout.

    `size` is one panel with its labels, and `margin` the room on the right for a colour bar or legend, in inches.
    """
    width, height = size[0] * columns + margin + _SLACK[0], size[1] * rows + _SLACK[1]
    figure = Figure((width, height))
    spacing = {"left": _LEFT / width, "right": 1 - margin / width, "bottom": _BOTTOM / height, "top": 1 - _TOP / height}
    spacing |= {"wspace": _ACROSS / (size[0] - _ACROSS), "hspace": _DOWN / (size[1] - _DOWN)}
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)


def encode(figure: Figure, form: str = "png", dpi: int = 110) -> bytes:
    stream = io.BytesIO()
    metadata: dict[str, Any] = {"png": {"Software": None}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    figure.savefig(stream, format=form, dpi=dpi, metadata=metadata[form])
    return stream.getvalue()
