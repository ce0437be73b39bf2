"""The discrete equations and their Jacobian."""
