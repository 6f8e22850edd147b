"""The models that one set of options names, each loaded when it is first needed."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from mmvad.models.classifier import ImageClassifier
from mmvad.models.detector import Detector
from mmvad.models.device import pick_device
from mmvad.models.entailment import Entailment
from mmvad.models.hub import loaded_once
from mmvad.models.ocr import TextReader
from mmvad.models.sentences import SentenceEncoder
from mmvad.models.sound import SoundEncoder, load_sound_encoder
from mmvad.models.video import VideoEncoder
from mmvad.models.vision import VisionEncoder
from mmvad.models.vqa import VqaModel
from mmvad.options import Options

if TYPE_CHECKING:
    from mmvad.models.generators import Captioner, Language
    from mmvad.models.speech import SpeechRecogniser


class Models:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.ocr = TextReader()
        self.classifier = lru_cache(maxsize=8)(lambda name: ImageClassifier(name, self.device))
        self.generating = threading.Lock()
        """Held while the captioner or the LLM runs: their tokenizers and memory serve one caller at a time."""

    @property
    def device(self) -> str:
        return pick_device(self.options.device)

    def identity(self, role: str) -> str:
        """Of "vision" or "sound". Embeddings can be mixed and compared only where both are the same."""
        return self.vision.checkpoint.fingerprint if role == "vision" else self.sound.identity

    def loaders(self) -> dict[str, Callable[[], object]]:
        """By role, a call that fetches, converts and loads each model that the options ask for."""
        loaders: dict[str, Callable[[], object]] = {
            "vision": lambda: self.vision,
            "detector": lambda: self.detector,
            "sound": lambda: self.sound,
            "sentences": lambda: self.sentences.embed(["hello"]),
            "meaning": lambda: self.entailment.judge("hello", "hello"),
        }
        if self.options.speech:
            loaders["speech"] = lambda: self.speech.model
        if self.options.explain:
            loaders["vqa"] = lambda: self.vqa
            if self.options.captioner_name:
                loaders["captioner"] = lambda: self.captioner
            if self.options.llm_name:
                loaders["llm"] = lambda: self.language
        return loaders

    @loaded_once
    def vision(self) -> VisionEncoder:
        return VisionEncoder(self.options.vision_model, self.device, int8=self.options.int8)

    @loaded_once
    def large_vision(self) -> VisionEncoder:
        return VisionEncoder(self.options.verify_model, self.device, int8=self.options.int8)

    @loaded_once
    def video(self) -> VideoEncoder:
        return VideoEncoder(self.options.video_model, self.device, int8=self.options.int8)

    @loaded_once
    def detector(self) -> Detector:
        return Detector(self.options.detector, self.device)

    @loaded_once
    def vqa(self) -> VqaModel:
        return VqaModel(self.options.vqa_model, self.device, int8=self.options.int8)

    @loaded_once
    def sound(self) -> SoundEncoder:
        return load_sound_encoder(self.options.sound_model, self.device)

    @loaded_once
    def speech(self) -> SpeechRecogniser:
        from mmvad.models.speech import SpeechRecogniser

        return SpeechRecogniser(self.options.speech_model)

    @loaded_once
    def sentences(self) -> SentenceEncoder:
        return SentenceEncoder(self.options.sentence_model)

    @loaded_once
    def entailment(self) -> Entailment:
        return Entailment(self.options.meaning_model)

    @loaded_once
    def captioner(self) -> Captioner:
        assert self.options.captioner_name
        if url := self.options.captioner_url:
            from mmvad.models.server import ServedModel

            return ServedModel(url, self.options.captioner_name, self.options.server_timeout_s)
        from mmvad.models.captioner import LocalCaptioner

        return LocalCaptioner(self.options.captioner_name, self.device)

    @loaded_once
    def language(self) -> Language:
        assert self.options.llm_name
        if url := self.options.llm_url:
            from mmvad.models.server import ServedModel

            return ServedModel(url, self.options.llm_name, self.options.server_timeout_s)
        from mmvad.models.language import LocalLanguage

        return LocalLanguage(self.options.llm_name, self.device)
