"""Turn a labelled video into what a ranker learns from: cues, and bags of seconds with a target for each label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmvad.detect.audio import score_audio
from mmvad.detect.cues import Cues, gather_cues, with_looks
from mmvad.detect.head import PROPOSER, VERIFIER
from mmvad.detect.proposal import Detection
from mmvad.detect.scenes import Scenes
from mmvad.detect.scorer import Scorer
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.signals.motion import MOTION
from mmvad.signals.observations import Signal
from mmvad.stages import StageLog
from mmvad.training.examples import Example, fold_of
from mmvad.verify.second_look import every_look

BAG_S = 16

_CHUNK_S = 8
_MOST_CAPTIONS = 150
_TYPED_PER_CLIP = 8
_OTHER_LABEL_WEIGHT = 0.3
_OUTSIDE_SPAN_WEIGHT = 0.5


class Bag(NamedTuple):
    """Its `k` highest seconds must agree with its targets."""

    seconds: np.ndarray
    k: int
    targets: np.ndarray
    weight: float


@dataclass(frozen=True)
class Clip:
    """Its labels are the policy's, and then a few typed ones."""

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
            yield from _chunks(seconds[~near & holds], np.where(self.targets > 0, -_OUTSIDE_SPAN_WEIGHT, -1.0))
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


class Curriculum:
    """The policy's labels, followed by stand-ins for labels that users will type: bare phrases and captions."""

    def __init__(self, policy: Policy, examples: list[Example], models: Models) -> None:
        self.policy = policy
        self._keys = [label.key for label in policy.labels]
        known = [*policy.labels, *(one for one in Policy.default().labels if not policy.label_called(one.name))]
        typed = {text: label.key for label in known for text in label.descriptions[:2]}
        captions = sorted({example.caption for example in examples if example.caption})[:_MOST_CAPTIONS]
        self._meanings = [*self._keys, *typed.values(), *captions]
        self._first_caption = len(self._meanings) - len(captions)
        labels = (*policy.labels, *(Label(name=text[:500]) for text in (*typed, *captions)))
        self._scorer = Scorer(policy.model_copy(update={"labels": labels}), models, None)
        self.labels = labels[: len(policy.labels) + _TYPED_PER_CLIP]
        """As many as a clip has. Each clip's typed ones are its own, but none has weights."""

    def clip(self, example: Example, detection: Detection) -> Clip:
        scorer, stages, observations, pictures = self._scorer, StageLog(), detection.observations, detection.pictures
        audio = score_audio(observations, scorer.policy, scorer.models, stages)
        if error := next(iter(stages.errors.values()), scorer.matcher.failure):
            raise error
        targets = np.array([self._target(example, index) for index in range(len(self._meanings))], np.float32)
        chances = np.random.default_rng(fold_of(example.group, 2**32)).random(len(targets)) + 0.9 * (targets > 0)
        own = len(self._keys)
        rows = np.r_[:own, own + np.argsort(-chances[own:])[:_TYPED_PER_CLIP]]
        scenes, looks = Scenes.of(pictures.whole), every_look(detection, pictures.has_picture)
        assert looks
        motionless, uncropped = observations.with_signal(MOTION, Signal()), replace(pictures, crop=pictures.whole)
        versions = []
        for seen, views, its_looks in (
            (observations, pictures, looks),
            (motionless, uncropped, replace(looks, crop=looks.whole)),
        ):
            cues = gather_cues(seen, views, audio, scorer.matcher, scenes)
            by_stage = {PROPOSER: cues, VERIFIER: with_looks(cues, its_looks, *scorer.look_matchers)}
            versions.append({stage: one.of_labels(rows) for stage, one in by_stage.items()})
        return Clip(example, versions[0], versions[1], targets[rows])

    def keys_of(self, names: Iterable[str]) -> list[str]:
        """A video labelled `fight` teaches the label of that category, whatever it is called."""
        return [label.key if (label := self.policy.label_called(name)) else name.casefold() for name in names]

    def _target(self, example: Example, index: int) -> float:
        meaning = self._meanings[index]
        if index >= self._first_caption:
            return 1 if example.caption == meaning else -1 if example.caption else 0
        if meaning in self.keys_of(example.labels):
            return 1
        if not example.labels:
            return -1
        stands_for = {context.name.casefold(): context.counts_as for context in self.policy.contexts}
        names = self.keys_of(stands_for.get(name) or name for name in example.labels)
        # An incident with a name that the policy lacks might be any of its labels.
        if any(name not in self._keys or self.policy.are_kindred(name, meaning) for name in names):
            return 0
        return -_OTHER_LABEL_WEIGHT
