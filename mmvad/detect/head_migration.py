"""Fit a stored head to today's format and cues."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmvad.detect.cues import AUDIO_CUES, VISUAL_CUES
from mmvad.policy.migration import v1_weights_key

Weights = dict[str, np.ndarray]

_V1_MARGINS = ("best", "broad", "mean", "nearest")
_V1_MOTION = ("speed", "jolt", "erratic", "reversal", "disorder", "moving_share", "camera_speed", "flash", "still")
_V1_VISUAL_INPUTS = (
    *(f"{view}_{name}" for view in ("whole", "crop") for name in _V1_MARGINS),
    *(f"{kind}_{name}" for kind in ("motion", "violent") for name in _V1_MOTION),
    *("violent_label", "sudden_burst", "rise", "typed"),
)
_V1_WEIGHT_NAMES = {"heard": "audio", "label_looks.weight": "label_direction.weight"}
# Audio weights are stored as logarithms; this is as good as zero.
_SILENT = -20.0


def from_version_1(card: dict[str, Any], weights: Weights) -> tuple[dict[str, Any], Weights]:
    upgraded = {
        "version": 2,
        "visual_inputs": _V1_VISUAL_INPUTS,
        "audio_inputs": ("sound", "speech"),
        "labels": list(map(v1_weights_key, card["labels"])),
    }
    return card | upgraded, {_V1_WEIGHT_NAMES.get(name, name): values for name, values in weights.items()}


def with_inputs(weights: Weights, visual: Sequence[str], audio: Sequence[str]) -> Weights:
    """Moves each input's weights to its cue's place. A cue that the head never had gets none."""

    def moved(name: str, stored: Sequence[str], wanted: Sequence[str], blank: float = 0.0) -> np.ndarray:
        values = weights[name]
        columns = dict(zip(stored, values.T, strict=False))
        absent = np.full_like(values.T[0], blank)
        # Any columns after the inputs' are the layer's own.
        return np.stack([*(columns.get(cue, absent) for cue in wanted), *values.T[len(stored) :]], axis=-1)

    return (
        weights
        | {name: moved(name, visual, VISUAL_CUES) for name in ("prior", "shared.weight", "fuse.0.weight")}
        | {"audio": moved("audio", audio, AUDIO_CUES, _SILENT)}
    )
