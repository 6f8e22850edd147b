"""A trained head as a file: a ranker that proposes, one that verifies, and a team's corrections."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mmvad.detect.corrections import Corrections
from mmvad.detect.head_migration import from_version_1
from mmvad.detect.ranker import Ranker, RankerCard, Weights
from mmvad.errors import UsageError

SHIPPED_HEAD = Path(str(files("mmvad.weights") / "fusion.safetensors"))
FORMAT_VERSION = 2
PROPOSER, VERIFIER = "proposer", "verifier"


class _Card(BaseModel):
    version: int = FORMAT_VERSION
    encoder: str
    added_labels: tuple[str, ...] = ()
    rankers: dict[str, RankerCard]
    corrected: tuple[str, ...] = ()


def choose_head(path: str | os.PathLike[str] | None) -> Head | None:
    return None if path == "none" else Head.load(path or SHIPPED_HEAD)


@dataclass(frozen=True)
class Head:
    encoder: str
    """The name of the image encoder that it proposes with."""
    rankers: dict[str, Ranker]
    """By stage. A version 1 head has no verifier."""
    added_labels: tuple[str, ...] = ()
    """Labels of the training data that the policy lacked. An analysis with this head looks for them too."""
    corrections: Corrections = field(default_factory=Corrections)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                fields = json.loads((file.metadata() or {})["mmvad_head"])
                weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            if fields["version"] == 1:
                fields, weights = from_version_1(fields, weights)
            if fields["version"] == FORMAT_VERSION:
                return cls._of(_Card.model_validate(fields), weights)
        except OSError, SafetensorError, ValueError, LookupError, TypeError:
            raise UsageError(f"{path} is not a readable head; name a file that `mmvad train` wrote.") from None
        raise UsageError(f"{path} was written by a newer mmvad; upgrade mmvad.")

    @classmethod
    def _of(cls, card: _Card, weights: Weights) -> Self:
        def ranker(stage: str) -> Ranker:
            shared, bias, direction = (weights[f"{stage}.{name}"] for name in ("shared", "bias", "direction"))
            prefix = f"{stage}.graphs."
            graphs = {name.removeprefix(prefix): one for name, one in weights.items() if name.startswith(prefix)}
            return Ranker(card.rankers[stage], shared, bias, direction, graphs)

        rankers = {stage: ranker(stage) for stage in (PROPOSER, *card.rankers)}
        if not card.corrected:
            return cls(card.encoder, rankers, card.added_labels)
        corrections = Corrections(card.corrected, weights["corrections.views"], weights["corrections.logits"])
        return cls(card.encoder, rankers, card.added_labels, corrections)

    def to_bytes(self) -> bytes:
        weights = {"corrections.views": self.corrections.views, "corrections.logits": self.corrections.logits}
        for stage, ranker in self.rankers.items():
            weights |= {f"{stage}.{name}": getattr(ranker, name) for name in ("shared", "bias", "direction")}
            weights |= {f"{stage}.graphs.{name}": one for name, one in ranker.graphs.items()}
        card = _Card(
            encoder=self.encoder,
            added_labels=self.added_labels,
            rankers={stage: ranker.card for stage, ranker in self.rankers.items()},
            corrected=self.corrections.labels,
        )
        contiguous = {name: np.ascontiguousarray(one) for name, one in weights.items()}
        return save(contiguous, {"mmvad_head": card.model_dump_json()})

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]
