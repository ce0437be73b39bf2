"""Numbers as people type them, in formulas and in options alike."""

import re

from pdebench.errors import ProblemError


def decimal_point(text: str) -> str:
    """Read 0,5 as 0.5. Thousands look the same as three decimals, and are refused."""
    if match := re.search(r"(?<![\w.])[1-9][0-9]{0,2},[0-9]{3}(?![0-9])", text):
        raise ProblemError(
            f"The number '{match[0]}' is ambiguous.",
            f"Write {match[0].replace(',', '.')} or {match[0].replace(',', '')}.",
        )
    return re.sub(r"(?<![\w.])([0-9]+),(?=[0-9])", r"\1.", text)
