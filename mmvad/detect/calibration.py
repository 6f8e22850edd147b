"""Put logits on one scale for all videos: 0.5 is where review starts, and 0.8 where flagging does."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel, model_validator
from scipy.special import expit, logit

REVIEW_SCORE = 0.5
FLAG_SCORE = 0.8

_FLAG_LOGIT = float(logit(FLAG_SCORE))
_SENSITIVITY_LOGITS = 4.0
_LEAST_REVIEW_LOGIT = -0.5
_LEAST_BAND = 0.8
# Variety is counted in scene changes: a short clip's worth, and that of an hour of busy footage.
_CLIP_VARIETY = 12.0
_HOUR_VARIETY = 600.0


class Anchors(BaseModel):
    """The logits that only a few harmless clips reach."""

    review: float
    flag: float

    @model_validator(mode="after")
    def _keep_sensible(self) -> Self:
        # However easy its harmless examples were, a head must not raise what it is itself sure is harmless.
        self.review = max(self.review, _LEAST_REVIEW_LOGIT)
        self.flag = max(self.flag, self.review + _LEAST_BAND)
        return self


ZERO_SHOT_DESCRIBED = Anchors(review=3.3, flag=4.8)
ZERO_SHOT_TYPED = Anchors(review=2.7, flag=5.0)


def calibrate(logits: np.ndarray, anchors: Anchors, variety: float = 0.0) -> np.ndarray:
    """More varied footage has more chances to look bad by accident, so weak evidence counts for less in it.

    The discount stops at the gap between the anchors: what is flagged in a short clip is raised in any video.
    """
    relative = (logits - anchors.review) / (anchors.flag - anchors.review)
    discount = np.clip(np.log(max(variety, 1e-9) / _CLIP_VARIETY) / np.log(_HOUR_VARIETY / _CLIP_VARIETY), 0, 1)
    return expit((relative - discount) * _FLAG_LOGIT)


def variety_of(whole: np.ndarray) -> float:
    """About one for each change of scene. A fixed camera gathers it slowly."""
    return float(np.clip((1 - likeness_to_previous(whole[whole.any(axis=1)])) / 0.3, 0, 1).sum())


def likeness_to_previous(embeddings: np.ndarray) -> np.ndarray:
    return np.einsum("sd,sd->s", embeddings[1:], embeddings[:-1], dtype=np.float32)


@dataclass(frozen=True)
class Thresholds:
    review: float
    flag: float
    sustain: float
    """An event lasts while its score stays above this."""

    @classmethod
    def at(cls, sensitivity: float) -> Self:
        review = (0.5 - sensitivity) * _SENSITIVITY_LOGITS
        return cls(float(expit(review)), float(expit(review + _FLAG_LOGIT)), float(expit(review - 0.5)))


def sensitivity_for(review_score: float) -> float:
    """The sensitivity at which review starts at this score."""
    return float(np.clip(0.5 - logit(review_score) / _SENSITIVITY_LOGITS, 0, 1))
