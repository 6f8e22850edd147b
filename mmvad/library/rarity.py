"""Rank moments by how unlike the others they are, with no labels."""

import numpy as np
from scipy.special import expit

from mmvad.models.graphs import similarities

_REFERENCES = 4000
_NEIGHBOURS = 3


def rarity(vectors: np.ndarray, videos: np.ndarray) -> np.ndarray:
    """From 0 to 1, above 0.5 for the rarer half. A second round forgets the rarest, so that they hide no others."""
    references = np.arange(0, len(vectors), len(vectors) // _REFERENCES + 1)
    distances = _distances(vectors, videos, references)
    distances = _distances(vectors, videos, references[distances[references] <= np.quantile(distances, 0.9)])
    spread = np.subtract(*np.quantile(distances, [0.75, 0.25])) + 1e-3
    return expit((distances - np.median(distances)) / spread)


def _distances(vectors: np.ndarray, videos: np.ndarray, references: np.ndarray) -> np.ndarray:
    likeness = similarities(vectors, vectors[references])
    # A video's own frames say nothing of how common it is, unless it is the only one.
    if len(set(videos[references].tolist())) > 1:
        likeness[videos[:, None] == videos[references]] = 0
    count = min(_NEIGHBOURS, len(references))
    return 1 - np.partition(likeness, -count, axis=1)[:, -count:].mean(axis=1)
