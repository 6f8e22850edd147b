"""Readers of research benchmarks, and the metrics that only they use."""
