"""The conservative scheme for shocks and free fronts."""
