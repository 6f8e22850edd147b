"""Put right, one by one, the labelled videos that a trained head still gets wrong."""

import numpy as np

from mmvad.detect.calibration import SUSTAIN_SCORE, finite_logit
from mmvad.detect.corrections import Corrections, both_views
from mmvad.detect.proposal import Detection
from mmvad.training.examples import Example

# In logits, beyond the threshold: a copy of the video scores a little differently.
_CLEARANCE = 0.8


def is_right(example: Example, detection: Detection) -> bool:
    found = [one.label for one in detection.candidates]
    return any(label.is_called(name) for label in found for name in example.labels) if example.labels else not found


def corrections_for(example: Example, detection: Detection) -> Corrections:
    """Lowers what the picture wrongly raises, and raises the right label at the video's most alarming second."""
    labels, scores, has_picture = detection.policy.labels, detection.scores, detection.pictures.has_picture
    is_own = np.array([any(map(label.is_called, example.labels)) for label in labels])
    # What is only suspect would be raised too, if its look could not be taken.
    logits = finite_logit(np.where(scores.is_unverified, np.maximum(scores.suspicion, scores.level), scores.level))
    is_wrong = (scores.level >= SUSTAIN_SCORE) & scores.is_visible & has_picture & ~is_own[:, None]
    shifts = np.where(is_wrong, finite_logit(np.array(SUSTAIN_SCORE)) - _CLEARANCE - logits, 0)
    if is_own.any():
        in_span = example.anomalous_at(np.arange(len(has_picture)) + 0.5)
        second = np.argmax(scores.fused.max(axis=0) + in_span + 2 * has_picture)
        shifts[is_own, second] = np.maximum(_CLEARANCE - logits[is_own, second], _CLEARANCE)
    rows, seconds = np.nonzero(shifts)
    total = (shifts + detection.glance.corrections)[rows, seconds].astype(np.float32)
    return Corrections(tuple(labels[row].weights_key for row in rows), both_views(detection.pictures)[seconds], total)
