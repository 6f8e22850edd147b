"""What a verifier can do to a candidate: confirm, reject, relabel or retime it, or add another."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from mmvad.detect.calibration import FLAG_SCORE, SUSTAIN_SCORE, finite_logit, level_of, score_at
from mmvad.detect.candidates import Candidate
from mmvad.detect.proposal import Detection, in_order
from mmvad.policy import Label
from mmvad.report import Check, Evidence, Outcome, RaisedBy, event_id
from mmvad.signals.observations import read_only


@dataclass(frozen=True)
class Finding:
    """What is left as None stays as the candidate has it. `add` leaves the candidate alone, and makes another."""

    candidate: Candidate
    outcome: Outcome
    reason: str
    label: str | None = None
    span: tuple[float, float] | None = None
    score: float | None = None
    raised_by: RaisedBy | None = None
    rating: float | None = None
    """The verifier's own score, whether or not it moves the event's."""
    evidence: tuple[Evidence, ...] = ()


def revise(detection: Detection, verifier: str, findings: Iterable[Finding]) -> Detection:
    standing, rejected = {one.id: one for one in detection.candidates}, list(detection.rejected)
    timeline = detection.timeline.copy()
    for finding in findings:
        before = standing.get(finding.candidate.id, finding.candidate)
        after = _revised(before, finding, verifier, detection)
        if finding.outcome != "add":
            del standing[before.id]
            if finding.outcome == "reject" or finding.span or finding.score is not None:
                # The timeline must not go on showing what was withdrawn.
                ceiling = score_at(SUSTAIN_SCORE, detection.policy.sensitivity_of(before.label))
                timeline[before.seconds] = timeline[before.seconds].clip(max=min(ceiling, after.score))
        if finding.outcome == "reject":
            rejected.append(after)
        else:
            standing[after.id] = after
    for one in standing.values():
        timeline[one.seconds] = np.maximum(timeline[one.seconds], one.track)
    return replace(
        detection, candidates=in_order(standing.values()), rejected=in_order(rejected), timeline=read_only(timeline)
    )


def _revised(before: Candidate, finding: Finding, verifier: str, detection: Detection) -> Candidate:
    check = Check(
        verifier=verifier,
        outcome=finding.outcome,
        reason=finding.reason,
        rating=finding.rating,
        label=before.label.name,
        start_s=before.start_s,
        end_s=before.end_s,
        score=before.score,
    )
    label = (
        (detection.policy.label_called(finding.label) or Label(name=finding.label)) if finding.label else before.label
    )
    after = replace(
        before,
        label=label,
        raised_by=finding.raised_by or before.raised_by,
        context=before.context if before.context and before.context.applies_to(label) else None,
        evidence=before.evidence + finding.evidence,
        checks=(*before.checks, check),
    )
    if finding.span or finding.score is not None:
        after = _rescored(after, finding, detection)
    is_only_raised = before.verdict == "flag" and not finding.label and after.score >= before.score
    if (finding.label or finding.score is not None) and not is_only_raised:
        is_softened = after.raised_by == "sound" or (after.context and after.context.effect == "review")
        is_high = level_of(after.score, detection.policy.sensitivity_of(label)) >= FLAG_SCORE
        after = replace(after, verdict="flag" if is_high and not is_softened else "review")
    if finding.outcome == "add":
        new_id = event_id(f"{before.id} {label.key}", after.start_s)
        after = replace(after, id=new_id, evidence=finding.evidence, checks=(check,))
    return after


def _rescored(candidate: Candidate, finding: Finding, detection: Detection) -> Candidate:
    """The track keeps its shape, with its peak at the score. A second that it gains has that score too."""
    observations, score = detection.observations, candidate.score if finding.score is None else finding.score
    start_s, end_s = np.clip(finding.span or (candidate.start_s, candidate.end_s), 0, observations.duration_s).tolist()
    if start_s >= end_s:
        raise ValueError(f"the span {finding.span} is empty or outside the video")
    known = dict(enumerate(candidate.track, candidate.start))
    start_s = min(start_s, observations.seconds - 1e-3)
    seconds = range(int(start_s), min(math.ceil(end_s), observations.seconds))
    logits = finite_logit(np.array([known.get(second, candidate.score) for second in seconds]))
    track = expit(logits - logits.max() + logit(score))
    return replace(candidate, start_s=start_s, end_s=end_s, score=score, track=tuple(track.tolist()))
