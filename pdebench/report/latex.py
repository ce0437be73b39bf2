r"""Tables as LaTeX to `\input`. They need only the package booktabs."""

import re
import unicodedata
from collections.abc import Sequence

from pdebench.errors import printable

NEEDS = "% For \\input. It needs \\usepackage{booktabs}.\n"

_LINE = 115  # characters that fill a page of 16 cm in small type
_NARROWEST = 20  # characters: a column of text is not wrapped to less
_EM_PER_CHARACTER = 0.48

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_SIGNS = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "−": "$-$",
    "µ": r"$\mu$",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "±": r"$\pm$",
    "²": "$^2$",
    "∞": r"$\infty$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "·": r"$\cdot$",
    "°": r"$^\circ$",
    "’": "'",
    "…": r"\dots{}",
    '"': "''",
    "`": "'",
}
_POWER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)e\+?(-?)0*(\d+)(?!\w)")


def _character(c: str) -> str:
    """One that pdfLaTeX has no glyph for is written by its code."""
    if c in _GREEK:
        name = unicodedata.name(c).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if c.isupper() else name.lower()}$"
    return _SIGNS.get(c, c if c.isascii() or ("À" <= c <= "ÿ" and c not in "ÐÞðþ") else f"(U+{ord(c):04X})")


def latex_text(text: str) -> str:
    return "".join(map(_character, printable(text)))


def _number(text: str) -> str:
    """With true powers of ten and minus signs."""
    return re.sub(r"^-(?!-)", "$-$", _POWER.sub(r"$\1{\\cdot}10^{\2\3}$", latex_text(text)))


def _heading(name: str, width: int, align: str) -> str:
    """On two lines, if it is wider than its column."""
    words = name.split()
    if len(name) <= width or len(words) < 2:
        return latex_text(name)
    first, second = (latex_text(" ".join(part)) for part in (words[: len(words) // 2], words[len(words) // 2 :]))
    return rf"\shortstack[{align}]{{{first}\strut\\\strut {second}}}"


def tabular(columns: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool]) -> str:
    """Long texts are wrapped, so that the table fits a page if its numbers do."""
    widths = [max(map(len, [*name.split(), *(row[i] for row in rows)]), default=0) for i, name in enumerate(columns)]
    long = [i for i, n in enumerate(widths) if not numeric[i] and n > _NARROWEST]
    total = sum(widths[i] for i in long)
    room = _LINE - 3 * len(columns) - (sum(widths) - total)
    aligns = ["r" if is_numeric else "l" for is_numeric in numeric]
    head = " & ".join(map(_heading, columns, widths, aligns))
    wrapped = long if total > room else []
    for i in wrapped:
        aligns[i] = f"p{{{max(_NARROWEST, room * widths[i] / total) * _EM_PER_CHARACTER:.0f}em}}"

    def cell(i: int, text: str) -> str:
        return _number(text) if numeric[i] else r"\raggedright " * (i in wrapped) + latex_text(text)

    # Unlike \\, this ending survives \raggedright, and the braces keep it from taking a [ for its argument.
    body = ["{}" + " & ".join(cell(i, text) for i, text in enumerate(row)) + r" \tabularnewline" for row in rows]
    start = [rf"\begin{{tabular}}{{@{{}}{''.join(aligns)}@{{}}}}", r"\toprule", "{}" + head + r" \\", r"\midrule"]
    return "\n".join([*start, *body, r"\bottomrule", r"\end{tabular}", ""])


def commented(title: str, table: str, notes: Sequence[str]) -> str:
    """For a float of the user's own, whose caption the comments can supply."""
    return NEEDS + "".join(f"% {latex_text(text)}\n" for text in [title, *notes]) + table


def headed(title: str, parts: Sequence[str], notes: Sequence[str]) -> str:
    """A table in parts, with its title over it and its notes under it."""
    heading = rf"\par\bigskip\noindent\textbf{{{latex_text(title)}}}\par\nopagebreak\smallskip"
    tables = ["\\noindent\n" + part + r"\par\smallskip" for part in parts]
    remarks = [rf"\noindent {latex_text(note)}\par" for note in notes]
    return "\n".join([heading, r"{\footnotesize", *tables, *remarks, "}", ""])
