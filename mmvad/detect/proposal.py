"""Propose: the candidates in one video under one policy, with all that they rest on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mmvad.detect.audio import AudioScores
from mmvad.detect.candidates import Candidate, find_candidates, scene_candidates, scene_scores
from mmvad.detect.scorer import Scorer, Scores
from mmvad.policy import Policy
from mmvad.report import Stage
from mmvad.signals.observations import UNFINISHED, Observations, read_only
from mmvad.signals.picture import FrameEmbeddings
from mmvad.signals.scanner import DECODE, Scan
from mmvad.stages import StageLog


@dataclass(frozen=True, kw_only=True)
class Detection:
    """Each verifier makes a revised one."""

    scorer: Scorer
    observations: Observations
    pictures: FrameEmbeddings
    audio: AudioScores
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
        """Its label's row in the scores. A scene's anomaly has none, nor has a label that only a verifier gave."""
        labels = self.policy.labels
        return labels.index(candidate.label) if candidate.raised_by != "scene" and candidate.label in labels else None


def propose(scan: Scan, scorer: Scorer) -> Detection:
    observations, log = scan.observations, StageLog()
    pictures = FrameEmbeddings.of(observations)
    scores, audio = scorer.score(observations, pictures, log, causal=scan.is_live)
    candidates = find_candidates(scores, scorer.policy, observations) + scene_candidates(observations, scorer.policy)
    unfinished = [name for name, signal in observations.signals.items() if signal.model == UNFINISHED]
    stages = {**observations.stages, **log.stages()}
    return Detection(
        scorer=scorer,
        observations=observations,
        pictures=pictures,
        audio=audio,
        scores=scores,
        timeline=read_only(np.maximum(scores.fused.max(axis=0), scene_scores(observations))),
        candidates=in_order(candidates),
        stages=stages,
        scoring_errors=tuple(log.errors.values()),
        failures={
            name: stage.reason or ""
            for name, stage in stages.items()
            if stage.status == "failed" and name in (DECODE, *unfinished, *log.errors)
        },
    )


def in_order(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
    return tuple(sorted(candidates, key=lambda one: (one.start_s, -one.score)))
