"""Solvers for the discrete equations."""
