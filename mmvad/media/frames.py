"""Frames of any span, at a wanted rate and size: by seeking in a file, or from a buffer."""

import math
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from mmvad.errors import MediaError
from mmvad.media.container import check_file
from mmvad.media.picture import PICTURE_PIXELS, Renderer, from_jpeg, shrink
from mmvad.media.process import in_child
from mmvad.media.seeking import SAME_TIME_S, SeekPoint, shown_from

FULL_SIZE = math.inf


class Frame(NamedTuple):
    time_s: float
    image: np.ndarray


class Frames(Protocol):
    def read(self, start_s: float, end_s: float, fps: float, pixels: float = PICTURE_PIXELS) -> Iterator[Frame]:
        """What is on screen at `start_s` and every 1/`fps` after it, upright, and shrunk to about `pixels`.

        A frame repeats where the video is slower than `fps`. There are none past the end of the picture.
        """


def frame_at(frames: Frames, time_s: float) -> np.ndarray:
    if not (found := list(frames.read(time_s, time_s + 1, fps=1))):
        raise MediaError("A frame could not be read again; analyse the file once more.")
    return found[0].image


@dataclass(frozen=True)
class FileFrames:
    path: str
    stamp: tuple[int, int]
    seek_points: tuple[SeekPoint, ...] | None = None

    @classmethod
    def of(cls, path: str) -> Self:
        return cls(os.path.abspath(path), _stamp(path))  # noqa: PTH100

    def read(self, start_s: float, end_s: float, fps: float, pixels: float = PICTURE_PIXELS) -> Iterator[Frame]:
        # Another video's frames must never be taken for this one's.
        if _stamp(self.path) != self.stamp:
            raise MediaError("The file changed while it was being analysed; analyse it again.")
        return in_child(partial(self._decode, start_s, end_s, fps, pixels))

    def _decode(self, start_s: float, end_s: float, fps: float, pixels: float) -> Iterator[Frame]:
        if end_s <= max(start_s, 0):
            return
        shown = shown_from(self.path, max(start_s, 0), self.seek_points)
        if not (current := next(shown, None)):
            return
        render, following, frame = Renderer(current.pixel_aspect, pixels), next(shown, None), None
        for tick in _ticks(start_s, end_s, fps):
            while following and following.start_s <= tick + SAME_TIME_S:
                current, following, frame = following, next(shown, None), None
            if not following and tick >= current.end_s:
                return
            yield (frame := frame or Frame(current.start_s, render(current.frame)))


@dataclass(frozen=True)
class BufferedFrames:
    """JPEGs that were kept: a stream's last seconds, or a library's thumbnails."""

    times_s: Sequence[float]
    end_s: float
    jpeg_of: Callable[[int], bytes]

    def read(self, start_s: float, end_s: float, fps: float, pixels: float = PICTURE_PIXELS) -> Iterator[Frame]:
        for tick in _ticks(start_s, min(end_s, self.end_s), fps) if self.times_s else ():
            index = max(bisect_right(self.times_s, tick + SAME_TIME_S) - 1, 0)
            image = from_jpeg(self.jpeg_of(index))
            scale = min(math.sqrt(pixels / math.prod(image.shape[:2])), 1)
            yield Frame(self.times_s[index], shrink(image, round(max(image.shape) * scale)))


def _ticks(start_s: float, end_s: float, fps: float) -> Iterator[float]:
    start_s = max(start_s, 0)
    return (start_s + step / fps for step in takewhile(lambda step: step < (end_s - start_s) * fps - 1e-6, count()))


def _stamp(path: str) -> tuple[int, int]:
    check_file(path)
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns
