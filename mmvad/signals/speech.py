"""The speech signal: a timed transcript."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mmvad.media.tracks import Sound
from mmvad.models.hub import versioned
from mmvad.models.loaded import Models
from mmvad.options import Options
from mmvad.report import Utterance
from mmvad.signals.extractor import Extractor
from mmvad.signals.observations import Observations

if TYPE_CHECKING:
    from mmvad.models.speech import Transcriber

SPEECH = "speech"


class SpeechExtractor(Extractor):
    name = SPEECH
    reads = Sound

    def __init__(self, models: Models, is_live: bool) -> None:
        super().__init__()
        self._models = models
        self._is_live = is_live
        self._tracks: dict[int, Transcriber] = {}

    @property
    def model(self) -> str:
        return versioned(self._models.options.speech_model)

    def accepts(self, model: str) -> bool:
        """The default model does not overwrite the transcript of one that the user chose."""
        return model == self.model or self._models.options.speech_model == Options.speech_model

    def add(self, items: Sequence[Sound]) -> None:
        from mmvad.models.speech import Transcriber

        for sound in items:
            if sound.track not in self._tracks:
                self._tracks[sound.track] = Transcriber(self._models.speech, self._is_live)
            self.rows += map(Utterance.model_dump, self._tracks[sound.track].add(sound))

    def finish(self, picture_end_s: float) -> None:
        for track in self._tracks.values():
            self.rows += map(Utterance.model_dump, track.finish())


def transcript_of(observations: Observations) -> list[Utterance]:
    # Two tracks often carry the same words.
    distinct = {(round(row["start_s"]), row["text"]): Utterance(**row) for row in observations[SPEECH].rows()}
    return sorted(distinct.values(), key=lambda said: said.start_s)
