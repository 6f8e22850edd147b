"""One stage's fusion: a weighted sum of cues that all labels share, plus a trained label's bias and direction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from pydantic import BaseModel

from mmvad import tuning
from mmvad.detect.calibration import Anchors
from mmvad.detect.cues import Cues
from mmvad.detect.graph_layers import graph_correction
from mmvad.models.graphs import similarities
from mmvad.policy import Label

Weights = Mapping[str, np.ndarray]


class RankerCard(BaseModel):
    encoders: str
    """The fingerprints of those whose embeddings it was trained on."""
    inputs: tuple[str, ...]
    labels: tuple[str, ...] = ()
    """The `weights_key` of each label with weights of its own."""
    described: Anchors
    """For labels with `scoring: described`, and any that were trained."""
    typed: Anchors | None = None
    """For the rest. Without them, the rest are scored zero-shot, which raises fewer false alarms than training did."""


@dataclass(frozen=True)
class Ranker:
    """Row 0 of `bias` and `direction` serves every label that was not trained."""

    card: RankerCard
    shared: np.ndarray
    bias: np.ndarray
    direction: np.ndarray
    """With no columns where nothing was trained."""
    graphs: Weights = field(default_factory=dict)
    """The layers of a version 1 head."""

    @classmethod
    def zero_shot(cls, stage: str, encoders: str = "") -> Self:
        weights, anchors = tuning.ZERO_SHOT_WEIGHTS[stage], tuning.ZERO_SHOT_ANCHORS[stage]
        described, typed = (Anchors(review=review, flag=flag) for review, flag in anchors)
        card = RankerCard(encoders=encoders, inputs=tuple(weights), described=described, typed=typed)
        return cls(card, np.array([*weights.values()], np.float32), np.zeros(1, np.float32), np.zeros((1, 0), "f"))

    def rows(self, labels: Sequence[Label]) -> np.ndarray:
        """0 for a label with no weights of its own. A category may be the name that a label was trained under."""
        known = {key: row for row, key in enumerate(self.card.labels, 1)}
        keys = ((label.weights_key, f"name:{label.weights_key}") for label in labels)
        return np.array([known.get(own) or known.get(former, 0) for own, former in keys], np.int64)

    def logits(self, cues: Cues, labels: Sequence[Label], causal: bool = False) -> np.ndarray:
        """Labels by seconds."""
        rows, values = self.rows(labels), cues.stacked(self.card.inputs)
        logits = np.einsum("lsc,c->ls", values, self.shared) + self.bias[rows, None]
        if (directed := self.direction[rows].any(axis=1)).any():
            logits[directed] += similarities(self.direction[rows[directed]], cues.embeddings)
        if self.graphs:
            heard = values[..., -2:] @ self.shared[-2:]
            logits += graph_correction(self.graphs, values[..., :-2], logits - heard, cues, causal)
        return logits

    def serves(self, labels: Sequence[Label]) -> np.ndarray:
        """Whether each label has the `described` anchors."""
        return (self.rows(labels) > 0) | [label.scoring == "described" for label in labels]

    def scores(self, cues: Cues, labels: Sequence[Label], stage: str, causal: bool = False) -> np.ndarray:
        logits, served = self.logits(cues, labels, causal), self.serves(labels)
        scores = self.card.described.scores(logits) * cues.holds
        if served.all():
            return scores
        if self.card.typed:
            return np.where(served[:, None], scores, self.card.typed.scores(logits) * cues.holds)
        return np.where(served[:, None], scores, self.zero_shot(stage).scores(cues, labels, stage))

    def with_card(self, **changes: object) -> Self:
        return replace(self, card=self.card.model_copy(update=changes))
