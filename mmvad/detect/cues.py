"""The head's inputs. Each means the same for every label, so that the head serves labels it never saw."""

from dataclasses import dataclass

import numpy as np

from mmvad.detect.descriptions import MARGINS, Matcher
from mmvad.detect.hearing import Hearing
from mmvad.features import Features
from mmvad.media.motion import MEASURES

# Each measure enters as log(1 + value / unit).
_MOTION_UNITS = {
    "speed": 0.05, "jolt": 0.05, "erratic": 0.15, "reversal": 0.08, "disorder": 0.15, "moving_share": 0.05,
    "camera_speed": 0.02, "flash": 0.02,
}  # fmt: skip
_BASELINE_S = 12
# In logits: about the most that the choice of frame, or its compression, moves a margin.
_FLICKER = 1.5
_MOTION = (*_MOTION_UNITS, "still")

SEEN_CUES = (
    *(f"whole_{name}" for name in MARGINS),
    *(f"crop_{name}" for name in MARGINS),
    *(f"motion_{name}" for name in _MOTION),
    *(f"violent_{name}" for name in (*_MOTION, "label")),
    "sudden_burst",
    "rise",
    "typed",
)
HEARD_CUES = ("sound", "speech")
CUES = SEEN_CUES + HEARD_CUES

# Scoring without a head; also where training starts.
_ZERO_SHOT = {
    "whole_best": 0.25, "whole_broad": 0.25, "crop_best": 0.25, "crop_broad": 0.25,
    "violent_jolt": 0.1, "violent_erratic": 1.0, "violent_reversal": 0.5, "violent_disorder": 0.1,
    "violent_label": -0.5, "sudden_burst": 0.6, "rise": 0.2, "sound": 1.0, "speech": 1.5,
}  # fmt: skip
ZERO_SHOT_WEIGHTS = np.array([_ZERO_SHOT.get(name, 0.0) for name in CUES], np.float32)


@dataclass(frozen=True)
class Cues:
    values: np.ndarray
    """Labels by seconds by CUES."""
    views: np.ndarray
    """Seconds by embedding: both views' mean; zero where there is no picture."""

    def has_heard(self) -> bool:
        return bool(self.values[..., len(SEEN_CUES) :].any())

    def unheard(self) -> "Cues":
        return Cues(self.values * np.isin(CUES, SEEN_CUES), self.views)


def gather_cues(features: Features, matcher: Matcher, hearing: Hearing, causal: bool = False) -> Cues:
    labels = matcher.policy.labels
    motion = np.column_stack(
        [
            *(np.log1p(features.motion[:, MEASURES.index(name)] / unit) for name, unit in _MOTION_UNITS.items()),
            features.motion[:, MEASURES.index("speed")] == 0,
        ]
    )
    violent, sudden = (
        np.array([label.motion == kind for label in labels])[:, None, None] for kind in ("violent", "sudden")
    )
    typed = np.array([not label.is_described for label in labels])[:, None, None]
    shape = (len(labels), len(features))
    whole, crop = (_evened(matcher.margins(view), view, causal) for view in (features.whole, features.crop))
    # The lead over an average scene helps a few typed words. For described labels it teaches "grainy means harmful".
    for margins in (whole, crop):
        margins[..., MARGINS.index("mean")] *= typed[..., 0]
    parts = [
        whole,
        crop,
        motion,
        violent * np.column_stack([motion - 1, np.ones(len(motion))]),
        sudden * _lingering(_rise(motion[None, :, _MOTION.index("jolt")], features.whole))[..., None],
        _rise((whole + crop)[..., :2].mean(axis=-1) / 2, features.whole)[..., None],
        typed,
        # A sound says something about the seconds beside it too. Silence and a missing track are both zero.
        _spread(hearing.related_sound)[..., None],
        _spread(hearing.speech)[..., None],
    ]
    values = np.concatenate([np.broadcast_to(part, (*shape, part.shape[-1])) for part in parts], -1, dtype=np.float32)
    return Cues(values, matcher.steadied(features.views))


def _evened(margins: np.ndarray, embeddings: np.ndarray, causal: bool) -> np.ndarray:
    """Averaged with the seconds beside it in the same scene, but only so far: one clear second still stands out."""
    by_second = margins.swapaxes(1, 2)
    average = within_scene(by_second, embeddings.astype(np.float32), 1, full_weight=0.2, causal=causal)
    return average.clip(by_second - _FLICKER, by_second + _FLICKER).swapaxes(1, 2)


def _rise(margins: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """How far each margin stands above its level earlier in the same scene: some roads always look like a crash."""
    return margins - within_scene(margins, whole.astype(np.float32), _BASELINE_S, full_weight=0.1, causal=True)


def within_scene(
    values: np.ndarray, directions: np.ndarray, reach_s: int, full_weight: float, causal: bool
) -> np.ndarray:
    """Averages each second (the last axis) with the nearby seconds that look like it.

    A neighbour counts by its cosine above 0.7, up to `full_weight`, which is the second's own weight.
    """
    total, weights = values * full_weight, np.full(len(directions), full_weight)
    for gap in range(1, min(reach_s + 1, len(directions))):
        likeness = np.clip(np.einsum("sd,sd->s", directions[gap:], directions[:-gap]) - 0.7, 0, full_weight)
        total[..., gap:] += likeness * values[..., :-gap]
        weights[gap:] += likeness
        if not causal:
            total[..., :-gap] += likeness * values[..., gap:]
            weights[:-gap] += likeness
    return total / weights


def _lingering(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, 0), (2, 0)])
    return np.maximum.reduce([padded[:, :-2] * 0.6, padded[:, 1:-1] * 0.9, values, np.zeros_like(values)])


def _spread(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, 0), (1, 1)])
    return np.maximum.reduce([padded[:, :-2], values, padded[:, 2:]])
