"""An embedding for each second of sound, and the sounds that it can name."""

import json
import logging
import math
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors import safe_open
from scipy.special import expit

from mmvad.media.tracks import SAMPLE_RATE
from mmvad.models.cache import digest
from mmvad.models.graphs import Graph, converted, similarities, unit
from mmvad.models.hub import Checkpoint, fetch, loading

log = logging.getLogger(__name__)

SOUND_HEAD = Path(str(files("mmvad.weights") / "sound_events.safetensors"))

_SILENCE = 1e-3


class SoundEncoder(Protocol):
    checkpoint: Checkpoint
    identity: str
    """Changes whenever `embed` would give other vectors."""

    def embed(self, seconds: np.ndarray) -> np.ndarray:
        """One vector for each row of one second's samples."""

    def name_sounds(self, embeddings: np.ndarray, wanted: Sequence[str]) -> dict[str, np.ndarray]:
        """Per-second probabilities of those wanted sounds that this encoder knows. A zero vector is silence."""


def takes_any_sound(name: str) -> bool:
    checkpoint = fetch(name)
    with loading(checkpoint, "sound encoder"):
        return checkpoint.model_type == "clap"


def load_sound_encoder(name: str, device: str) -> SoundEncoder:
    checkpoint = fetch(name)
    with loading(checkpoint, "sound encoder"):
        if not takes_any_sound(name):
            return WhisperSounds(checkpoint)
        from mmvad.models.clap import ClapSounds

        return ClapSounds(checkpoint, device)


def by_second(samples: np.ndarray) -> np.ndarray:
    count = math.ceil(len(samples) / SAMPLE_RATE)
    return np.pad(samples, (0, count * SAMPLE_RATE - len(samples))).reshape(count, SAMPLE_RATE)


def is_audible(seconds: np.ndarray) -> np.ndarray:
    return np.abs(seconds).max(axis=-1) > _SILENCE


class WhisperSounds:
    """Whisper's encoder, with our sound-event head where the head was trained on this Whisper."""

    def __init__(self, checkpoint: Checkpoint, head: Path | None = SOUND_HEAD) -> None:
        self.checkpoint = checkpoint
        folder = converted("sound", checkpoint.fingerprint, self._convert)
        self._graph = Graph(folder / "sound.onnx")
        self._head: dict[str, np.ndarray] = {}
        self._names: list[str] = []
        if head:
            with safe_open(head, "numpy") as file:
                if file.metadata()["encoder"] == checkpoint.fingerprint:
                    self._head = {key: file.get_tensor(key).astype(np.float32) for key in file.keys()}  # noqa: SIM118
                    self._names = json.loads(file.metadata()["names"])
        self.identity = f"{checkpoint.fingerprint}-{digest(self._head['mean'].tobytes() if self._head else None)[:8]}"

    def statistics(self, seconds: np.ndarray) -> np.ndarray:
        """Each layer's mean and deviation over each second: the head's input."""
        return self._graph(seconds)

    def embed(self, seconds: np.ndarray) -> np.ndarray:
        statistics = self.statistics(seconds)
        if not self._head:
            return unit(statistics.reshape(len(seconds), -1, 256).mean(axis=1))
        return similarities(statistics - self._head["mean"], self._head["projection"].T)

    def name_sounds(self, embeddings: np.ndarray, wanted: Sequence[str]) -> dict[str, np.ndarray]:
        if not self._head:
            return {}
        hidden = np.maximum(similarities(embeddings, self._head["hidden"].T) + self._head["hidden_bias"], 0)
        logits = hidden @ self._head["output"] + self._head["output_bias"]
        probabilities = expit(logits) * embeddings.any(axis=1, keepdims=True)
        return {name: column for name, column in zip(self._names, probabilities.T, strict=True) if name in wanted}

    def _convert(self, folder: Path) -> None:
        log.info("Converting %s for sound events (once only).", self.checkpoint.name)
        from mmvad.models.whisper_layers import convert

        convert(self.checkpoint, folder / "sound.onnx")
