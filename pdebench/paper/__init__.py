"""`pdebench tables`: the experiments of the source papers, and what reproduces."""
