"""Training batches: short clips by themselves, and long sequences spliced from several."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mmvad.detect.audio import score_audio
from mmvad.detect.cues import CUES, Cues, gather_cues
from mmvad.detect.descriptions import Matcher
from mmvad.detect.scenes import Scenes
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy
from mmvad.signals.motion import MOTION
from mmvad.signals.observations import Observations, Signal
from mmvad.signals.picture import FrameEmbeddings
from mmvad.stages import StageLog
from mmvad.training.examples import Example

_MOST_CAPTIONS = 150
_TYPED_PER_SEQUENCE = 8
_STILL_SHARE = 0.1
_OTHER_LABEL_WEIGHT = 0.3
_OUTSIDE_SPAN_WEIGHT = 0.5


@dataclass(frozen=True)
class Clip:
    example: Example
    cues: Cues
    as_stills: Cues
    """The same without movement, as a photograph or a paused video would be."""
    targets: np.ndarray
    """Per label: 1 if present, minus a weight if absent, 0 if unknown."""


@dataclass(frozen=True)
class Batch:
    cues: np.ndarray
    embeddings: np.ndarray
    labels: np.ndarray
    # A bag is some seconds of one sequence, with a target for each of that sequence's labels.
    bag_sequence: np.ndarray
    bag_seconds: np.ndarray
    bag_targets: np.ndarray
    bag_k: np.ndarray
    """How many of a bag's top seconds must agree with its target."""


class Curriculum:
    """The policy's labels, followed by stand-ins for labels that users will type: bare names and captions."""

    def __init__(self, policy: Policy, examples: list[Example], models: Models) -> None:
        self.policy = policy
        self._models = models
        self._keys = [label.key for label in policy.labels]
        typed = {text: label.key for label in policy.labels for text in label.descriptions[:2]}
        captions = sorted({example.caption for example in examples if example.caption})[:_MOST_CAPTIONS]
        self._meanings = [*self._keys, *typed.values(), *captions]
        self._first_caption = len(self._meanings) - len(captions)
        self.labels = (*policy.labels, *(Label(name=text[:500]) for text in (*typed, *captions)))
        self._matcher = Matcher(policy.model_copy(update={"labels": self.labels}), models)

    def clip(self, example: Example, observations: Observations) -> Clip:
        stages, pictures = StageLog(), FrameEmbeddings.of(observations)
        audio = score_audio(observations, self._matcher.policy, self._models, stages)
        if error := next(iter(stages.errors.values()), self._matcher.failure):
            raise error
        scenes = Scenes.of(pictures.whole)
        cues = gather_cues(observations, pictures, audio, self._matcher, scenes)
        motionless = observations.with_signal(MOTION, Signal())
        still_cues = gather_cues(motionless, replace(pictures, crop=pictures.whole), audio, self._matcher, scenes)
        targets = np.array([self._target(example, index) for index in range(len(self.labels))], np.float32)
        return Clip(example, cues, still_cues, targets)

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


class Splicer:
    def __init__(self, clips: list[Clip], described: int, random: np.random.Generator) -> None:
        self._clips = clips
        self._described = described
        self._random = random
        # Large sources and common labels are drawn less than their share, so that they do not set everything.
        group_sizes = Counter((clip.example.group, clip.example.labels) for clip in clips)
        chances = np.array([group_sizes[clip.example.group, clip.example.labels] ** -0.5 for clip in clips])
        kinds = np.array([str(clip.example.labels) for clip in clips])
        for kind in set(kinds) - {"()"}:
            chances[kinds == kind] /= chances[kinds == kind].sum() ** 0.4
        for side in (kinds == "()", kinds != "()"):
            chances[side] /= chances[side].sum()
        chances[kinds == "()"] *= 1.5
        self._chances = chances / chances.sum()

    def batch(self, sequences: int, seconds: int, spliced: bool) -> Batch:
        first = self._clips[0]
        count = min(len(first.targets), self._described + _TYPED_PER_SEQUENCE)
        cues = np.zeros((sequences, count, seconds, len(CUES)), np.float32)
        embeddings = np.zeros((sequences, seconds, first.cues.embeddings.shape[1]), np.float32)
        labels = np.zeros((sequences, count), np.int64)
        bags = []
        for sequence in range(sequences):
            pieces = self._pieces(seconds, spliced)
            labels[sequence] = chosen = self._choose_labels([clip for clip, _ in pieces], count)
            at = 0
            for clip, taken in pieces:
                source = clip.as_stills if self._random.random() < _STILL_SHARE else clip.cues
                place = slice(at, at + len(taken))
                cues[sequence, :, place] = source.values[chosen[:, None], taken]
                embeddings[sequence, place] = source.embeddings[taken]
                for members, targets in _bags(clip, taken):
                    mask = np.zeros(seconds, bool)
                    mask[place] = members & source.embeddings[taken].any(axis=1)
                    if mask.any():
                        k = mask.sum() if clip.example.spans else 1 + mask.sum() // 8
                        bags.append((sequence, mask, targets[chosen], k))
                at = place.stop
        return Batch(cues, embeddings, labels, *map(np.array, zip(*bags, strict=True)))

    def _pieces(self, seconds: int, spliced: bool) -> list[tuple[Clip, np.ndarray]]:
        pieces = []
        for index in self._random.choice(len(self._clips), seconds if spliced else 1, p=self._chances):
            clip = self._clips[index]
            length = len(clip.cues.embeddings)
            taken = min(length, seconds, int(self._random.integers(4, 24)) if spliced else seconds)
            if clip.example.labels and not clip.example.spans:
                # The incident may be anywhere, so a long clip is thinned rather than cut.
                places = ((np.arange(taken) + self._random.random()) * length / taken).astype(int)
            else:
                places = self._random.integers(length - taken + 1) + np.arange(taken)
            pieces.append((clip, places))
            if (seconds := seconds - taken) < 2:
                break
        return pieces

    def _choose_labels(self, clips: list[Clip], count: int) -> np.ndarray:
        present = np.any([clip.targets > 0 for clip in clips], axis=0)[self._described :]
        typed = np.argsort(-(present * 0.9 + self._random.random(len(present))))[: count - self._described]
        return np.r_[np.arange(self._described), self._described + typed]


def _bags(clip: Clip, seconds: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    example, middles = clip.example, seconds + 0.5
    if example.spans:
        inside = example.anomalous_at(middles) | np.isin(seconds, [int(sum(span) / 2) for span in example.spans])
        near = example.anomalous_at(middles - 1) | example.anomalous_at(middles + 1) | inside
        return [(inside, clip.targets), (~near, np.where(clip.targets > 0, -_OUTSIDE_SPAN_WEIGHT, clip.targets))]
    marked = [(np.abs(middles - moment) <= 1, clip.targets) for moment in example.moments]
    return [bag for bag in marked if bag[0].any()] or [(np.ones(len(seconds), bool), clip.targets)]
