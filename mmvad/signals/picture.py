"""The picture signal: embeddings of sampled frames, whole and cropped to the movement or to a panel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mmvad.media.picture import Box, brightened, crop, shrink, to_jpeg
from mmvad.media.tracks import Picture
from mmvad.models.loaded import Models
from mmvad.signals.extractor import Extractor
from mmvad.signals.observations import Observations, read_only
from mmvad.signals.sampling import Sample, Sampler

PICTURE = "picture"
THOROUGH = " thorough"
NO_REGION = np.full(4, np.nan, np.float32)

_THUMBNAIL_SIDE = 400
_THUMBNAIL_QUALITY = 65


def thumbnail_of(image: np.ndarray) -> bytes:
    return to_jpeg(shrink(image, _THUMBNAIL_SIDE), _THUMBNAIL_QUALITY)


class PictureExtractor(Extractor):
    """A row lasts until the next one begins. With `thumbnails`, each has its frame as a small JPEG."""

    name = PICTURE

    def __init__(
        self,
        models: Models,
        margin: Callable[[np.ndarray], float],
        is_urgent: Callable[[int], bool],
        is_live: bool,
        thumbnails: bool,
    ) -> None:
        super().__init__()
        self._models = models
        self._sampler = Sampler(self._embed, margin, models.options.thorough)
        self._is_urgent = is_urgent
        self._is_live = is_live
        self._thumbnails = thumbnails
        self._batch: list[Picture] = []
        self._embedded: dict[tuple[int, Box], np.ndarray] = {}
        self._prepared: tuple[Picture | None, np.ndarray] = (None, np.zeros(0))

    @property
    def model(self) -> str:
        return self._models.identity("vision") + THOROUGH * self._models.options.thorough

    def accepts(self, model: str) -> bool:
        return model in (self.model, self.model + THOROUGH)

    def add(self, items: Sequence[Picture]) -> None:
        self._batch.append(items[-1])
        if self._is_live or len(self._batch) >= self._models.vision.batch_size:
            self.finish(items[-1].second + 1)

    def finish(self, picture_end_s: float) -> None:
        pictures, self._batch, self._embedded = self._batch, [], {}
        if len(pictures) > 1:
            # A GPU does every view at once sooner than the chosen ones in turn. The sampler still chooses.
            views = [(one, box) for one in pictures for box in (one.content, one.region) if box]
            embeddings = self._models.vision.embed_images([self._view(*view) for view in views])
            self._embedded = {(one.second, box): row for (one, box), row in zip(views, embeddings, strict=True)}
        for picture in pictures:
            for sample in self._sampler.offer(picture, self._is_urgent(picture.second)):
                self._keep(sample)
        if self.rows:
            self.rows[-1]["end_s"] = max(self.rows[-1]["end_s"], math.ceil(picture_end_s))

    def _embed(self, picture: Picture, box: Box) -> np.ndarray:
        ready = self._embedded.get((picture.second, box))
        return self._models.vision.embed_images([self._view(picture, box)])[0] if ready is None else ready

    def _view(self, picture: Picture, box: Box) -> np.ndarray:
        if self._prepared[0] is not picture:
            self._prepared = (picture, brightened(self._models.ocr.painted_out(picture.image)))
        view = crop(self._prepared[1], box)
        # A panel is another camera's picture, which may be dim beside bright ones.
        return view if box in (picture.content, picture.region) else brightened(view)

    def _keep(self, sample: Sample) -> None:
        picture = sample.picture
        if self.rows:
            self.rows[-1]["end_s"] = picture.second
        self.record(
            picture.second,
            time_s=picture.time_s,
            region=as_array(sample.region),
            is_panel=sample.is_panel,
            whole=sample.whole.astype(np.float16),
            crop=sample.crop.astype(np.float16),
        )
        if self._thumbnails:
            self.rows[-1]["thumbnail"] = thumbnail_of(picture.image)


@dataclass(frozen=True)
class FrameEmbeddings:
    """The picture signal with a row for each second. Embeddings are zero where there is no picture."""

    sample: np.ndarray
    """The row of the signal that stands for this second, or -1."""
    time_s: np.ndarray
    region: np.ndarray
    is_panel: np.ndarray
    whole: np.ndarray
    crop: np.ndarray
    """Of the region, or of the whole frame where there is none."""

    @classmethod
    def of(cls, observations: Observations) -> Self:
        signal, seconds = observations[PICTURE], observations.seconds
        return cls(
            read_only(signal.row_by_second(seconds)),
            signal.by_second("time_s", seconds, 0.0),
            signal.by_second("region", seconds, NO_REGION),
            signal.by_second("is_panel", seconds, False),
            *(signal.by_second(view, seconds, np.zeros(1, np.float16)) for view in ("whole", "crop")),
        )

    @property
    def has_picture(self) -> np.ndarray:
        return self.sample >= 0

    @cached_property
    def mean(self) -> np.ndarray:
        return read_only((self.whole.astype(np.float32) + self.crop) / 2)


def as_array(box: Box | None) -> np.ndarray:
    return NO_REGION if box is None else np.array(box, np.float32)


def as_box(region: np.ndarray) -> Box | None:
    left, top, right, bottom = region.tolist()
    return None if math.isnan(left) else (left, top, right, bottom)
