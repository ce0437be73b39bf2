"""Figures with no global state, on which users' text is never read as mathematics."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from pdebench.report.colours import COLOURS

POINTS_PER_INCH = 72
LABELS = 0.62, 0.85  # inches of a panel's `size` that are not its axes, across and up

_LEGEND_POINTS = 8
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # a given position, since searching for one lays out every tick again
    "axes.formatter.limits": (-3, 5),  # which keeps a tick to seven characters
    "axes.prop_cycle": f"cycler('color', {COLOURS})",
    "legend.fontsize": _LEGEND_POINTS,
    "legend.frameon": False,
    "legend.handlelength": 3,  # long enough to show dashes
    "svg.hashsalt": "pdebench",
}
_SAVING: dict[str, dict[str, Any]] = {  # with no date or version, so that the same figure gives the same file
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}

# Inches, for labels in the style's font.
_LEFT, _BOTTOM, _TOP = 0.85, 0.55, 0.6  # round the grid of panels
_GAPS = 0.9, 0.85  # between two of them, across and down
_KEY = 0.75  # of a legend, beside its longest label
_TITLE_TOP, _TITLE_LINE, _TITLE_CHARACTER = 0.1, 0.19, 0.09
_LEGEND_LINE = 0.175

_LABEL_WIDTH = 50  # characters in a line of a legend


class _Shown(Figure):
    """A notebook shows it even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return encode(self)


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


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """As `plain`, on a few lines."""
    parts = [part for line in text.splitlines() for part in textwrap.wrap(line, width, break_on_hyphens=False)]
    return "\n".join(plain(part, width) for part in [*parts[: lines - 1], " ".join(parts[lines - 1 :])] if part)


def panels(
    rows: int,
    columns: int,
    size: tuple[float, float] = (2.7, 2.4),
    margin: float = 0.3,
    gaps: tuple[float, float] = _GAPS,
) -> tuple[Figure, Any]:
    """A grid of axes at fixed distances, which is twice as fast to draw as a fitted layout.

    In inches, `size` is one panel with its labels, and `margin` the room on the right. `legend` makes its own room.
    """
    across, up = size[0] - LABELS[0], size[1] - LABELS[1]
    width = _LEFT + columns * (across + gaps[0]) - gaps[0] + margin
    height = _BOTTOM + rows * (up + gaps[1]) - gaps[1] + _TOP
    figure = _Shown((width, height))
    spacing = {"left": _LEFT / width, "right": 1 - margin / width, "bottom": _BOTTOM / height, "top": 1 - _TOP / height}
    spacing |= {"wspace": gaps[0] / across, "hspace": gaps[1] / up}
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)


def grow(figure: Figure, right: float = 0.0, top: float = 0.0, bottom: float = 0.0) -> None:
    """Add so many inches of paper. The axes keep their size."""
    width, height = figure.get_size_inches()
    wider, higher = width + right, height + top + bottom
    for ax in figure.axes:
        x, y, w, h = ax.get_position(original=True).bounds
        ax.set_position((x * width / wider, (y * height + bottom) / higher, w * width / wider, h * height / higher))
    figure.set_size_inches(wider, higher)


def legend(ax: Any, handles: Sequence[Any] = ()) -> None:
    """To the right of the figure's panels, where it covers nothing. By default, of all that has a label in `ax`."""
    handles, figure = handles or ax.get_legend_handles_labels()[0], ax.get_figure()
    if not handles:
        return
    labels = [wrapped(handle.get_label().replace(r"\$", "$"), _LABEL_WIDTH, 3) for handle in handles]
    lines, font = "\n".join(labels).splitlines(), FontProperties(size=_LEGEND_POINTS)
    longest = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    width, height = figure.get_size_inches()
    right, top = width * max(other.get_position().x1 for other in figure.axes), height * ax.get_position().y1
    grow(
        figure,
        right=max(0, right + _KEY + longest / POINTS_PER_INCH - width),
        bottom=max(0, (len(lines) + 1) * _LEGEND_LINE - top),
    )
    ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1))


def entitle(figure: Figure, text: str) -> None:
    """Last of all, as it adds paper for further lines."""
    title = wrapped(text, int(figure.get_figwidth() / _TITLE_CHARACTER), 3)
    grow(figure, top=_TITLE_LINE * title.count("\n"))
    figure.suptitle(title, y=1 - _TITLE_TOP / figure.get_figheight())


def encode(figure: Figure, form: str = "png", dpi: int = 130) -> bytes:
    """In a PDF, letters are outlines: publishers refuse Type 3 fonts, and TrueType takes thrice as long to embed."""
    for text in figure.findobj(Text) if form == "pdf" else ():
        text.set_path_effects([Normal()])
    stream = io.BytesIO()
    figure.savefig(stream, format=form, dpi=dpi, **_SAVING[form])
    return stream.getvalue()
