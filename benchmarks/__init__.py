"""Scripts that train the shipped heads and produce the figures in docs/. Run them with `python -m`."""
