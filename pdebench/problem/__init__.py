"""The mathematical model and its analysis."""
