"""Choose the seconds to look at, within the cap, and which look stands for each other second."""

import math
from collections.abc import Sequence

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import finite_logit
from mmvad.detect.proposal import Detection
from mmvad.signals.looks import NO_LOOK


def suspicion_of(detection: Detection) -> np.ndarray:
    """One row for all the labels that compete, and then one for each other, so that none takes another's looks."""
    suspicion, competes = detection.scores.suspicion, np.array([label.competes for label in detection.policy.labels])
    return np.r_[suspicion[competes].max(axis=0, initial=0, keepdims=True), suspicion[~competes]]


def plan_looks(detection: Detection, suspicion: np.ndarray, taken: Sequence[int] = ()) -> list[int]:
    """The seconds to add to `taken`: first one for each suspect stretch, then more within it; the strongest first."""
    cap = math.ceil(max(detection.observations.seconds, tuning.SHORTEST_CAPPED_S) * tuning.LOOKS_PER_MINUTE / 60)
    looks = np.array(taken, int)
    for reach_s in (tuning.FARTHEST_LOOK_S, tuning.NEAR_LOOK_S):
        for levels, logits in zip(suspicion, finite_logit(suspicion), strict=True):
            for second in np.argsort(-levels, kind="stable")[: np.count_nonzero(levels)].tolist():
                # A stream has taken looks before it knows of stronger seconds, which must not go without.
                if len(looks) - (levels[list(taken)] < levels[second]).sum() >= cap:
                    break
                near = looks[_distances(second, looks, detection) <= reach_s]
                if not (logits[near] >= logits[second] - tuning.LOOK_SHORTFALL_LOGITS).any():
                    looks = np.append(looks, second)
    return looks[len(taken) :].tolist()


def standing_for(detection: Detection, looks: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted second, the index of the nearest look at the same view."""
    standing = np.full(len(wanted), NO_LOOK)
    for second in np.flatnonzero(wanted).tolist() if len(looks) else ():
        if (distances := _distances(second, looks, detection)).min() <= tuning.FARTHEST_LOOK_S:
            standing[second] = np.lexsort((looks != second, distances))[0]
    return standing


def _distances(second: int, looks: np.ndarray, detection: Detection) -> np.ndarray:
    """In seconds. A look at an unchanged picture is at no distance, and one at another view beyond any."""
    pictures, shots, distances = detection.pictures, detection.scores.scenes.numbers, np.abs(looks - second) * 1.0
    other_shot = np.flatnonzero((shots[looks] != shots[second]) & (distances <= tuning.FARTHEST_LOOK_S))
    cosines = pictures.whole[looks[other_shot]].astype(np.float32) @ pictures.whole[second]
    distances[other_shot[cosines < tuning.SAME_VIEW]] = np.inf
    return np.where(pictures.sample[looks] == pictures.sample[second], 0, distances)
