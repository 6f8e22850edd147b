"""Boxes around people and vehicles: DETR (Carion et al., ECCV 2020)."""

import json
from typing import Any, NamedTuple

import numpy as np

from mmvad import tuning
from mmvad.media.picture import Box, obscured, resize
from mmvad.models.hub import Checkpoint, fetch, loading
from mmvad.models.portable import portable

# COCO's names.
KINDS = {"person": "people"} | dict.fromkeys(("bicycle", "car", "motorcycle", "bus", "train", "truck"), "vehicles")

# It learned on landscape photographs, and misses even large figures in a square.
_HEIGHT, _WIDTH = 352, 544


class Found(NamedTuple):
    name: str
    score: float
    box: Box


class Detector:
    def __init__(self, name: str, device: str) -> None:
        self.checkpoint = fetch(name)
        with loading(self.checkpoint, "detector"):
            self._names = json.loads((self.checkpoint.folder / "config.json").read_bytes())["id2label"]
            example = np.zeros((1, _HEIGHT, _WIDTH, 3), np.uint8)
            self._network = portable("detector", self.checkpoint, device, _detr, example)

    def detect(self, image: np.ndarray) -> list[Found]:
        """A narrower image gets bars beside it, since stretching hides people too."""
        padding = max(0, round(len(image) * _WIDTH / _HEIGHT) - image.shape[1])
        padded, found = np.pad(image, [(0, 0), (0, padding), (0, 0)]), []
        stretch = padded.shape[1] / image.shape[1]
        for x, y, width, height, *shares, _ in self._network(resize(padded, _WIDTH, _HEIGHT)[None]).tolist():
            x, width = x * stretch, width * stretch
            if (name := self._names.get(str(np.argmax(shares)))) in KINDS:
                edges = np.clip([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 0, 1).tolist()
                found.append(Found(name, max(shares), tuple(edges)))
        return found

    def people(self, image: np.ndarray) -> list[Box]:
        """Generously, for obscuring them."""
        return [one.box for one in self.detect(image) if one.name == "person" and one.score >= tuning.POSSIBLE_PERSON]

    def without_people(self, image: np.ndarray) -> np.ndarray:
        return obscured(image, self.people(image))


def _detr(checkpoint: Checkpoint, device: str) -> Any:
    import torch
    from transformers import DetrForObjectDetection

    from mmvad.models.conversion import Wrapped, normaliser
    from mmvad.models.pretrained import load_model

    normalised = normaliser(checkpoint)

    def forward(model: Any, images: torch.Tensor) -> torch.Tensor:
        """For each query: its box's centre and size, each class's probability, and that of nothing."""
        output = model(normalised(images).to(model.dtype))
        return torch.cat([output.pred_boxes[0], output.logits[0].softmax(dim=-1)], dim=-1)

    return Wrapped(load_model(DetrForObjectDetection, checkpoint, device), forward)
