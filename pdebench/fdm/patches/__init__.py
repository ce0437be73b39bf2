"""Curved spectral patches: a `Discretisation` of regions in the plane. Points of the plane are complex numbers."""
