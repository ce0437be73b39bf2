"""Text to a validated, immutable `Problem`. Knows no solver."""
