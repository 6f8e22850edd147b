"""Put logits on one scale for all videos: 0.5 is where review starts, and 0.8 where flagging does."""

from typing import Self

import numpy as np
from pydantic import BaseModel, model_validator
from scipy.special import expit, logit

from mmvad import tuning

REVIEW_SCORE = 0.5
FLAG_SCORE = 0.8
# An event lasts while its score stays above this.
SUSTAIN_SCORE = float(expit(-tuning.SUSTAIN_LOGITS))


class Anchors(BaseModel):
    """The logits that only a few harmless clips reach."""

    review: float
    flag: float

    @model_validator(mode="after")
    def _keep_sensible(self) -> Self:
        self.review = max(self.review, tuning.LEAST_REVIEW_LOGIT)
        self.flag = max(self.flag, self.review + tuning.LEAST_REVIEW_BAND)
        return self

    def scores(self, logits: np.ndarray) -> np.ndarray:
        return expit((logits - self.review) / (self.flag - self.review) * logit(FLAG_SCORE))


def finite_logit(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-6, 1 - 1e-6))


def level_of(scores: np.ndarray | float, sensitivity: np.ndarray | float) -> np.ndarray:
    """Scores moved so that the three thresholds above hold at this sensitivity."""
    return np.where(sensitivity == 0.5, scores, expit(logit(scores) + (sensitivity - 0.5) * tuning.SENSITIVITY_LOGITS))


def score_at(level: float, sensitivity: float) -> float:
    """The inverse of `level_of`."""
    return float(level_of(level, 1 - sensitivity))


def sensitivity_for(review_score: float) -> float:
    """The sensitivity at which review starts at this score."""
    return float(np.clip(0.5 - logit(review_score) / tuning.SENSITIVITY_LOGITS, 0, 1))


def review_band(strength: np.ndarray) -> np.ndarray:
    """For evidence that a person should check but that cannot flag. Strength 0 to 1 spans the band."""
    return np.where(strength >= 0, REVIEW_SCORE + (FLAG_SCORE - 0.01 - REVIEW_SCORE) * np.minimum(strength, 1), 0)
