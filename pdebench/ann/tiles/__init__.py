"""A small fixed layer on each of many tiles, for solutions that one layer could hold only at great cost."""
