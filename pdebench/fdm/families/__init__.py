"""Families by finite differences."""
