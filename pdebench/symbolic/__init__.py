"""The formula graph: derivatives, evaluation, bounds and printing."""
