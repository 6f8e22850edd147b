"""The models that one set of options names, each loaded when it is first needed."""

from functools import cached_property
from typing import TYPE_CHECKING

from mmvad.encoders.device import pick_device
from mmvad.encoders.sentences import SentenceEncoder
from mmvad.encoders.sound import SoundEncoder, load_sound_encoder
from mmvad.encoders.vision import VisionEncoder
from mmvad.options import Options

if TYPE_CHECKING:
    from mmvad.encoders.generators import Captioner, Language
    from mmvad.encoders.speech import SpeechRecogniser


class Models:
    def __init__(self, options: Options) -> None:
        self._options = options

    @property
    def device(self) -> str:
        return pick_device(self._options.device)

    @cached_property
    def vision(self) -> VisionEncoder:
        return VisionEncoder(self._options.vision_model, self.device, int8=self._options.int8)

    @cached_property
    def sound(self) -> SoundEncoder:
        return load_sound_encoder(self._options.sound_model, self.device)

    @cached_property
    def speech(self) -> "SpeechRecogniser":
        from mmvad.encoders.speech import SpeechRecogniser

        return SpeechRecogniser(self._options.speech_model)

    @cached_property
    def sentences(self) -> SentenceEncoder:
        return SentenceEncoder(self._options.sentence_model)

    @cached_property
    def captioner(self) -> "Captioner":
        if url := self._options.captioner_url:
            from mmvad.encoders.server import ServedModel

            return ServedModel(url, self._options.captioner, self._options.server_timeout_s)
        from mmvad.encoders.captioner import LocalCaptioner

        return LocalCaptioner(self._options.captioner, self.device)

    @cached_property
    def language(self) -> "Language":
        if url := self._options.llm_url:
            from mmvad.encoders.server import ServedModel

            return ServedModel(url, self._options.llm, self._options.server_timeout_s)
        from mmvad.encoders.language import LocalLanguage

        return LocalLanguage(self._options.llm, self.device)
