"""The signals of written words: those on screen, and those of subtitle tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from mmvad import tuning
from mmvad.media.picture import shrink
from mmvad.media.subtitles import Cue
from mmvad.media.tracks import Picture
from mmvad.models.loaded import Models
from mmvad.models.ocr import TextReader
from mmvad.report import Writing
from mmvad.signals.extractor import Extractor
from mmvad.signals.observations import Observations, Row
from mmvad.signals.picture import as_box

SCREEN_TEXT = "screen_text"
SUBTITLES = "subtitles"

_COMPARED_SIDE = 320


@dataclass(frozen=True)
class _Line:
    box: np.ndarray
    """Left, top, right and bottom, as shares of the frame."""
    text: str
    grey: np.ndarray
    """The frame that it was read from."""

    def is_still_in(self, grey: np.ndarray) -> bool:
        left, top, right, bottom = (self.box * (grey.shape[::-1] * 2)).astype(int)
        within = np.s_[top : bottom + 1, left : right + 1]
        return grey.shape == self.grey.shape and _is_same(grey[within], self.grey[within])


class ScreenTextExtractor(Extractor):
    """A row for each passage, while it stays. A line is read again only where its pixels have changed."""

    name = SCREEN_TEXT
    model = TextReader.name

    def __init__(self, models: Models) -> None:
        super().__init__()
        self._models = models
        self._searched = np.zeros((0, 0), np.uint8)
        self._lines: list[_Line] = []
        self._showing: dict[str, Row] = {}

    def add(self, items: Sequence[Picture]) -> None:
        picture = items[-1]
        grey = cv2.cvtColor(shrink(picture.image, _COMPARED_SIDE), cv2.COLOR_RGB2GRAY)
        if not _is_same(grey, self._searched):
            self._lines = [self._line(picture.image, grey, one) for one in self._models.ocr.lines(picture.image)]
            self._searched = grey
        self.finish(picture.second)
        showing: dict[str, Row] = {}
        for text, box in _passages([one for one in self._lines if one.text], grey.shape[1] / len(grey)):
            key = "".join(filter(str.isalnum, text.casefold()))
            if not (row := showing.get(key) or self._showing.get(key)):
                self.record(picture.second, text=text, region=box)
                row = self.rows[-1]
            showing[key] = row
        self._showing = showing
        self.finish(picture.second + 1)

    def finish(self, picture_end_s: float) -> None:
        for row in self._showing.values():
            row["end_s"] = max(row["end_s"], picture_end_s)

    def _line(self, image: np.ndarray, grey: np.ndarray, corners: np.ndarray) -> _Line:
        box = (np.r_[corners.min(axis=0), corners.max(axis=0)] / (image.shape[1::-1] * 2)).clip(0, 1)
        for known in self._lines:
            if np.abs(known.box - box).max() < (box[3] - box[1]) / 2 and known.is_still_in(grey):
                return known
        text, sure = self._models.ocr.read(image, corners)
        # A camera's clock would fill the report.
        has_words = sum(map(str.isalpha, text)) > sum(map(str.isdigit, text))
        return _Line(box, text if has_words and sure >= tuning.SURE_OF_READING else "", grey)


class SubtitleExtractor(Extractor):
    name = SUBTITLES
    reads = Cue
    model = "FFmpeg"

    def add(self, items: Sequence[Cue]) -> None:
        self.rows += map(asdict, items)


def written_of(observations: Observations) -> list[Writing]:
    end_s = observations.duration_s
    on_screen = (
        Writing.model_validate(
            row | {"end_s": min(row["end_s"], end_s), "region": as_box(row["region"]), "source": "screen"}
        )
        for row in observations[SCREEN_TEXT].rows()
    )
    # Two tracks often carry the same words.
    cues = {(row["start_s"], row["text"]): Writing(**row, source="subtitles") for row in observations[SUBTITLES].rows()}
    return sorted([*on_screen, *cues.values()], key=lambda one: one.start_s)


def _is_same(grey: np.ndarray, other: np.ndarray) -> bool:
    """By the spot that differs most, since one changed letter changes the meaning."""
    return grey.shape == other.shape and cv2.blur(cv2.absdiff(grey, other), (2, 2)).max() < tuning.INK_CONTRAST


def _passages(lines: list[_Line], aspect: float) -> Iterator[tuple[str, np.ndarray]]:
    """Lines that are less than a line apart belong together."""
    if not lines:
        return
    boxes = np.array([one.box for one in lines], np.float32)
    gaps = (np.maximum(boxes[:, None, :2], boxes[:, :2]) - np.minimum(boxes[:, None, 2:], boxes[:, 2:])) * (aspect, 1)
    heights = boxes[:, 3] - boxes[:, 1]
    count, groups = connected_components(gaps.max(axis=2) < np.minimum.outer(heights, heights))
    for group in range(count):
        own = sorted(np.flatnonzero(groups == group), key=lambda at: boxes[at, 1])
        # A new row starts below the middle of the box before.
        rows = np.cumsum([0, *(boxes[own[1:], 1] > (boxes[own, 1] + heights[own] / 2)[:-1])])
        text = " ".join(lines[at].text for _, _, at in sorted(zip(rows, boxes[own, 0], own, strict=True)))
        if len(text) > 1:
            yield text, np.r_[boxes[own, :2].min(axis=0), boxes[own, 2:].max(axis=0)]
