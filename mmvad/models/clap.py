"""CLAP: sounds and texts in one space, so that a policy can name any sound."""

from collections.abc import Sequence

import librosa
import numpy as np
import torch
from scipy.special import expit
from transformers import AutoProcessor, ClapModel

from mmvad.media.tracks import SAMPLE_RATE
from mmvad.models.cache import remembered_vectors
from mmvad.models.graphs import unit
from mmvad.models.hub import Checkpoint
from mmvad.models.pretrained import load_model
from mmvad.texts import bank


class ClapSounds:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self.checkpoint = checkpoint
        self.identity = checkpoint.fingerprint
        self._model = load_model(ClapModel, checkpoint, device, dtype=torch.float32)
        self._processor = AutoProcessor.from_pretrained(checkpoint.folder)

    @torch.inference_mode()
    def embed(self, seconds: np.ndarray) -> np.ndarray:
        rate = self._processor.feature_extractor.sampling_rate
        # Each second with the next, as a bang and its echo rarely share one.
        windows = [
            librosa.resample(seconds[start : start + 2].ravel(), orig_sr=SAMPLE_RATE, target_sr=rate)
            for start in range(len(seconds))
        ]
        inputs = self._processor.feature_extractor(windows, sampling_rate=rate, return_tensors="pt")
        return unit(self._model.get_audio_features(**inputs.to(self._model.device)).pooler_output.cpu().numpy())

    def name_sounds(self, embeddings: np.ndarray, wanted: Sequence[str]) -> dict[str, np.ndarray]:
        texts = [f"the sound of {name}" for name in (*wanted, *bank("everyday_sounds.txt"))]
        vectors = remembered_vectors(self.checkpoint.fingerprint, texts, self._embed_texts)
        logits = embeddings @ vectors.T * self._model.logit_scale_a.exp().item()
        margins = logits[:, : len(wanted)] - logits[:, len(wanted) :].max(axis=1, keepdims=True)
        return dict(zip(wanted, expit(margins - 1).T * embeddings.any(axis=1), strict=True))

    @torch.inference_mode()
    def _embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        inputs = self._processor.tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        return unit(self._model.get_text_features(**inputs.to(self._model.device)).pooler_output.cpu().numpy())
