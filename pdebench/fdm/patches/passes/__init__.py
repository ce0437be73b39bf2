"""Marches that keep their patches from start to end, so that a few factorisations serve the whole duration."""
