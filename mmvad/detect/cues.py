"""The head's inputs. Each means the same for every label, so that the head serves labels it never saw."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmvad import tuning
from mmvad.detect.audio import AudioScores
from mmvad.detect.descriptions import MARGINS, Matcher
from mmvad.detect.scenes import Scenes
from mmvad.signals.motion import motion_of
from mmvad.signals.observations import Observations
from mmvad.signals.picture import FrameEmbeddings

_MOTION = (*tuning.MOTION_UNITS, "still")

# A head lists its inputs by name, so a cue can be added or dropped here without invalidating it.
VISUAL_CUES = (
    *(f"whole_{name}" for name in MARGINS),
    *(f"crop_{name}" for name in MARGINS),
    *(f"motion_{name}" for name in _MOTION),
    *(f"violent_{name}" for name in (*_MOTION, "label")),
    "sudden_burst",
    "rise",
    "typed",
)
AUDIO_CUES = ("sound", "speech")
CUES = VISUAL_CUES + AUDIO_CUES
ZERO_SHOT_WEIGHTS = np.array([tuning.ZERO_SHOT_WEIGHTS.get(name, 0.0) for name in CUES], np.float32)


@dataclass(frozen=True)
class Cues:
    values: np.ndarray
    """Labels by seconds by CUES."""
    embeddings: np.ndarray
    """For each second, both views' mean; zero where there is no picture."""
    scenes: Scenes

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[..., CUES.index(name)]

    @property
    def has_audio(self) -> bool:
        return bool(self.values[..., len(VISUAL_CUES) :].any())

    def without_audio(self) -> Self:
        return replace(self, values=self.values * np.isin(CUES, VISUAL_CUES))


def gather_cues(
    observations: Observations,
    pictures: FrameEmbeddings,
    audio: AudioScores,
    matcher: Matcher,
    scenes: Scenes,
    causal: bool = False,
) -> Cues:
    labels = matcher.policy.labels
    violent, sudden = (np.array([[label.motion == kind] for label in labels]) for kind in ("violent", "sudden"))
    typed = np.array([[label.scoring == "typed"] for label in labels])
    cues: dict[str, np.ndarray] = {"typed": typed, "violent_label": violent}

    for view, embeddings in (("whole", pictures.whole), ("crop", pictures.crop)):
        margins = matcher.margins(embeddings)
        smooth = scenes.average(margins, embeddings, 1, tuning.SMOOTHING_RAMP, causal)
        smooth = smooth.clip(margins - tuning.MARGIN_NOISE, margins + tuning.MARGIN_NOISE)
        cues |= {f"{view}_{name}": smooth[:, at] for at, name in enumerate(MARGINS)}
        # The lead over an average scene helps a few typed words. For described labels it teaches "grainy is harmful".
        cues[f"{view}_mean"] *= typed

    motion = {name: np.log1p(motion_of(observations, name) / unit) for name, unit in tuning.MOTION_UNITS.items()}
    for name, values in (motion | {"still": 1.0 * (motion["speed"] == 0)}).items():
        cues |= {f"motion_{name}": values, f"violent_{name}": violent * (values - 1)}

    def rise(values: np.ndarray) -> np.ndarray:
        return values - scenes.average(values, pictures.whole, tuning.BASELINE_S, tuning.BASELINE_RAMP, causal=True)

    cues["rise"] = rise(np.mean([cues[f"{view}_{name}"] for view in ("whole", "crop") for name in MARGINS[:2]], axis=0))
    cues["sudden_burst"] = sudden * _lingering(rise(motion["jolt"]))
    # A sound says something about the seconds beside it too. Silence and a missing track are both zero.
    cues |= {"sound": _spread(audio.related_sound), "speech": _spread(audio.speech)}

    shape = (len(labels), observations.seconds)
    values = np.stack([np.broadcast_to(cues[name], shape) for name in CUES], axis=-1, dtype=np.float32)
    return Cues(values, matcher.nuisance_filter(pictures.mean), scenes)


def _lingering(values: np.ndarray) -> np.ndarray:
    later = (share * np.pad(values, (delay, 0))[: len(values)] for delay, share in enumerate(tuning.BURST_DECAY, 1))
    return np.maximum.reduce([values, *later]).clip(min=0)


def _spread(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, 0), (1, 1)])
    return np.maximum.reduce([padded[:, :-2], values, padded[:, 2:]])
