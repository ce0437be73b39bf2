"""report.html: one file that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from pdebench.bench.manifest import Case
from pdebench.reading.document import read
from pdebench.report.canvas import POINTS_PER_INCH, encode
from pdebench.report.table import Table

_LONGEST_LINE = 600  # characters of LaTeX
_PADDING = 2  # points round a formula, since its box leaves out the overhang of italics


@dataclass(frozen=True)
class Section:
    case: Case
    tables: Sequence[Table]
    figures: Mapping[str, bytes]  # SVG by name
    verdicts: Sequence[str] = ()


def _data(content: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(content).decode()}"


def _typeset(latex: str) -> str | None:
    """None for what is too long for a line, or uses letters that matplotlib cannot set."""
    if not 0 < len(latex) < _LONGEST_LINE:
        return None
    text, font = f"${latex}$", FontProperties(size=13, math_fontfamily="cm")
    try:
        width, height, depth, _, _ = MathTextParser("path").parse(text, POINTS_PER_INCH, font)
    except (ValueError, RecursionError):
        return None
    width, height = width + 2 * _PADDING, height + 2 * _PADDING
    figure = Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH))
    figure.text(_PADDING / width, (depth + _PADDING) / height, text, fontproperties=font)
    return _data(encode(figure, "svg"))


def _geometry(case: Case) -> list[str]:
    """The file's own words for the shapes that the conditions name, and for the region."""
    entries = read(case.text)[0].mapping("")
    written = {key.lower(): entry.plain() for key, entry in entries.items()}
    shapes, region = written.get("shapes"), written.get("region")
    named = [f"{name}: {test}" for name, test in shapes.items()] if isinstance(shapes, dict) else []
    return named + [f"region: {region}"] * bool(region)


def page(title: str, summaries: Sequence[Table], overview: bytes, sections: Sequence[Section], provenance: str) -> str:
    """`overview` is an SVG figure of all sections, or empty."""
    environment = Environment(loader=PackageLoader("pdebench.report", ""), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"data": _data, "typeset": _typeset, "geometry": _geometry}
    template = environment.get_template("page.html")
    return template.render(
        title=title, summaries=summaries, overview=overview, sections=sections, provenance=provenance
    )
