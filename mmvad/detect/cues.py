"""The head's inputs. Each means the same for every label, so that the head serves labels it never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmvad import tuning
from mmvad.detect.audio import AudioScores
from mmvad.detect.descriptions import MARGINS, Matcher
from mmvad.detect.scenes import Scenes
from mmvad.signals.looks import NO_LOOK, Looks
from mmvad.signals.motion import motion_of
from mmvad.signals.observations import Observations
from mmvad.signals.picture import FrameEmbeddings

AUDIO_CUES = ("sound", "speech")
# Only version 1 heads weigh these.
TYPED_CUES = ("typed", "whole_mean", "crop_mean")


@dataclass(frozen=True)
class Cues:
    values: Mapping[str, np.ndarray]
    """By name, labels by seconds. A head names its inputs, so a cue can come or go without invalidating it."""
    embeddings: np.ndarray
    """For each second; zero where the cues do not hold, as where there is no picture."""
    scenes: Scenes

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[name]

    @property
    def holds(self) -> np.ndarray:
        return np.asarray(self.embeddings.any(axis=1))

    def stacked(self, names: Sequence[str]) -> np.ndarray:
        """Labels by seconds by names. A cue that no longer exists is zero."""
        blank = np.zeros_like(self["sound"])
        return np.stack([self.values.get(name, blank) for name in names], axis=-1, dtype=np.float32)

    def without_audio(self) -> Self:
        return replace(self, values={**self.values, **{name: 0 * self[name] for name in AUDIO_CUES}})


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
    return Cues({name: np.broadcast_to(one, shape) for name, one in cues.items()}, pictures.mean, scenes)


def with_looks(cues: Cues, looks: Looks, large: Matcher, video: Matcher) -> Cues:
    """The verifier's inputs. They hold only in the seconds that a look stands for."""
    look = looks.standing_for
    margins = (large.margins(looks.whole) + large.margins(looks.crop)) / 2
    # The video model knows actions, and must not talk down a fire or a gun. What is typed may be either.
    is_action = np.array([[label.motion != "any" or label.scoring == "typed"] for label in video.policy.labels])
    action = video.margins(looks.video)[:, :2].mean(axis=1)
    added = {"video": np.where(is_action, action, action.clip(min=0))[:, look]}
    for at, name in enumerate(MARGINS[:2]):
        # Between looks, the larger encoder is taken to rise and fall as the smaller one does.
        small = (cues[f"whole_{name}"] + cues[f"crop_{name}"]) / 2
        added[f"large_{name}"] = small + (margins[:, at] - small[:, looks.seconds])[:, look]
    embeddings = np.c_[looks.video, (looks.whole + looks.crop) / 2][look] * (look != NO_LOOK)[:, None]
    return Cues({**cues.values, **added}, embeddings, cues.scenes)


def _lingering(values: np.ndarray) -> np.ndarray:
    later = (share * np.pad(values, (delay, 0))[: len(values)] for delay, share in enumerate(tuning.BURST_DECAY, 1))
    return np.maximum.reduce([values, *later]).clip(min=0)


def _spread(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, 0), (1, 1)])
    return np.maximum.reduce([padded[:, :-2], values, padded[:, 2:]])
