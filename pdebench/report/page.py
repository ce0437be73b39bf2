"""report.html: one file that needs nothing else."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image

from pdebench.bench.records import Case
from pdebench.report.table import Table


@dataclass(frozen=True)
class Section:
    case: Case
    tables: Sequence[Table]
    figures: Mapping[str, bytes]  # PNG by name
    verdict: str = ""


def _data(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _typeset(latex: str) -> str | None:
    """None for what is too long for a line, or uses letters that matplotlib cannot set."""
    if not 0 < len(latex) < 600:
        return None
    stream = io.BytesIO()
    try:
        math_to_image(f"${latex}$", stream, FontProperties(size=12, math_fontfamily="cm"), format="svg")
    except (ValueError, RecursionError):
        return None
    return _data(stream.getvalue(), "svg+xml")


def page(title: str, summary: Table | None, sections: Sequence[Section], provenance: str) -> str:
    environment = Environment(loader=PackageLoader("pdebench.report", ""), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"data": _data, "typeset": _typeset}
    template = environment.get_template("page.html")
    return template.render(title=title, summary=summary, sections=sections, provenance=provenance)
