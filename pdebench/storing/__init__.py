"""Saving a solution, and loading it without running any code. The format is in docs/saved.md."""
