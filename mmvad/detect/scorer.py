"""Score every label at every second of a video."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmvad import tuning
from mmvad.detect.audio import AudioScores, score_audio
from mmvad.detect.calibration import SUSTAIN_SCORE, Anchors, finite_logit, level_of, review_band
from mmvad.detect.contexts import NO_CONTEXT, find_contexts, has_effect
from mmvad.detect.cues import CUES, ZERO_SHOT_WEIGHTS, Cues, gather_cues
from mmvad.detect.descriptions import Matcher
from mmvad.detect.head import Head
from mmvad.detect.scenes import Scenes
from mmvad.models.loaded import Models
from mmvad.policy import Policy
from mmvad.signals.motion import motion_of
from mmvad.signals.observations import Observations, read_only
from mmvad.signals.picture import FrameEmbeddings
from mmvad.stages import StageLog

SCORING = "scoring"
TYPED_LABELS = "typed_labels"

# In logits: more than any margin.
_RULED_OUT = 20
# Before a model that typed labels need, and that could not be loaded, is tried again.
_RETRY_S = 60


@dataclass(frozen=True)
class Scores:
    """Arrays of labels by seconds."""

    fused: np.ndarray
    level: np.ndarray
    """`fused` as thresholds read it. A label's sensitivity moves the picture's part, and no other."""
    visual: np.ndarray
    """`fused` without any sound or speech."""
    is_visible: np.ndarray
    """Whether the picture by itself would sustain an event. Nothing else can be flagged."""
    audio_only: np.ndarray
    """What sound or speech raises by itself."""
    fit: np.ndarray
    """How well each label names the picture, in logits. Only its differences between labels mean anything."""
    context: np.ndarray
    """An index into the policy's contexts, or NO_CONTEXT."""
    scenes: Scenes

    def __post_init__(self) -> None:
        for array in (self.fused, self.level, self.visual, self.is_visible, self.audio_only, self.fit, self.context):
            read_only(array)


class _PictureScores(NamedTuple):
    with_audio: np.ndarray
    alone: np.ndarray
    margin: np.ndarray
    context: np.ndarray
    raised_by_context: np.ndarray
    scenes: Scenes


class Scorer:
    """One policy, ready to score. It loads the image encoder only for a video that has a picture."""

    def __init__(self, policy: Policy, models: Models, head: Head | None) -> None:
        self.policy = policy
        self.models = models
        self._head = head
        self._matcher: Matcher | None = None
        self._retry_at = 0.0

    @property
    def matcher(self) -> Matcher:
        if not self._matcher or (self._matcher.failure and time.monotonic() > self._retry_at):
            self._matcher, self._retry_at = Matcher(self.policy, self.models), time.monotonic() + _RETRY_S
        return self._matcher

    @property
    def head(self) -> Head | None:
        """None also where the head was trained on another encoder."""
        fits = self._head and self._head.card.encoder_fingerprint == self.models.identity("vision")
        return self._head if fits else None

    def prepare(self) -> None:
        values = np.zeros((len(self.policy.labels), 1, len(CUES)), np.float32)
        self._calibrated(Cues(values, self.matcher.vectors[:1], Scenes(np.ones(1, bool))), causal=False)

    def score(
        self, observations: Observations, pictures: FrameEmbeddings, stages: StageLog, causal: bool = False
    ) -> tuple[Scores, AudioScores]:
        """With `causal`, no second's score depends on a later picture."""
        audio = score_audio(observations, self.policy, self.models, stages)
        zeros = np.zeros(audio.speech.shape)
        picture = _PictureScores(zeros, zeros, zeros, np.full(zeros.shape, NO_CONTEXT), zeros, Scenes(zeros[0] == 0))
        if pictures.has_picture.any():
            with stages.running(SCORING):
                matcher = self.matcher
                picture = self._score_picture(observations, pictures, audio, matcher, causal)
                if note := self._note():
                    stages.notes[SCORING] = note
                if matcher.failure:
                    stages.fail(TYPED_LABELS, matcher.failure)
        return self._combined(picture, audio), audio

    def _score_picture(
        self, observations: Observations, pictures: FrameEmbeddings, audio: AudioScores, matcher: Matcher, causal: bool
    ) -> _PictureScores:
        # Footage that looks alike across a cut may be the incident's own lead-in, which sets it off, or padding,
        # which would hide it. So it is scored both ways, and the higher score counts.
        scenes = Scenes.of(pictures.whole)
        shots = scenes.split_at(motion_of(observations, "cut") > 0)
        with_audio = alone = np.zeros(audio.speech.shape)
        for division in (shots, scenes) if (shots.starts != scenes.starts).any() else (scenes,):
            cues = gather_cues(observations, pictures, audio, matcher, division, causal)
            scores = self._calibrated(cues, causal)
            unheard = self._calibrated(cues.without_audio(), causal) if cues.has_audio else scores
            with_audio, alone = np.maximum(with_audio, scores), np.maximum(alone, unheard)
        contexts = find_contexts(pictures, shots, matcher, causal)
        return _PictureScores(with_audio, alone, (cues["whole_best"] + cues["crop_best"]) / 2, *contexts, shots)

    def _combined(self, picture: _PictureScores, audio: AudioScores) -> Scores:
        sensitivity = np.array([[self.policy.sensitivity_of(label)] for label in self.policy.labels])
        kept = ~has_effect(picture.context, self.policy, "ignore")
        audio_only = np.maximum(
            review_band((audio.decisive_sound - tuning.SURE_SOUND) / (1 - tuning.SURE_SOUND)),
            review_band(2 * audio.speech - 1),
        )
        review_only = np.maximum(audio_only, picture.raised_by_context)
        visual = np.maximum(picture.alone, picture.raised_by_context)
        is_visible = np.maximum(level_of(picture.alone, sensitivity), picture.raised_by_context) >= SUSTAIN_SCORE
        return Scores(
            fused=np.maximum(picture.with_audio, review_only) * kept,
            level=np.maximum(level_of(picture.with_audio, sensitivity), review_only) * kept,
            visual=visual * kept,
            is_visible=is_visible & kept,
            audio_only=audio_only * kept,
            fit=(tuning.HEAD_FIT_WEIGHT * finite_logit(visual) + picture.margin - _RULED_OUT * ~kept) / 2,
            context=picture.context,
            scenes=picture.scenes,
        )

    def _calibrated(self, cues: Cues, causal: bool) -> np.ndarray:
        labels, head = self.policy.labels, self.head
        if head:
            logits, anchors = head.logits(cues, labels, causal), map(head.anchors, labels)
        else:
            logits = _zero_shot_logits(cues, causal)
            anchors = map(_zero_shot_anchors, (label.scoring for label in labels))
        scores = np.array([one.scores(row) for one, row in zip(anchors, logits, strict=True)])
        return scores * cues.embeddings.any(axis=1)

    def _note(self) -> str | None:
        if not self.head:
            why = f"the head was trained on {self._head.card.encoder}, not this encoder" if self._head else None
            return f"zero-shot and roughly calibrated: {why or 'no head was chosen'}"
        lost = ", ".join(self.head.lost_inputs)
        return f"the head was trained with inputs that are gone ({lost}); train it again" if lost else None


def _zero_shot_anchors(scoring: str) -> Anchors:
    review, flag = tuning.ZERO_SHOT_ANCHORS[scoring]
    return Anchors(review=review, flag=flag)


def _zero_shot_logits(cues: Cues, causal: bool) -> np.ndarray:
    now, starts = cues.values @ ZERO_SHOT_WEIGHTS, cues.scenes.starts
    before = np.where(starts, now, np.roll(now, 1, axis=1))
    after = np.where(np.roll(starts, -1), now, np.roll(now, -1, axis=1))
    return now + tuning.ZERO_SHOT_SMOOTHING * ((before if causal else np.maximum(before, after)) - now)
