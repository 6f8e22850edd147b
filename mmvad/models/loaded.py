"""The models that one set of options names, each loaded when it is first needed."""

import threading
from typing import TYPE_CHECKING

from mmvad.models.device import pick_device
from mmvad.models.hub import loaded_once
from mmvad.models.sentences import SentenceEncoder
from mmvad.models.sound import SoundEncoder, load_sound_encoder
from mmvad.models.vision import VisionEncoder
from mmvad.options import Options

if TYPE_CHECKING:
    from mmvad.models.generators import Captioner, Language
    from mmvad.models.speech import SpeechRecogniser


class Models:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.generating = threading.Lock()
        """Held while the captioner or the LLM runs: their tokenizers and memory serve one caller at a time."""

    @property
    def device(self) -> str:
        return pick_device(self._options.device)

    def identity(self, role: str) -> str:
        """Of "vision" or "sound". Features can be mixed and compared only where both are the same."""
        return self.vision.checkpoint.fingerprint if role == "vision" else self.sound.identity

    def load_all(self) -> None:
        _ = self.vision, self.sound, self.sentences.embed(["hello"])
        if self._options.speech:
            _ = self.speech.model
        if self._options.explain:
            _ = self.captioner, self.language

    @loaded_once
    def vision(self) -> VisionEncoder:
        return VisionEncoder(self._options.vision_model, self.device, int8=self._options.int8)

    @loaded_once
    def sound(self) -> SoundEncoder:
        return load_sound_encoder(self._options.sound_model, self.device)

    @loaded_once
    def speech(self) -> "SpeechRecogniser":
        from mmvad.models.speech import SpeechRecogniser

        return SpeechRecogniser(self._options.speech_model)

    @loaded_once
    def sentences(self) -> SentenceEncoder:
        return SentenceEncoder(self._options.sentence_model)

    @loaded_once
    def captioner(self) -> "Captioner":
        if url := self._options.captioner_url:
            from mmvad.models.server import ServedModel

            return ServedModel(url, self._options.captioner, self._options.server_timeout_s)
        from mmvad.models.captioner import LocalCaptioner

        return LocalCaptioner(self._options.captioner, self.device)

    @loaded_once
    def language(self) -> "Language":
        if url := self._options.llm_url:
            from mmvad.models.server import ServedModel

            return ServedModel(url, self._options.llm, self._options.server_timeout_s)
        from mmvad.models.language import LocalLanguage

        return LocalLanguage(self._options.llm, self.device)
