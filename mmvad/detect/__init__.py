"""Propose: from observations to calibrated scores and candidate events."""
