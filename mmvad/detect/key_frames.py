"""Which of a candidate's seconds to look at."""

import numpy as np

from mmvad import tuning
from mmvad.detect.candidates import Candidate
from mmvad.detect.proposal import Detection

KEY_FRAMES = 3


def frames_by_score(scores: np.ndarray, count: int) -> list[int]:
    """Evenly spaced along the running sum of the scores, as in Holmes-VAU, and always including the peak."""
    running = np.cumsum(scores + 0.1)
    places = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    places[np.abs(places - scores.argmax()).argmin()] = scores.argmax()
    return sorted(set(places.tolist()))


def key_seconds(candidate: Candidate, detection: Detection, count: int) -> list[int]:
    """Seconds with distinct frames, spread over the candidate by score."""
    row, samples = detection.row_of(candidate), detection.pictures.sample
    track = np.array(candidate.track) if row is None else detection.scores.fused[row, candidate.seconds]
    seconds = [candidate.start + offset for offset in frames_by_score(track**4 * 4, count)]
    return list({samples[second]: second for second in seconds if samples[second] >= 0}.values())


def strongest_seconds(candidate: Candidate, detection: Detection) -> np.ndarray:
    """Those in the same scene as the peak, so that two shots are not described as one."""
    row, scenes = detection.row_of(candidate), detection.scores.scenes.numbers
    track = np.array(candidate.track) if row is None else detection.scores.visual[row, candidate.seconds]
    best = candidate.start + np.argsort(-track, kind="stable")[: min(tuning.STRONGEST_SECONDS, len(track) // 2 + 1)]
    return best[scenes[best] == scenes[best[0]]]


def is_in_region(candidate: Candidate, detection: Detection, seconds: np.ndarray) -> bool:
    """Whether the label shows in the moving region about as well as in the whole frame."""
    if candidate.raised_by != "picture" or (row := detection.row_of(candidate)) is None:
        return False
    in_crop, in_whole = (
        detection.scorer.matcher.best_description(row, view[seconds])[1]
        for view in (detection.pictures.crop, detection.pictures.whole)
    )
    return in_crop > in_whole - tuning.REGION_LEAD
