"""Each kind of grid function as plain data. They are evaluated by the solvers' own interpolation."""
