"""The stretches of a video that search finds by name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mmvad import tuning
from mmvad.detect.calibration import REVIEW_SCORE, finite_logit, level_of
from mmvad.detect.candidates import stretches
from mmvad.detect.contexts import NO_CONTEXT
from mmvad.detect.proposal import Detection
from mmvad.explain.reporting import Analysis


class Mark(NamedTuple):
    """An `event`, a `label` that scored without making one, a label's `nearest` second, a `sound`, or `decided`."""

    kind: str
    name: str
    start_s: float
    end_s: float
    score: float
    why: str


def marks_of(analysis: Analysis) -> Iterator[Mark]:
    detection, report = analysis.detection, analysis.report
    yield from (
        Mark("sound", one.name, one.start_s, one.end_s, one.score, f"Heard: {one.name}.") for one in report.sounds
    )
    relevance = _relevance(detection)
    for event, candidate in zip(report.events, detection.candidates, strict=True):
        row = detection.row_of(candidate)
        score = _score(finite_logit(np.array(candidate.track)) if row is None else relevance[row, candidate.seconds])
        why = f"{event.label} event: {event.description}."
        yield Mark("event", candidate.label.key, event.start_s, event.end_s, score, why)
    for row, label in enumerate(detection.policy.labels):
        levels = level_of(expit(relevance[row]), detection.policy.sensitivity_of(label))
        for start, stop in stretches(levels * (detection.scores.context[row] == NO_CONTEXT)):
            during = [one.label for one in detection.candidates if one.overlaps(start, stop)]
            if during and label not in during:
                why = f"Scores for {label.name}, within an event of another label."
                end_s = detection.observations.end_of(stop - 1)
                yield Mark("label", label.key, start, end_s, _score(relevance[row, start:stop]), why)
        # Search offers these only for a video with no sure hit.
        if label.is_described and detection.scores.fused[row].max() >= tuning.PROPOSAL_SCORE:
            peak = int(relevance[row].argmax())
            score = (REVIEW_SCORE - 0.01) * float(expit(relevance[row, peak] / 2))
            why = f"Among the nearest to {label.name}, which was not found here."
            yield Mark("nearest", label.key, peak, detection.observations.end_of(peak), score, why)


def _relevance(detection: Detection) -> np.ndarray:
    """Labels by seconds, in logits: how high a label scores, less how much better another fits."""
    scores, competes = detection.scores, np.array([label.competes for label in detection.policy.labels])
    behind = scores.fit[competes].max(axis=0, initial=-99) - scores.fit
    relevance = finite_logit(scores.fused) - np.where(competes[:, None] & (scores.audio_only == 0), behind, 0)
    # A boxing match is found by "fights", but after the real ones.
    return relevance * np.where(scores.context == NO_CONTEXT, 1, 0.1)


def _score(relevance: np.ndarray) -> float:
    """From the best three seconds, so that a longer incident ranks higher."""
    return max(float(expit(np.sort(np.r_[relevance, 0])[-3:].mean() / 2)), REVIEW_SCORE)
