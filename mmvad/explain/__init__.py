"""Say what happened, and only what the evidence supports."""
