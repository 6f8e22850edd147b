"""Images and texts in one embedding space."""

import json
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from mmvad.media.picture import resize
from mmvad.models.cache import remembered_vectors
from mmvad.models.graphs import Graph, TextGraph, converted, similarities, unit
from mmvad.models.hub import Checkpoint, fetch, loading

log = logging.getLogger(__name__)


class Towers(Protocol):
    precision: str
    size: int
    logit_scale: float

    def images(self, images: np.ndarray) -> np.ndarray:
        """Embeds a batch of square RGB images of `size` pixels."""

    def texts(self, texts: Sequence[str]) -> np.ndarray: ...


class VisionEncoder:
    """Any transformers CLIP or SigLIP model, or any open_clip model."""

    def __init__(self, name: str, device: str, *, int8: bool = True) -> None:
        self.checkpoint = fetch(name)
        with loading(self.checkpoint, "image and text encoder"):
            self._towers = _load_towers(self.checkpoint, device, int8)
        self.precision = self._towers.precision
        self.batch_size = 1 if device == "cpu" else 16
        # Multiplied by this, differences of similarity are comparable between models.
        self.logit_scale = self._towers.logit_scale

    @cached_property
    def width(self) -> int:
        return self.embed_descriptions(["a photo"]).shape[1]

    def embed_images(self, images: Sequence[np.ndarray]) -> np.ndarray:
        # Squashed, not cropped: an incident at the edge must stay in view.
        size = self._towers.size
        return unit(self._towers.images(np.stack([resize(image, size, size) for image in images])))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        # SigLIP 2 was trained on lower case, and not every tokenizer lowers it.
        return unit(self._towers.texts([" ".join(text.lower().split()) for text in texts]))

    def embed_descriptions(self, texts: Sequence[str]) -> np.ndarray:
        """`embed_texts`, remembered on disk."""
        return remembered_vectors(f"{self.checkpoint.fingerprint} {self.precision}", texts, self.embed_texts)

    def best_logits(self, embeddings: np.ndarray, groups: Sequence[Sequence[str]]) -> np.ndarray:
        """Images by groups: the logit of each group's best-fitting description."""
        vectors = self.embed_descriptions([text for group in groups for text in group])
        starts = np.cumsum([0, *map(len, groups)])[:-1]
        return np.maximum.reduceat(similarities(embeddings, vectors) * self.logit_scale, starts, axis=1)


class _Int8Siglip:
    precision = "int8"

    def __init__(self, folder: Path, settings: dict[str, float]) -> None:
        self.size = int(settings["size"])
        self.logit_scale = settings["logit_scale"]
        self._image_graph = Graph(folder / "image.onnx")
        self._text_graph = TextGraph(folder)

    def images(self, images: np.ndarray) -> np.ndarray:
        # One by one: int8 ranges are taken per call, so a batch would make a vector depend on its neighbours.
        return np.concatenate([self._image_graph(image[None]) for image in images])

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        return np.stack([self._text_graph(text) for text in texts])


def _load_towers(checkpoint: Checkpoint, device: str, int8: bool) -> Towers:
    is_open_clip = (checkpoint.folder / "open_clip_config.json").exists()
    if int8 and device == "cpu" and not is_open_clip and checkpoint.model_type == "siglip":
        folder = converted("vision", checkpoint.fingerprint, lambda folder: _convert(checkpoint, folder))
        settings = json.loads((folder / "settings.json").read_bytes())
        if settings["agrees_with_float"]:
            return _Int8Siglip(folder, settings)
    from mmvad.models.vision_torch import OpenClipTowers, TransformersTowers

    return OpenClipTowers(checkpoint, device) if is_open_clip else TransformersTowers(checkpoint, device)


def _convert(checkpoint: Checkpoint, folder: Path) -> None:
    log.info("Converting %s for this CPU (once only, a minute or two).", checkpoint.name)
    from mmvad.models.siglip_int8 import convert

    convert(checkpoint, folder)
