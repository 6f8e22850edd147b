"""A trained head as a file, and running it on any length of video in bounded memory."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mmvad.detect.calibration import Anchors
from mmvad.detect.cues import AUDIO_CUES, CUES, VISUAL_CUES, Cues
from mmvad.detect.head_migration import from_version_1, with_inputs
from mmvad.errors import UsageError
from mmvad.models.graphs import Graph, converted
from mmvad.policy import Label

if TYPE_CHECKING:
    from mmvad.detect.hlnet import HLNet

SHIPPED_HEAD = Path(str(files("mmvad.weights") / "fusion.safetensors"))
FORMAT_VERSION = 2
WINDOW_S = 48

_OVERLAP_S = 8


class HeadCard(BaseModel):
    version: int = FORMAT_VERSION
    encoder: str
    encoder_fingerprint: str
    visual_inputs: tuple[str, ...] = VISUAL_CUES
    audio_inputs: tuple[str, ...] = AUDIO_CUES
    labels: list[str]
    """The `weights_key` of each label with weights of its own."""
    added_labels: list[str] = []
    """Labels of the training data that the policy lacked. An analysis with this head looks for them too."""
    graphs: bool
    described: Anchors
    """For labels with `scoring: described`, and any that were trained."""
    typed: Anchors
    """For the rest."""


def choose_head(path: str | os.PathLike[str] | None) -> "Head | None":
    return None if path == "none" else Head.load(path or SHIPPED_HEAD)


@dataclass
class Head:
    card: HeadCard
    weights: dict[str, np.ndarray]
    network: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None
    lost_inputs: tuple[str, ...] = ()
    """Those that it was trained with and that no longer exist. They count as zero."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The head, with its weights arranged for today's cues."""
        try:
            with safe_open(path, "numpy") as file:
                fields = json.loads((file.metadata() or {})["mmvad_head"])
                weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            if fields["version"] == 1:
                fields, weights = from_version_1(fields, weights)
            if fields["version"] == FORMAT_VERSION:
                card = HeadCard.model_validate(fields)
                return cls(
                    card.model_copy(update={"visual_inputs": VISUAL_CUES, "audio_inputs": AUDIO_CUES}),
                    with_inputs(weights, card.visual_inputs, card.audio_inputs),
                    lost_inputs=tuple(name for name in card.visual_inputs + card.audio_inputs if name not in CUES),
                )
        except (OSError, SafetensorError, ValueError, LookupError, TypeError):
            raise UsageError(f"{path} is not a readable head; name a file that `mmvad train` wrote.") from None
        raise UsageError(f"{path} was written by a newer mmvad; upgrade mmvad.")

    def to_bytes(self) -> bytes:
        return save(self.weights, {"mmvad_head": self.card.model_dump_json()})

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]

    def rows(self, labels: Sequence[Label]) -> np.ndarray:
        """0 for a label with no weights of its own. A category may be the name that a label was trained under."""
        known = {key: row for row, key in enumerate(self.card.labels, 1)}
        keys = ((label.weights_key, f"name:{label.weights_key}") for label in labels)
        return np.array([known.get(own) or known.get(former, 0) for own, former in keys], np.int64)

    def anchors(self, label: Label) -> Anchors:
        [is_trained] = self.rows([label])
        return self.card.described if label.scoring == "described" or is_trained else self.card.typed

    def logits(self, cues: Cues, labels: Sequence[Label], causal: bool) -> np.ndarray:
        """Labels by seconds. Each scene is a video of its own, in overlapping windows: the graphs are quadratic."""
        if self.network is None:
            self.network = Graph(converted("head", self.digest, self._convert) / "head.onnx", threads=1)
        rows, step = self.rows(labels)[None], WINDOW_S - 2 * _OVERLAP_S
        logits = np.zeros(cues.values.shape[:2], np.float32)
        for scene in (one for one in cues.scenes.slices() if cues.embeddings[one.start].any()):
            for start in range(scene.start, scene.stop, step):
                stop = min(start + step, scene.stop)
                window = slice(max(scene.start, start - _OVERLAP_S), min(stop + _OVERLAP_S, scene.stop))
                both = self.network(cues.values[None, :, window], cues.embeddings[None, window], rows)
                logits[:, start:stop] = both[int(causal), 0, :, start - window.start : stop - window.start]
        return logits

    def module(self) -> "HLNet":
        import torch

        from mmvad.detect.hlnet import HLNet

        module = HLNet(len(self.card.labels), len(self.weights["centre"]), self.card.graphs)
        module.load_state_dict({name: torch.tensor(value) for name, value in self.weights.items()})
        return module.eval()

    def _convert(self, folder: Path) -> None:
        import torch

        from mmvad.models.conversion import export

        free = torch.export.Dim.DYNAMIC
        examples = (
            torch.ones(1, 3, 7, len(CUES)),
            torch.ones(1, 7, len(self.weights["centre"])),
            torch.zeros(1, 3, dtype=torch.int64),
        )
        export(self.module(), examples, folder / "head.onnx", ({1: free, 2: free}, {1: free}, {1: free}))
