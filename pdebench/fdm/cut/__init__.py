"""Stencils on a Cartesian grid that a shape cuts."""
