"""From a network to the weighted residuals of the constraints."""
