"""Explain: each candidate becomes an event, with its evidence and then its text."""

from dataclasses import dataclass

import numpy as np

from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import moment_at
from mmvad.detect.proposal import Detection
from mmvad.explain.anomalies import anomaly_evidence, anomaly_frames
from mmvad.explain.evidence import key_frames, visual_evidence
from mmvad.explain.sentences import with_text
from mmvad.explain.summary import describe_scene
from mmvad.report import Event, Evidence, KeyFrame, Stage
from mmvad.signals.scene.extractor import SCENE
from mmvad.stages import StageLog
from mmvad.verify.llm import LLM

EXPLAIN = "explain"


@dataclass(frozen=True)
class Explanation:
    events: tuple[Event, ...]
    """One for each candidate, in order."""
    rejected: tuple[Event, ...]
    scene: str
    """What a video with no event seems to show."""
    stages: dict[str, Stage]


def explain(detection: Detection) -> Explanation:
    """Evidence that cannot be gathered shortens the text; the event stands."""
    log, scene = StageLog(), ""
    events = tuple(with_text(_event(one, detection, *_evidence(one, detection, log))) for one in detection.candidates)
    if not events and not detection.failures:
        with log.running(EXPLAIN):
            scene = describe_scene(detection, np.flatnonzero(detection.pictures.has_picture))
    rejected = tuple(_event(one, detection, [], []) for one in detection.rejected)
    return Explanation(events, rejected, scene, log.stages())


def _evidence(candidate: Candidate, detection: Detection, log: StageLog) -> tuple[list[KeyFrame], list[Evidence]]:
    frames: list[KeyFrame] = []
    evidence: list[Evidence] = []
    with log.running(EXPLAIN):
        if candidate.raised_by == "scene":
            seconds = detection.observations[SCENE].during(candidate.start_s, candidate.end_s)
            frames, evidence = anomaly_frames(seconds), list(anomaly_evidence(seconds))
        else:
            frames = key_frames(candidate, detection)
        if candidate.raised_by == "picture":
            evidence += visual_evidence(candidate, detection)
    if candidate.raised_by != "scene":
        evidence += detection.audio.evidence(candidate.label, candidate.start_s, candidate.end_s)
    return frames, evidence


def _event(candidate: Candidate, detection: Detection, frames: list[KeyFrame], evidence: list[Evidence]) -> Event:
    shown = [
        Evidence(kind="frame", role="key_frame", text="key frame", time_s=one.time_s, region=one.region)
        for one in frames
    ]
    kinds = {one.kind for one in evidence}
    is_written = candidate.raised_by == "sound" and "text" in kinds and kinds.isdisjoint({"sound", "speech"})
    return Event(
        id=candidate.id,
        start_s=candidate.start_s,
        end_s=candidate.end_s,
        label=candidate.label.name,
        score=candidate.score,
        peak_s=moment_at(candidate.peak, detection).time_s,
        verdict=candidate.verdict,
        severity=candidate.label.severity,
        context=candidate.context.name if candidate.context else None,
        raised_by="text" if is_written else candidate.raised_by,
        evidence=[*shown, *evidence, *candidate.evidence],
        key_frames=frames,
        checks=list(candidate.checks),
        llm_score=next((check.rating for check in candidate.checks if check.verifier == LLM), None),
    )
