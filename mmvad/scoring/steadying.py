"""Take out of image embeddings what compression, greyscale, dim light and watermarks put in."""

from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import safe_open

from mmvad.encoders.graphs import similarities
from mmvad.encoders.hub import Checkpoint

SHIFTS = Path(str(files("mmvad.weights") / "shifts.safetensors"))


class Steadier:
    """Each change shifts embeddings in a direction of its own. Along those, every picture is made the average one."""

    def __init__(self, encoder: Checkpoint) -> None:
        with safe_open(SHIFTS, "numpy") as file:
            self._applies = file.metadata()["encoder"] == encoder.fingerprint
            self._directions, self._levels = file.get_tensor("directions"), file.get_tensor("levels")

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        """Changes neither another encoder's embeddings nor zero rows, which stand for no picture."""
        if not self._applies:
            return embeddings
        excess = (similarities(embeddings, self._directions) - self._levels) * embeddings.any(axis=1, keepdims=True)
        return embeddings - similarities(excess, self._directions.T)
