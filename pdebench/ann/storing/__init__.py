"""Each kind of network as plain data, on numpy arrays and on tensors."""
