"""The sound signal: an embedding for each audible second of each track."""

from collections.abc import Sequence

import numpy as np

from mmvad.media.tracks import Sound
from mmvad.models.loaded import Models
from mmvad.models.sound import by_second, is_audible
from mmvad.signals.extractor import Extractor

SOUND = "sound"


class SoundExtractor(Extractor):
    name = SOUND
    reads = Sound

    def __init__(self, models: Models) -> None:
        super().__init__()
        self._models = models

    @property
    def model(self) -> str:
        return self._models.identity("sound")

    def add(self, items: Sequence[Sound]) -> None:
        for sound in items:
            seconds = by_second(sound.samples)
            if audible := np.flatnonzero(is_audible(seconds)).tolist():
                embeddings = self._models.sound.embed(seconds).astype(np.float16)
                for offset in audible:
                    self.record(sound.second + offset, embedding=embeddings[offset])
