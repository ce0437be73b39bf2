"""The protocol of a method, and the ladder and audit that judge its rungs."""
