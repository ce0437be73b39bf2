"""Logarithmic axes whose ticks are plain text. Typesetting them as mathematics takes a third of a figure's time."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullLocator

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_IN_FULL = 5e-3, 2e4  # an axis within these is labelled without powers of ten
_FEW_DECADES = 99  # an axis that spans less also has ticks at 2 and 5
_MOST_TICKS = 7


def power_text(x: float, in_full: bool = False) -> str:
    if in_full or not x:
        return f"{x:.6g}"
    mantissa, exponent = np.format_float_scientific(abs(x), 4, trim="-").split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}·"
    return f"{'−' * bool(x < 0)}{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def label_powers(axis: Any) -> None:
    """For a logarithmic axis that has its limits."""
    least, most = sorted(axis.get_view_interval())
    is_short = most < _FEW_DECADES * least
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if is_short else LogLocator(numticks=_MOST_TICKS))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda x, _: power_text(x, _IN_FULL[0] <= least and most <= _IN_FULL[1]))


def logarithmic(ax: Any, which: str = "y") -> None:
    """After all is drawn in `ax`. `which` is x, y or xy."""
    ax.set(**{f"{name}scale": "log" for name in which})
    for name in which:
        label_powers(getattr(ax, f"{name}axis"))
