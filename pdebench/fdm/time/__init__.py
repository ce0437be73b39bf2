"""Evolutions: marched, or collocated in time."""
