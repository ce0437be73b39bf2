"""Finite differences and their spectral limit: `Problem` to rungs."""
