"""Algorithms that both back ends need, on plain arrays."""
