"""From features to a calibrated timeline and its events."""
