"""The numbers in cells, as people and spreadsheets write them."""

import re
from collections.abc import Sequence

import numpy as np

from pdebench.errors import ProblemError
from pdebench.reading.spelling import excerpt, plain_name
from pdebench.symbolic.program import Array

_NUMBER = r"[+-]?+(?:[0-9]++[.,]?+[0-9]*+|[.,][0-9]++)(?:[eE][+-]?+[0-9]++)?+"
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<mark>[ ',.])[0-9]{3}((?P=mark)[0-9]{3})*((?!(?P=mark))[.,][0-9]+)?")
_COMPLEX = re.compile(r"\(?(?P<re>.+?)??(?P<im>(?:^[+-]?|(?<![eE])[+-])[0-9.,]+(?:[eE][+-]?[0-9]+)?)\*?[ijI]\)?")
_LONGEST = 200  # characters of a cell that can be a number
# These search all cells at once, one to a line, so that a million plain numbers cost no call of Python each.
_UNTIDY = re.compile(rf"^(?!{_NUMBER}$).*", re.MULTILINE)
_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[,.][0-9]{3}$"
_IN_DOUBT = re.compile(f"^{_THOUSANDS}", re.MULTILINE)
_DECIMAL_COMMA = re.compile(f"^(?!{_THOUSANDS}).*,.*", re.MULTILINE)
_EMPTY = "nan"


def plain(cell: str) -> str | None:
    """The number without an accountant's minus, and without thousands separators that can be nothing else."""
    text = plain_name(cell).strip().replace("−", "-").replace("’", "'")
    if text.lower() in ("", _EMPTY):
        return _EMPTY
    if len(text) > _LONGEST:
        return None
    text = re.sub(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", text)
    text = re.sub(r"(?<=[0-9.])[dD](?=[+-][0-9]+$)", "e", text)  # Fortran's double precision
    if not re.fullmatch(_NUMBER, text) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped["mark"], "")
    return text if re.fullmatch(_NUMBER, text) else None


def is_number(cell: str) -> bool:
    return plain(cell) not in (None, _EMPTY)


def complex_part(cell: str, part: str) -> str:
    """The `re` or `im` of a cell such as 1.5-2i or (1.5-2j)."""
    if plain(cell) == _EMPTY or len(cell) > _LONGEST:
        return cell
    match = _COMPLEX.fullmatch(plain_name(cell).strip().replace(" ", "").replace("−", "-"))
    return (match[part] or "0") if match else cell if part == "re" else "0"


def numbers(text: str, lines: Sequence[int], width: int) -> Array:
    """A row of `width` numbers for each of the file's `lines`, from a text with one cell to a line. Empty is NaN."""

    def line_of(match: re.Match[str]) -> int:
        return lines[match.string.count("\n", 0, match.start()) // width]

    def tidy(match: re.Match[str]) -> str:
        if number := plain(match[0]) if match[0] else _EMPTY:
            return number
        remedy = "Write it like -1234.5, or remove the row."
        raise ProblemError(f"'{excerpt(match[0].strip())}' is not a number.", remedy, line=line_of(match))

    text = _UNTIDY.sub(tidy, re.sub(r"(?m)(?<! ) ++$", "", text) if " " in text else text)
    # 1,250 and 1.250 are decimals only if the other cells use the same mark.
    if "," in text and ("." in text or not _DECIMAL_COMMA.search(text)):
        doubt = _IN_DOUBT.search(text) or _DECIMAL_COMMA.search(text)
        assert doubt
        cause = f"The mark in '{doubt[0]}' may stand for decimals or thousands."
        raise ProblemError(cause, "Use decimal points throughout, and no thousands separators.", line=line_of(doubt))
    return np.fromstring(text.replace(",", "."), sep="\n").reshape(-1, width)
