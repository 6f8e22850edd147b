"""Turn a labelled video into what a ranker learns from: cues, and bags of seconds with a target for each label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmvad.detect.cues import Cues, gather_cues, with_looks
from mmvad.detect.head import PROPOSER, VERIFIER
from mmvad.detect.proposal import Detection
from mmvad.detect.scenes import Scenes
from mmvad.policy import Label, Policy
from mmvad.signals.looks import Looks
from mmvad.signals.motion import MOTION
from mmvad.signals.observations import Observations, Signal
from mmvad.signals.picture import FrameEmbeddings
from mmvad.training.examples import Example
from mmvad.verify.second_look import every_look

BAG_S = 16

_CHUNK_S = 8
_OTHER_LABEL_WEIGHT = 0.3


class Bag(NamedTuple):
    """Its `k` highest seconds must agree with its targets."""

    seconds: np.ndarray
    k: int
    targets: np.ndarray
    weight: float


@dataclass(frozen=True)
class Clip:
    example: Example
    cues: dict[str, Cues]
    """By stage."""
    as_stills: dict[str, Cues]
    """The same without movement, as a photograph or a paused video would be."""
    targets: np.ndarray
    """Per label: 1 if present, minus a weight if absent, 0 if unknown."""

    def bags(self, stage: str) -> Iterator[Bag]:
        example, holds = self.example, self.cues[stage].holds
        seconds = np.arange(len(holds))
        middles = seconds + 0.5
        if not example.labels:
            yield from _chunks(seconds[holds], self.targets)
        elif example.spans:
            inside = example.anomalous_at(middles) | np.isin(seconds, [int(sum(span) / 2) for span in example.spans])
            near = example.anomalous_at(middles - 1) | example.anomalous_at(middles + 1) | inside
            yield from (
                bag._replace(k=(len(bag.seconds) + 1) // 2) for bag in _chunks(seconds[inside & holds], self.targets)
            )
            # The quiet stretches of a long video are the hardest negatives: the same camera, with nothing happening.
            yield from _chunks(seconds[~near & holds], -np.ones_like(self.targets))
        else:
            marked = [seconds[(np.abs(middles - moment) <= 1) & holds] for moment in example.moments]
            for some in [one for one in marked if len(one)] or [seconds[holds]][: int(holds.any())]:
                # The incident may be anywhere, so a long clip is thinned rather than cut.
                some = some[np.linspace(0, len(some) - 1, min(BAG_S, len(some))).astype(int)]
                yield Bag(some, 1 + len(some) // _CHUNK_S, self.targets, 1)


def _chunks(seconds: np.ndarray, targets: np.ndarray) -> list[Bag]:
    """A long video counts for more than a short one, but not in proportion."""
    count = max(1, round(len(seconds) / _CHUNK_S))
    return [Bag(some, 1, targets, count**-0.5) for some in np.array_split(seconds, count) if len(some)]


def clip_of(example: Example, detection: Detection) -> Clip:
    """The detection must hold the video's looks."""
    scorer, observations, pictures = detection.scorer, detection.observations, detection.pictures
    scenes, looks = Scenes.of(pictures.whole), every_look(detection, pictures.has_picture)
    assert looks

    def by_stage(seen: Observations, views: FrameEmbeddings, looks: Looks) -> dict[str, Cues]:
        cues = gather_cues(seen, views, detection.audio, scorer.matcher, scenes)
        return {PROPOSER: cues, VERIFIER: with_looks(cues, looks, *scorer.look_matchers)}

    motionless = observations.with_signal(MOTION, Signal())
    return Clip(
        example,
        cues=by_stage(observations, pictures, looks),
        as_stills=by_stage(motionless, replace(pictures, crop=pictures.whole), replace(looks, crop=looks.whole)),
        targets=np.array([_target(example, label, scorer.policy) for label in scorer.policy.labels], np.float32),
    )


def _target(example: Example, label: Label, policy: Policy) -> float:
    if not example.labels:
        return -1
    if label in map(policy.label_called, example.labels):
        return 1
    stands_for = {context.name.casefold(): context.counts_as for context in policy.contexts}
    names = [stands_for.get(name) or name for name in example.labels]
    # An incident with a name that the policy lacks might be any of its labels.
    if any(not policy.label_called(name) or policy.are_kindred(name, label.name) for name in names):
        return 0
    return -_OTHER_LABEL_WEIGHT
