"""The frames that were examined, kept on disk so that explaining needs no second pass and memory stays flat."""

import os
import tempfile
import weakref

import numpy as np

from mmvad.media.picture import from_jpeg, to_jpeg


class FrameStore:
    """Images in the order they were added, in a nameless file that goes when the store does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets = [0]
        weakref.finalize(self, self._file.close)

    def add(self, image: np.ndarray) -> int:
        """Returns the image's number."""
        self._file.seek(0, os.SEEK_END)
        self._offsets.append(self._offsets[-1] + self._file.write(to_jpeg(image)))
        return len(self._offsets) - 2

    def __getitem__(self, index: int) -> np.ndarray:
        self._file.seek(self._offsets[index])
        return from_jpeg(self._file.read(self._offsets[index + 1] - self._offsets[index]))
