"""Score every label at every second of a video."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from mmvad.detect.calibration import (
    FLAG_SCORE,
    REVIEW_SCORE,
    ZERO_SHOT_DESCRIBED,
    ZERO_SHOT_TYPED,
    calibrate,
    likeness_to_previous,
    variety_of,
)
from mmvad.detect.cues import CUES, ZERO_SHOT_WEIGHTS, Cues, gather_cues, within_scene
from mmvad.detect.descriptions import Matcher
from mmvad.detect.head import Head
from mmvad.detect.hearing import HEARD, Hearing, hear
from mmvad.features import Features
from mmvad.models.graphs import unit
from mmvad.models.loaded import Models
from mmvad.policy import Label, Policy

NO_CONTEXT = -1
UNUSUAL = Label(name="unusual", severity="low")

# A sound must be this sure to raise an event with nothing on screen.
SURE_SOUND = 0.9
_NEW_SCENE = 0.72
_CONTEXT_REACH_S = 6
# In logits. A context must lead harmless scenes by this, and trail the label by no more.
_CONTEXT_LEAD = 1.5


@dataclass(frozen=True)
class Scores:
    """Arrays of labels by seconds."""

    policy: Policy
    fused: np.ndarray
    seen: np.ndarray
    """The same without any sound or speech."""
    heard: np.ndarray
    """What sound or speech raises by itself."""
    fit: np.ndarray
    """How well each label names the picture, in logits. Only its differences between labels mean anything."""
    cuts: np.ndarray
    """Whether each second begins a new scene."""
    context: np.ndarray
    """An index into the policy's contexts, or NO_CONTEXT."""
    hearing: Hearing


class Scorer:
    def __init__(self, policy: Policy, models: Models, head: Head | None) -> None:
        self.policy = policy
        self.matcher = Matcher(policy, models)
        self.models = models
        self.head = head if head and head.card.encoder_fingerprint == models.vision.checkpoint.fingerprint else None
        self.note = None
        if not self.head:
            why = f"the head was trained on {head.card.encoder}, not this encoder" if head else "no head was chosen"
            self.note = f"zero-shot and roughly calibrated: {why}"

    def score(self, features: Features, causal: bool = False) -> Scores:
        """With `causal`, no second's score depends on a later picture."""
        hearing = hear(features, self.policy, self.models)
        cues = gather_cues(features, self.matcher, hearing, causal)
        variety = variety_of(features.whole)
        fused = self._calibrated(cues, causal, variety) * features.seen
        seen = self._calibrated(cues.unheard(), causal, variety) * features.seen if cues.has_heard() else fused
        context, raised_by_context = self._contexts(features, causal)
        seen = np.maximum(seen, raised_by_context)
        heard_alone = np.maximum(
            _for_review((hearing.decisive_sound - SURE_SOUND) / (1 - SURE_SOUND)),
            _for_review((hearing.speech - HEARD) / (1 - HEARD)),
        )
        fused = np.maximum.reduce([fused, seen, heard_alone])
        ignored = np.isin(context, [at for at, one in enumerate(self.policy.contexts) if one.effect == "ignore"])
        # The head finds incidents better than the descriptions do, but names them worse.
        named = cues.values[..., [CUES.index("whole_best"), CUES.index("crop_best")]].mean(axis=-1)
        fit = (logit(seen.clip(1e-6, 1 - 1e-6)) / 2 + named - 20 * ignored) / 2
        cuts = np.r_[True, likeness_to_previous(features.whole) < _NEW_SCENE]
        scores = Scores(
            self.policy, fused * ~ignored, seen * ~ignored, heard_alone * ~ignored, fit, cuts, context, hearing
        )
        return _with_unusual(scores, features) if features.departures else scores

    def prepare(self) -> None:
        self.logits(Cues(np.zeros((len(self.policy.labels), 1, len(CUES)), np.float32), self.matcher.vectors[:1]))

    def logits(self, cues: Cues, causal: bool = False) -> np.ndarray:
        if self.head:
            return self.head.logits(cues, self.policy.labels, causal)
        logits = np.pad(cues.values @ ZERO_SHOT_WEIGHTS, [(0, 0), (1, 1)], mode="edge")
        before, now, after = logits[:, :-2], logits[:, 1:-1], logits[:, 2:]
        # Smoothed with the stronger neighbour, so that two seconds of an incident are not averaged away.
        return 0.7 * now + 0.3 * (before if causal else np.maximum(before, after))

    def _calibrated(self, cues: Cues, causal: bool, variety: float) -> np.ndarray:
        described, typed, trained = ZERO_SHOT_DESCRIBED, ZERO_SHOT_TYPED, []
        if self.head:
            described, typed, trained = self.head.card.described, self.head.card.typed, self.head.card.labels
        return np.array(
            [
                calibrate(logits, described if label.is_described or label.key in trained else typed, variety)
                for label, logits in zip(self.policy.labels, self.logits(cues, causal), strict=True)
            ]
        )

    def _contexts(self, features: Features, causal: bool) -> tuple[np.ndarray, np.ndarray]:
        """The context of each label and second, and the scores that contexts raise by themselves."""
        labels, directions = self.policy.labels, unit(features.whole)
        over_everyday, over_labels = (
            within_scene(lead, directions, _CONTEXT_REACH_S, full_weight=0.2, causal=causal)
            for lead in self.matcher.context_leads(features.views)
        )
        found = np.full((len(labels), len(features)), NO_CONTEXT)
        best_lead, raised = np.zeros(found.shape), np.zeros(found.shape)
        for index, context in enumerate(self.policy.contexts):
            for row, label in enumerate(labels):
                # A brawl at a match fits the label's descriptions better than the context's, and stays a fight.
                lead = np.minimum(over_everyday[index] - _CONTEXT_LEAD, over_labels[index, row] + _CONTEXT_LEAD)
                lead *= context.applies_to(label)
                found[row, lead > best_lead[row]] = index
                best_lead[row] = np.maximum(best_lead[row], lead)
                if context.counts_as and context.counts_as.casefold() == label.key:
                    raised[row] = np.maximum(raised[row], _for_review((over_everyday[index] - 2 * _CONTEXT_LEAD) / 5))
        return found, raised


def _with_unusual(scores: Scores, features: Features) -> Scores:
    """Departures from a learned scene, as one more label."""
    track = np.array([[departure.score for departure in features.departures]])
    return replace(
        scores,
        policy=scores.policy.model_copy(update={"labels": (*scores.policy.labels, UNUSUAL)}),
        fused=np.r_[scores.fused, track],
        seen=np.r_[scores.seen, track],
        heard=np.r_[scores.heard, 0 * track],
        fit=np.r_[scores.fit, 0 * track - 100],
        context=np.r_[scores.context, np.full(track.shape, NO_CONTEXT)],
    )


def _for_review(strength: np.ndarray) -> np.ndarray:
    """Evidence that a person should check but that cannot flag alone. Strength 0 to 1 spans the review band."""
    band = REVIEW_SCORE + (FLAG_SCORE - 0.01 - REVIEW_SCORE) * np.minimum(strength, 1)
    return np.where(strength >= 0, band, 0)
