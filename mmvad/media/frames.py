"""The frames that were examined, kept on disk so that explaining needs no second pass and memory stays flat."""

import os
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from mmvad.errors import MediaError
from mmvad.media.picture import from_jpeg, to_jpeg


class Frames(Protocol):
    def __getitem__(self, number: int, /) -> np.ndarray: ...


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MediaError(f"Cannot write a temporary file ({error.strerror}); free some space, or set TMPDIR.") from None


class FrameStore:
    """Images in the order they were added, in a nameless file that goes when the store does."""

    def __init__(self) -> None:
        with _writing():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets = [0]
        self._seeking = threading.Lock()
        # Closing the buffered file would try a failed write again.
        weakref.finalize(self, self._file.raw.close)

    def add(self, image: np.ndarray) -> int:
        """Returns the image's number."""
        with _writing(), self._seeking:
            self._file.seek(0, os.SEEK_END)
            self._offsets.append(self._offsets[-1] + self._file.write(to_jpeg(image)))
            self._file.flush()
        return len(self._offsets) - 2

    def __getitem__(self, index: int) -> np.ndarray:
        with self._seeking:
            self._file.seek(self._offsets[index])
            return from_jpeg(self._file.read(self._offsets[index + 1] - self._offsets[index]))

    def snapshot(self) -> Frames:
        return self


class RecentFrames:
    """The last few images of a stream, numbered as a `FrameStore` numbers them."""

    def __init__(self, count: int) -> None:
        self._images: deque[tuple[int, np.ndarray]] = deque(maxlen=count)

    def add(self, image: np.ndarray) -> int:
        self._images.append((self._images[-1][0] + 1 if self._images else 0, image))
        return self._images[-1][0]

    def snapshot(self) -> Frames:
        return dict(self._images)
