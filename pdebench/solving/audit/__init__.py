"""Checks of a candidate against the problem as written, which share no discretisation with any solver."""
