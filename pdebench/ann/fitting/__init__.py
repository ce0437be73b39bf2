"""Ways to lower the residual of one network."""
