"""Follow live streams with the causal head."""
