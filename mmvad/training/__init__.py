"""Labelled data: reading it, training on it, and measuring against it."""
