"""Networks on shapes, and the local units that also serve boxes. Smooth problems on boxes never load this."""
