"""One extractor for each kind of observation, and the pass that feeds them."""
