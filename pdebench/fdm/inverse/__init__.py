"""Inverse problems on grids: sensitivities for a fit, and constants solved for together with the unknowns."""
