"""Files to a `Problem`, with their checks."""
