"""Thin fronts that move through a plane: wide stencils on uniform grids, in compiled explicit steps."""
