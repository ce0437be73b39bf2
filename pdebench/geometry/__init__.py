"""Coordinates, and the regions on which constraints hold."""
