"""Nodes, derivative matrices, interpolation and refinement."""
