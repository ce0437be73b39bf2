"""Columns of numbers from the files that people save: references, readings, tables and points."""
