"""Loading libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """A library makes many objects and no garbage, so collecting meanwhile only adds a tenth to its import."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
