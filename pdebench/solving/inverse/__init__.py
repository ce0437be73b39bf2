"""Fitting what a problem leaves to be found, in the same way for every method."""
