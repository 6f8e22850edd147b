"""The two signals that the decoder measures itself: each second's movement, and its brightness signature."""

from collections.abc import Sequence

import numpy as np

from mmvad.media.motion import MEASURES
from mmvad.media.tracks import Picture
from mmvad.signals.extractor import Extractor
from mmvad.signals.observations import Observations

MOTION = "motion"
SIGNATURE = "signature"


class MotionExtractor(Extractor):
    """A column for each of MEASURES."""

    name = MOTION
    model = "dis-flow"

    def add(self, items: Sequence[Picture]) -> None:
        for picture in items:
            self.record(picture.second, **dict(zip(MEASURES, picture.motion, strict=True)))


class SignatureExtractor(Extractor):
    """By which a library knows a copy of a video."""

    name = SIGNATURE
    model = "grid-4x4"

    def add(self, items: Sequence[Picture]) -> None:
        for picture in items:
            self.record(picture.second, brightness=picture.signature)


def motion_of(observations: Observations, measure: str) -> np.ndarray:
    """For each second; zero where there is no picture."""
    return observations[MOTION].by_second(measure, observations.seconds, np.float32(0))
