"""Stretches of consecutive seconds."""

import numpy as np


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each stretch of true values."""
    edges = np.flatnonzero(np.diff(np.r_[0, mask.astype(np.int8), 0])).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
