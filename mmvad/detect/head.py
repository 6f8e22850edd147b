"""A trained head as a file, and running it on any length of video in bounded memory."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mmvad.detect.calibration import Anchors
from mmvad.detect.cues import CUES, Cues
from mmvad.errors import UsageError
from mmvad.models.graphs import Graph, converted
from mmvad.policy import Label

if TYPE_CHECKING:
    from mmvad.detect.hlnet import HLNet

SHIPPED_HEAD = Path(str(files("mmvad.weights") / "fusion.safetensors"))
FORMAT_VERSION = 1
WINDOW_S = 48

_OVERLAP_S = 8


class HeadCard(BaseModel):
    version: int = FORMAT_VERSION
    encoder: str
    encoder_fingerprint: str
    labels: list[str]
    """The labels with weights of their own."""
    added_labels: list[str] = []
    """Labels of the training data that the policy lacked. An analysis with this head looks for them too."""
    graphs: bool
    described: Anchors
    """For labels with several descriptions."""
    typed: Anchors
    """For a few words typed as a label."""


def choose_head(path: str | os.PathLike[str] | None) -> "Head | None":
    return None if path == "none" else Head.load(path or SHIPPED_HEAD)


@dataclass
class Head:
    card: HeadCard
    weights: dict[str, np.ndarray]
    network: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                card = HeadCard.model_validate_json((file.metadata() or {}).get("mmvad_head", ""))
                weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError, ValidationError):
            raise UsageError(f"{path} is not a readable head; name a file that `mmvad train` wrote.") from None
        if card.version > FORMAT_VERSION:
            raise UsageError(f"{path} was written by a newer mmvad; upgrade mmvad.")
        return cls(card, weights)

    def to_bytes(self) -> bytes:
        return save(self.weights, {"mmvad_head": self.card.model_dump_json()})

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]

    def rows(self, labels: "tuple[Label, ...] | list[Label]") -> np.ndarray:
        known = self.card.labels
        return np.array([known.index(label.key) + 1 if label.key in known else 0 for label in labels], np.int64)

    def logits(self, cues: Cues, labels: tuple[Label, ...], causal: bool) -> np.ndarray:
        """Labels by seconds. Overlapping windows bound the graphs, which are quadratic."""
        if self.network is None:
            self.network = Graph(converted("head", self.digest, self._convert) / "head.onnx", threads=1)
        rows, seconds, step = self.rows(labels)[None], len(cues.views), WINDOW_S - 2 * _OVERLAP_S
        parts = []
        for start in range(0, seconds, step):
            window = slice(max(0, start - _OVERLAP_S), start + step + _OVERLAP_S)
            logits = self.network(cues.values[None, :, window], cues.views[None, window], rows)[int(causal), 0]
            parts.append(logits[:, start - window.start :][:, :step])
        return np.concatenate(parts, axis=1)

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
