"""Inverse problems by networks: the weights and what is sought, fitted together."""
