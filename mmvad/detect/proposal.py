"""Propose: the candidates in one video under one policy, with all that they rest on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mmvad.detect.audio import AudioScores, score_audio
from mmvad.detect.candidates import Candidate, find_candidates, scene_candidates, scene_scores
from mmvad.detect.head import PROPOSER
from mmvad.detect.scorer import Scorer
from mmvad.detect.scores import Glance, Scores, combine
from mmvad.detect.specialists import CLASSES, unclassified, with_classes
from mmvad.policy import Policy
from mmvad.report import NOT_YET_VERIFIED, Stage
from mmvad.signals.observations import UNFINISHED, Observations, read_only
from mmvad.signals.picture import FrameEmbeddings
from mmvad.signals.scanner import DECODE, Scan
from mmvad.stages import Progress, StageLog, no_progress, skipped

SCORING = "scoring"
TYPED_LABELS = "typed_labels"


@dataclass(frozen=True, kw_only=True)
class Detection:
    """Each verifier makes a revised one."""

    scorer: Scorer
    observations: Observations
    pictures: FrameEmbeddings
    audio: AudioScores
    glance: Glance
    scores: Scores
    timeline: np.ndarray
    candidates: tuple[Candidate, ...]
    rejected: tuple[Candidate, ...] = ()
    stages: Mapping[str, Stage]
    failures: Mapping[str, str]
    """Why each stage that could have raised a candidate did not examine the whole video."""
    scoring_errors: tuple[Exception, ...]
    """Those of them that arose after the scan."""

    @property
    def policy(self) -> Policy:
        return self.scorer.policy

    def row_of(self, candidate: Candidate) -> int | None:
        """Its label's row in the scores. A scene's anomaly has none, nor has an incident that no label fits."""
        labels = self.policy.labels
        return labels.index(candidate.label) if candidate.raised_by != "scene" and candidate.label in labels else None


def propose(scan: Scan, scorer: Scorer, progress: Progress = no_progress) -> Detection:
    """Generously: until it is verified, whatever the picture makes suspect is a candidate for review."""
    observations, log = scan.observations, StageLog()
    if scan.frames:
        observations = with_classes(observations, scorer.policy, scorer.models, scan.frames, log, progress)
    waiting = {CLASSES: skipped(NOT_YET_VERIFIED)} if unclassified(observations, scorer.policy) else {}
    pictures = FrameEmbeddings.of(observations)
    audio = score_audio(observations, scorer.policy, scorer.models, log)
    glance = Glance.blind(audio.speech.shape)
    if pictures.has_picture.any():
        with log.running(SCORING):
            glance = scorer.glance(observations, pictures, audio, causal=scan.is_live)
            if note := scorer.note(PROPOSER, glance.cues[0]):
                log.notes[SCORING] = note
            if failure := scorer.matcher.failure:
                log.fail(TYPED_LABELS, failure)
    scores = combine(glance, audio, scorer.policy)
    unfinished = [name for name, signal in observations.signals.items() if signal.model == UNFINISHED]
    stages = {**observations.stages, **waiting, **log.stages()}
    return Detection(
        scorer=scorer,
        observations=observations,
        pictures=pictures,
        audio=audio,
        glance=glance,
        scores=scores,
        timeline=timeline_of(scores, observations),
        candidates=candidates_of(scores, scorer.policy, observations),
        stages=stages,
        scoring_errors=tuple(log.errors.values()),
        failures={
            name: stage.reason or ""
            for name, stage in stages.items()
            if stage.status == "failed" and name in (DECODE, *unfinished, *log.errors)
        },
    )


def timeline_of(scores: Scores, observations: Observations) -> np.ndarray:
    return read_only(np.maximum(scores.fused.max(axis=0), scene_scores(observations)))


def candidates_of(scores: Scores, policy: Policy, observations: Observations) -> tuple[Candidate, ...]:
    return in_order(find_candidates(scores, policy, observations) + scene_candidates(observations, policy))


def in_order(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
    return tuple(sorted(candidates, key=lambda one: (one.start_s, -one.score)))
