"""Which of a candidate's seconds to look at."""

from typing import NamedTuple

import numpy as np

from mmvad import tuning
from mmvad.detect.candidates import Candidate
from mmvad.detect.proposal import Detection
from mmvad.media.frames import Frames, frame_at
from mmvad.media.picture import brightened
from mmvad.models.loaded import Models
from mmvad.report import Phase


class Moment(NamedTuple):
    phase: Phase
    second: int
    time_s: float


def moment_at(second: int, detection: Detection, phase: Phase = "peak") -> Moment:
    """A calm second may share an earlier one's sample, and is then shown by its own first frame."""
    return Moment(phase, second, max(float(detection.pictures.time_s[second]), second))


def picture_at(moment: Moment, frames: Frames, models: Models) -> np.ndarray:
    """As models may see it: words on screen must not speak to them."""
    return brightened(models.ocr.painted_out(frame_at(frames, moment.time_s)))


def key_moments(candidate: Candidate, detection: Detection) -> list[Moment]:
    """Before, the peak and after, in order. Where the shot has no before or after, the event's own ends stand in."""
    has_picture, shots = detection.pictures.has_picture, detection.scores.scenes.numbers
    if not len(seen := candidate.start + np.flatnonzero(has_picture[candidate.seconds])):
        return []

    def beside(edge: int, step: int, outside: Phase, inside: Phase) -> Moment:
        is_shown = 0 <= edge + step < len(shots) and has_picture[edge + step] and shots[edge + step] == shots[edge]
        return moment_at(edge + step, detection, outside) if is_shown else moment_at(edge, detection, inside)

    peak = int(seen[np.argmax(np.array(candidate.track)[seen - candidate.start])])
    ends = beside(int(seen[0]), -1, "before", "start"), beside(int(seen[-1]), 1, "after", "end")
    by_second = {one.second: one for one in (*ends, moment_at(peak, detection))}
    return [by_second[second] for second in sorted(by_second)]


def strongest_seconds(candidate: Candidate, detection: Detection) -> np.ndarray:
    """Those in the same scene as the peak, so that two shots are not described as one."""
    row, scenes = detection.row_of(candidate), detection.scores.scenes.numbers
    track = np.array(candidate.track) if row is None else detection.scores.visual[row, candidate.seconds]
    best = candidate.start + np.argsort(-track, kind="stable")[: min(tuning.STRONGEST_SECONDS, len(track) // 2 + 1)]
    return best[scenes[best] == scenes[best[0]]]


def is_in_region(candidate: Candidate, detection: Detection, seconds: np.ndarray) -> bool:
    """Whether the label shows in the moving region about as well as in the whole frame."""
    row = detection.row_of(candidate)
    if candidate.raised_by != "picture" or row is None or not candidate.label.is_described:
        return False
    in_crop, in_whole = (
        detection.scorer.matcher.best_description(row, view[seconds])[1]
        for view in (detection.pictures.crop, detection.pictures.whole)
    )
    return in_crop > in_whole - tuning.REGION_LEAD
