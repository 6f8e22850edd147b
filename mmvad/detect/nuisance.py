"""Take out of image embeddings what compression, greyscale, dim light and watermarks put in."""

from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import safe_open

from mmvad.models.graphs import similarities
from mmvad.models.hub import Checkpoint

NUISANCE_FILTER = Path(str(files("mmvad.weights") / "nuisance.safetensors"))


class NuisanceFilter:
    """An affine map, which `benchmarks.nuisance` fits."""

    def __init__(self, encoder: Checkpoint) -> None:
        with safe_open(NUISANCE_FILTER, "numpy") as file:
            self._applies = file.metadata()["encoder"] == encoder.fingerprint
            self._matrix, self._offset = file.get_tensor("matrix").astype(np.float32), file.get_tensor("offset")

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        """Changes neither another encoder's embeddings nor zero rows, which stand for no picture."""
        if not self._applies:
            return embeddings
        return similarities(embeddings, self._matrix) + self._offset * embeddings.any(axis=1, keepdims=True)
