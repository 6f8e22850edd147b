"""Join what the picture, the verifier and the sound say into the scores that events are made from."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from mmvad import tuning
from mmvad.detect.audio import AudioScores
from mmvad.detect.calibration import SUSTAIN_SCORE, finite_logit, level_of, review_band, score_at
from mmvad.detect.contexts import NO_CONTEXT, has_effect
from mmvad.detect.cues import Cues
from mmvad.detect.descriptions import RULED_OUT
from mmvad.detect.runs import runs
from mmvad.detect.scenes import Scenes
from mmvad.policy import Policy
from mmvad.signals.observations import read_only


class Rating(NamedTuple):
    """What one ranker makes of the picture: labels by seconds."""

    with_audio: np.ndarray
    alone: np.ndarray
    margin: np.ndarray


@dataclass(frozen=True)
class Glance:
    """What the scan alone says about the picture."""

    rating: Rating
    cues: tuple[Cues, ...]
    """One for each way of dividing the video into scenes."""
    corrections: np.ndarray
    context: np.ndarray
    raised_by_context: np.ndarray
    scenes: Scenes
    classified: np.ndarray
    """What each label's own classifier says, which needs no second look."""

    @classmethod
    def blind(cls, shape: tuple[int, ...]) -> Self:
        zeros = np.zeros(shape)
        no_context, one_scene = np.full(shape, NO_CONTEXT), Scenes(zeros[0] == 0)
        return cls(Rating(zeros, zeros, zeros), (), zeros, no_context, zeros, one_scene, zeros)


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
    margin: np.ndarray
    """How far its descriptions lead the harmless ones."""
    context: np.ndarray
    """An index into the policy's contexts, or NO_CONTEXT."""
    suspicion: np.ndarray
    """The level that the scan alone gives, where that is enough to want a look; elsewhere zero."""
    is_unverified: np.ndarray
    """Suspect, with no look that stands for it. Its level is then in the review band."""
    scenes: Scenes

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                read_only(array)


def combine(
    glance: Glance,
    audio: AudioScores,
    policy: Policy,
    verified: Rating | None = None,
    looked_at: np.ndarray | bool = False,
) -> Scores:
    """`verified` replaces the scan's rating in the seconds that were `looked_at`."""
    sensitivity = np.array([[policy.sensitivity_of(label)] for label in policy.labels])
    kept = ~has_effect(glance.context, policy, "ignore")
    # A low sensitivity verifies no less, so that lowering it changes no score.
    suspicion = level_of(glance.rating.with_audio, sensitivity.clip(min=0.5)) * kept
    suspicion *= suspicion >= tuning.PROPOSAL_SCORE
    # The verifier may give an incident any competing label, but adds no other that the scan did not suspect.
    competes = np.array([[label.competes] for label in policy.labels])
    where = looked_at & (np.where(competes, (suspicion * competes).max(axis=0), suspicion) > 0)
    rating = Rating(*np.where(where, verified or glance.rating, glance.rating))
    with_audio, alone = (
        np.where(glance.corrections == 0, one, expit(finite_logit(one) + glance.corrections)) for one in rating[:2]
    )
    with_audio, alone = (_from_onsets(one, sensitivity, policy, glance.scenes) for one in (with_audio, alone))
    levels = level_of(with_audio, sensitivity)
    is_seen = level_of(alone, sensitivity)
    # What a team has corrected needs no other verifier.
    is_unverified = (suspicion > 0) & ~where & (glance.corrections == 0)
    doubt = review_band((suspicion - tuning.PROPOSAL_SCORE) / (1 - tuning.PROPOSAL_SCORE))
    audio_only = np.maximum(
        review_band((audio.decisive_sound - tuning.SURE_SOUND) / (1 - tuning.SURE_SOUND)),
        review_band(2 * audio.speech - 1),
    )
    review_only = np.maximum(audio_only, glance.raised_by_context)
    visual = np.maximum(alone, glance.raised_by_context)
    is_visible = is_seen >= np.where(is_unverified, tuning.PROPOSAL_SCORE, SUSTAIN_SCORE)
    classified = glance.classified
    classified_level = level_of(classified, sensitivity) * (classified > 0)
    return Scores(
        fused=np.max([np.where(is_unverified, doubt, with_audio), review_only, classified], axis=0) * kept,
        level=np.max([np.where(is_unverified, doubt, levels), review_only, classified_level], axis=0) * kept,
        visual=np.maximum(np.where(is_unverified, np.minimum(visual, doubt), visual), classified) * kept,
        is_visible=(is_visible | (glance.raised_by_context > 0) | (classified_level >= SUSTAIN_SCORE)) & kept,
        audio_only=audio_only * kept,
        fit=(tuning.HEAD_FIT_WEIGHT * finite_logit(visual) + rating.margin - RULED_OUT * ~kept) / 2,
        margin=rating.margin,
        context=glance.context,
        suspicion=suspicion,
        is_unverified=is_unverified,
        scenes=glance.scenes,
    )


def _from_onsets(scores: np.ndarray, sensitivity: np.ndarray, policy: Policy, scenes: Scenes) -> np.ndarray:
    """Nothing shows before a sudden incident, however like one its road looks. It starts halfway up to its peak."""
    scores = scores.copy()
    for row in (row for row, label in enumerate(policy.labels) if label.motion == "sudden"):
        sustained = score_at(SUSTAIN_SCORE, sensitivity[row, 0])
        for shot in (one for one in scenes.slices() if scores[row, one].max() >= sustained):
            for start, stop in runs(scores[row, shot] >= sustained):
                track = scores[row, shot][start:stop]
                rising = finite_logit(track[: track.argmax() + 1])
                halfway = min((rising.min() + rising[-1]) / 2, rising[-1] - tuning.ONSET_LOGITS)
                track[: (rising >= halfway).argmax()] *= sustained
    return scores
