"""The second look at a label that is only a phrase, such as "a dog".

Harmless descriptions are poor rivals for it, since a concert fits better than "a crowd" although it holds one. So the
large encoder's lead over a typical description is checked by the VQA model instead.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import Anchors, finite_logit
from mmvad.detect.descriptions import MARGINS
from mmvad.detect.head import VERIFIER
from mmvad.detect.key_frames import moment_at, picture_at
from mmvad.detect.proposal import Detection
from mmvad.detect.scores import Rating
from mmvad.media.frames import Frames
from mmvad.models.hub import versioned
from mmvad.report import NOT_YET_VERIFIED
from mmvad.signals.looks import NO_LOOK, Looks
from mmvad.signals.observations import Signal
from mmvad.stages import StageLog, skipped

ANSWERS = "answers"


def with_answers(detection: Detection, looks: Looks, frames: Frames | None) -> Detection:
    """Asks about each look that may show such a label. Without an answer, the encoders' score stands."""
    models, labels, log = detection.scorer.models, detection.policy.labels, StageLog()
    stored, rows = _stored(detection), []
    missing: dict[int, list[str]] = {}
    for row, leads, answers in _phrases(detection, looks):
        for at in np.flatnonzero((leads >= tuning.POSSIBLE_PHRASE) & np.isnan(answers)):
            missing.setdefault(int(looks.seconds[at]), []).append(labels[row].name)
    if not missing:
        return detection
    if not frames:
        return replace(detection, stages={**detection.stages, ANSWERS: skipped(NOT_YET_VERIFIED)})
    with log.running(ANSWERS):
        for second, names in missing.items():
            encoded = models.vqa.encode(picture_at(moment_at(second, detection), frames, models))
            for name in names:
                yes, _ = models.vqa.shares(encoded, f"is there {name}?", ("yes", "no"))
                rows.append({"start_s": second, "end_s": second + 1, "label": name, "yes": yes})
    observations = detection.observations
    if rows:
        observations = observations.with_signal(ANSWERS, Signal.of(stored.model, stored.rows() + rows))
    return replace(detection, observations=observations, stages={**detection.stages, **log.stages()})


def with_phrases(rating: Rating, detection: Detection, looks: Looks) -> Rating:
    scores, look, cues = rating.alone.copy(), looks.standing_for, detection.glance.cues[0]
    anchors = Anchors(review=tuning.PHRASE_ANCHORS[0], flag=tuning.PHRASE_ANCHORS[1])
    for row, leads, answers in _phrases(detection, looks):
        # Between looks, the larger encoder is taken to rise and fall as the smaller one does.
        small = (cues["whole_mean"][row] + cues["crop_mean"][row]) / 2
        said = tuning.ANSWER_WEIGHT * finite_logit(np.where(leads < tuning.POSSIBLE_PHRASE, 0.05, answers))
        judged = anchors.scores(small + (leads + said - small[looks.seconds])[look])
        scores[row] = np.where(np.isnan(judged) | (look == NO_LOOK), scores[row], judged)
    is_judged = scores != rating.alone
    return rating._replace(with_audio=np.where(is_judged, scores, rating.with_audio), alone=scores)


def _phrases(detection: Detection, looks: Looks) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each such label that is suspect: its row, and at each look its lead and the answer, or NaN."""
    scorer, labels, stored = detection.scorer, detection.policy.labels, _stored(detection)
    ranker = scorer.trained(VERIFIER)
    if scorer.head and not ranker:
        return
    is_trained = ranker.rows(labels) > 0 if ranker else np.zeros(len(labels), bool)
    suspect = detection.scores.suspicion.any(axis=1) & ~is_trained
    if rows := [row for row in np.flatnonzero(suspect).tolist() if labels[row].is_only_a_phrase]:
        large = scorer.look_matchers[0]
        leads = (large.margins(looks.whole) + large.margins(looks.crop))[:, MARGINS.index("mean")] / 2
        answers = {(one["label"], one["start_s"]): one["yes"] for one in stored.rows()}
        for row in rows:
            yield row, leads[row], np.array([answers.get((labels[row].name, at), np.nan) for at in looks.seconds])


def _stored(detection: Detection) -> Signal:
    return detection.observations.made_by(ANSWERS, versioned(detection.scorer.models.options.vqa_model))
