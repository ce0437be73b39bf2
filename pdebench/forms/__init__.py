"""Functions as plain data: what a saved solution and a network's module are made of. See docs/saved.md."""
