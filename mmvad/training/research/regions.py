"""Region- and track-based detection criteria (Ramachandra and Jones, WACV 2020)."""

import numpy as np
from scipy import ndimage

from mmvad.media.picture import Box
from mmvad.signals.observations import Observations
from mmvad.signals.picture import NO_REGION, as_box
from mmvad.signals.scene.extractor import SCENE
from mmvad.training.research.frame_folders import read_masks

_LEAST_OVERLAP = 0.1
_LEAST_SHARE_OF_TRACK = 0.1


def region_criteria(videos: list[tuple[str, Observations]]) -> dict[str, float]:
    """From each video's masks and scene signal: mean detection rates over 0 to 1 false regions a frame."""
    region_scores, track_scores, false_scores, frames = [], [], [], 0
    for path, observations in videos:
        masks = read_masks(path)
        frames += len(masks)
        anomaly_scores = observations[SCENE].by_second("score", observations.seconds, 0.0)
        regions = observations[SCENE].by_second("region", observations.seconds, NO_REGION)
        # The benchmarks give no tracks, so a track is a region that stays connected through time.
        tracks, _ = ndimage.label(masks, np.ones((3, 3, 3)))
        by_track: dict[int, list[float]] = {}
        for index, frame in enumerate(tracks):
            second = min(int(index / len(masks) * observations.duration_s), observations.seconds - 1)
            region, score = as_box(regions[second]), anomaly_scores[second]
            truths = {track: box for track, box in enumerate(ndimage.find_objects(frame), 1) if box}
            found = [
                track
                for track, box in truths.items()
                if region and _overlap(region, box, frame.shape) >= _LEAST_OVERLAP
            ]
            for track in truths:
                by_track.setdefault(track, []).append(score if track in found else -1)
            if region and not found:
                false_scores.append(score)
        for scores in by_track.values():
            region_scores += scores
            track_scores.append(
                sorted(scores, reverse=True)[max(0, int(np.ceil(len(scores) * _LEAST_SHARE_OF_TRACK)) - 1)]
            )

    def area(scores: list[float]) -> float:
        false_before = len(false_scores) - np.searchsorted(np.sort(false_scores), scores)
        return float(np.mean((np.array(scores) >= 0) * np.clip(1 - false_before / frames, 0, 1)))

    return {"rbdc": area(region_scores), "tbdc": area(track_scores)} if region_scores else {}


def _overlap(box: Box, truth: tuple[slice, ...], shape: tuple[int, ...]) -> float:
    rows, columns = truth
    other = np.array([columns.start, rows.start, columns.stop, rows.stop]) / [shape[1], shape[0], shape[1], shape[0]]
    shared = np.prod(np.clip(np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2]), 0, None))
    return float(shared / (np.prod(np.subtract(box[2:], box[:2])) + np.prod(other[2:] - other[:2]) - shared))
