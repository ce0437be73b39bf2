"""Families: their members, interpolation between those, and the audit over the whole range."""
