"""Moments that a head still got wrong after training, each with the change that puts it right."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mmvad import tuning
from mmvad.models.graphs import similarities
from mmvad.policy import Label
from mmvad.signals.picture import FrameEmbeddings


@dataclass(frozen=True)
class Corrections:
    """Each applies only to a picture that is all but the same, and is bounded: stronger evidence still counts."""

    labels: tuple[str, ...] = ()
    """The `weights_key` that each corrects."""
    views: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float16))
    logits: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def __add__(self, other: Corrections) -> Corrections:
        views = [one.views for one in (self, other) if one.labels] or [self.views]
        return Corrections(self.labels + other.labels, np.concatenate(views), np.r_[self.logits, other.logits])

    def shifts(self, pictures: FrameEmbeddings, labels: Sequence[Label]) -> np.ndarray:
        """Labels by seconds, in logits of the score. Where several fit a second, the closest counts."""
        shifts = np.zeros((len(labels), len(pictures.sample)))
        for row, label in enumerate(labels):
            if (own := np.array(self.labels) == label.weights_key).any():
                cosines = similarities(both_views(pictures), self.views[own])
                nearness = np.interp(cosines.max(axis=1), tuning.SAME_MOMENT, (0, 1))
                shifts[row] = nearness * self.logits[own][cosines.argmax(axis=1)]
        return shifts


def both_views(pictures: FrameEmbeddings) -> np.ndarray:
    """A unit vector for each second."""
    return np.c_[pictures.whole, pictures.crop] * np.float16(0.5**0.5)
