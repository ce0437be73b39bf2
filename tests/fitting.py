"""Readings for inverse problems, from truths outside the solver."""

import numpy as np

from pdebench.reading.loader import loads
from tests.helpers import text


def csv(**columns):
    rows = (",".join("" if np.isnan(x) else repr(float(x)) for x in row) for row in zip(*columns.values(), strict=True))
    return "\n".join([",".join(columns), *rows]) + "\n"


def with_readings(readings, domain, equation, conditions, data="readings.csv", **keys):
    """`readings` is the file's text. With `conditions` empty, the key is left out."""
    content = text(domain, equation, conditions, data=data, **keys).replace("conditions:\n" * (not conditions), "")
    return loads(content, files={"readings.csv": readings.encode()})[0]
