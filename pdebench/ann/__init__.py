"""Trial-function networks: `Problem` to rungs. The only importer of torch."""
