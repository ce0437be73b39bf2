"""A fixed layer in space, whose output weights are integrated in time."""
