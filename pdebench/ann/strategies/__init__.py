"""Sequences of networks, which become rungs."""
