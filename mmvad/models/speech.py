"""A timed transcript. Whisper hears only what a voice detector passes, so silence and music yield no words."""

import logging
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import VadOptions, get_speech_timestamps
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from mmvad import tuning
from mmvad.media.tracks import SAMPLE_RATE, Sound
from mmvad.models.cache import built_once
from mmvad.models.graphs import thread_count
from mmvad.models.hub import fetch, loading
from mmvad.models.sound import is_audible
from mmvad.report import Utterance

log = logging.getLogger(__name__)

_WINDOW_S = 25
_LIVE_WINDOW_S = 6
_VOICE = VadOptions(threshold=0.5, min_speech_duration_ms=200, min_silence_duration_ms=600, speech_pad_ms=300)
_TOKENS_PER_S = 12
# Word times are this loose, and a shorter voice without words is a breath or a laugh.
_PAD_S, _SHORTEST_MISS = 0.2, SAMPLE_RATE
_SENTENCE_ENDS = (".", "?", "!", "\u3002", "\uff1f", "\uff01")


class SpeechRecogniser:
    def __init__(self, name: str) -> None:
        self.checkpoint = fetch(name)

    @cached_property
    def model(self) -> WhisperModel:
        with loading(self.checkpoint, "speech recogniser"):
            folder = built_once("speech", (self.checkpoint.fingerprint, ctranslate2.__version__), self._convert)
            return WhisperModel(str(folder / "model"), "cpu", compute_type="int8", cpu_threads=thread_count())

    def transcribe(self, samples: np.ndarray, start_s: float, voiced_s: float) -> list[Utterance]:
        segments, _ = self.model.transcribe(
            samples,
            # With `multilingual`, the language is detected from the encoding that the words need anyway.
            language="en",
            multilingual=self.model.model.is_multilingual,
            beam_size=1,
            temperature=0,
            condition_on_previous_text=False,
            max_new_tokens=min(440, 20 + int(voiced_s * _TOKENS_PER_S)),
            word_timestamps=True,
            vad_filter=True,
            vad_parameters=_VOICE,
        )
        utterances = []
        for segment in segments:
            # A loop may be Whisper's fault or a real repeated cry, so it is kept, but once.
            looping, said = segment.compression_ratio > tuning.MOST_REPETITION, set()
            for words in _sentences(segment.words):
                text = "".join(word.word for word in words).strip()
                # Repeats are always confident, so only each word's first use counts.
                first_uses = {word.word: word.probability for word in reversed(words)}
                sure = np.mean(list(first_uses.values())) >= tuning.LEAST_WORD_PROBABILITY
                if sure and any(map(str.isalpha, text)) and not (looping and text in said):
                    said.add(text)
                    utterances.append(
                        Utterance(start_s=start_s + words[0].start, end_s=start_s + words[-1].end, text=text)
                    )
        return utterances

    def _convert(self, folder: Path) -> None:
        log.info("Converting %s for transcription (once only).", self.checkpoint.name)
        from ctranslate2.converters import TransformersConverter

        import mmvad.models.pretrained  # noqa: F401 - quietens transformers

        extras = ["tokenizer.json", "preprocessor_config.json"]
        TransformersConverter(str(self.checkpoint.folder), copy_files=extras).convert(
            str(folder / "model"), quantization="int8"
        )


def _sentences(words: Iterable[Any]) -> Iterator[list[Any]]:
    sentence: list[Any] = []
    for word in words:
        if sentence and (sentence[-1].word.endswith(_SENTENCE_ENDS) or word.start - sentence[-1].end > 1.5):
            yield sentence
            sentence = []
        sentence.append(word)
    if sentence:
        yield sentence


class Transcriber:
    """Gathers one track's sound into windows for the recogniser, cutting them where nobody speaks."""

    def __init__(self, recogniser: SpeechRecogniser, is_live: bool = False) -> None:
        self._recogniser = recogniser
        self._window_s = _LIVE_WINDOW_S if is_live else _WINDOW_S
        self._samples = np.zeros(0, np.float32)
        self._start_s = 0.0

    def add(self, sound: Sound) -> list[Utterance]:
        heard = []
        if abs(self._start_s + len(self._samples) / SAMPLE_RATE - sound.second) > 0.1:
            heard = self.finish()
            self._start_s = sound.second
        self._samples = np.concatenate([self._samples, sound.samples])
        if len(self._samples) >= self._window_s * SAMPLE_RATE:
            heard += self._transcribe(more_follows=True)
        return heard

    def finish(self) -> list[Utterance]:
        return self._transcribe(more_follows=False) if len(self._samples) else []

    def _transcribe(self, more_follows: bool) -> list[Utterance]:
        samples, start_s = self._samples, self._start_s
        # The detector writes into its input.
        voices = get_speech_timestamps(samples.copy(), _VOICE) if is_audible(samples) else []
        cut = len(samples)
        if more_follows and voices and voices[-1]["end"] > cut - SAMPLE_RATE // 2:
            cut = voices.pop()["start"] if voices[-1]["start"] > cut // 3 else _quietest_moment(samples)
        self._samples, self._start_s = samples[cut:], start_s + cut / SAMPLE_RATE
        is_voiced = np.zeros(cut, bool)
        for voice in voices:
            is_voiced[voice["start"] : voice["end"]] = True
        if not (heard := self._heard(samples[:cut].copy(), start_s, is_voiced)):
            return []
        # Whisper keeps to one language in a window, and passes over a voice in another.
        for said in heard:
            first, last = (int((at - start_s) * SAMPLE_RATE) for at in (said.start_s - _PAD_S, said.end_s + _PAD_S))
            is_voiced[max(first, 0) : last] = False
        is_voiced = maximum_filter1d(minimum_filter1d(is_voiced, _SHORTEST_MISS), _SHORTEST_MISS)
        return heard + self._heard(samples[:cut] * is_voiced, start_s, is_voiced)

    def _heard(self, samples: np.ndarray, start_s: float, is_voiced: np.ndarray) -> list[Utterance]:
        voiced_s = is_voiced.sum() / SAMPLE_RATE
        return self._recogniser.transcribe(samples, start_s, voiced_s) if voiced_s else []


def _quietest_moment(samples: np.ndarray) -> int:
    """The likeliest pause in the last quarter of unbroken speech."""
    step = SAMPLE_RATE // 5
    return (
        min(range(len(samples) * 3 // 4, len(samples) - step, step // 2), key=lambda at: samples[at : at + step].std())
        + step // 2
    )
