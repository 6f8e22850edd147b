"""The second look: score the suspect seconds again with larger models, and find the events anew."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmvad.detect.calibration import REVIEW_SCORE
from mmvad.detect.candidates import UNUSUAL, Candidate
from mmvad.detect.head import VERIFIER
from mmvad.detect.proposal import Detection, candidates_of, timeline_of
from mmvad.detect.scores import combine
from mmvad.detect.specialists import CLASSES
from mmvad.media.frames import Frames
from mmvad.report import NOT_YET_VERIFIED, VERIFY, Evidence, Outcome
from mmvad.signals.looks import LOOKS, NO_LOOK, Looks, stored_looks, take_look
from mmvad.signals.observations import Signal
from mmvad.signals.scanner import Scan
from mmvad.stages import Progress, StageLog, no_progress, skipped
from mmvad.verify.phrases import ANSWERS, with_answers, with_phrases
from mmvad.verify.planning import plan_looks, standing_for, suspicion_of

# The signals that scoring adds to a scan. Whoever keeps the scan keeps these too.
ADDED_SIGNALS = (LOOKS, ANSWERS, CLASSES)

# A stream's next second must not wait for more.
_MOST_LIVE_LOOKS = 2


def second_look(proposed: Detection, scan: Scan, progress: Progress = no_progress) -> Detection:
    """Stored looks are not taken again. A candidate that gets none stays at `review`."""
    suspicion, log = suspicion_of(proposed), StageLog()
    if not suspicion.any():
        return replace(proposed, stages={**proposed.stages, VERIFY: skipped("nothing needs it")})
    # A file's plan ignores what is stored, so that its scores do not depend on its history.
    taken = looked_seconds(proposed) if scan.is_live else []
    wanted = taken + plan_looks(proposed, suspicion, taken)[: _MOST_LIVE_LOOKS if scan.is_live else None]
    detection = with_looks_at(wanted, proposed, scan.frames, log, progress)
    looks = _looks_at(wanted, detection, suspicion.max(axis=0) > 0)
    if looks:
        with log.running(VERIFY):
            detection = rescored(with_answers(detection, looks, scan.frames), looks)
            if note := detection.scorer.note(VERIFIER, detection.glance.cues[0]):
                log.notes[VERIFY] = note
    stages = log.stages()
    if not log.errors and (not looks or len(looks.seconds) < len(wanted)):
        stages[VERIFY] = skipped(NOT_YET_VERIFIED)
    return replace(
        detection,
        candidates=tuple(_checked(one, proposed, detection) for one in detection.candidates),
        stages={**detection.stages, **stages},
        failures={**detection.failures, **{name: stages[name].reason or "" for name in log.errors}},
        scoring_errors=(*detection.scoring_errors, *log.errors.values()),
    )


def with_looks_at(
    seconds: Sequence[int], detection: Detection, frames: Frames | None, log: StageLog, progress: Progress = no_progress
) -> Detection:
    """Adds to the observations the looks that they lack, until one fails."""
    observations, models, rows = detection.observations, detection.scorer.models, []
    stored, shots = stored_looks(observations, models), detection.scores.scenes
    missing = [second for second in seconds if second not in stored["start_s"]]
    for done, second in enumerate(missing if frames else ()):
        assert frames
        progress("verifying", done / len(missing))
        shot = np.flatnonzero(shots.numbers == shots.numbers[second])
        with log.running(VERIFY):
            rows.append(take_look(second, (shot[0], observations.end_of(shot[-1])), detection.pictures, frames, models))
        if log.errors:
            break
    # Another model's looks give way only to a full set.
    if not rows or (log.errors and len(observations[LOOKS]) > len(stored)):
        return detection
    return replace(
        detection, observations=observations.with_signal(LOOKS, Signal.of(stored.model, stored.rows() + rows))
    )


def _looks_at(seconds: Sequence[int], detection: Detection, wanted: np.ndarray) -> Looks | None:
    """Those of these looks that are stored, to stand for the wanted seconds."""
    stored = stored_looks(detection.observations, detection.scorer.models)
    signal = stored.where(np.isin(stored["start_s"], seconds))
    signal = signal.where(np.argsort(signal["start_s"]))
    return Looks.of(signal, standing_for(detection, signal["start_s"].astype(int), wanted)) if len(signal) else None


def looked_seconds(detection: Detection) -> list[int]:
    return stored_looks(detection.observations, detection.scorer.models)["start_s"].astype(int).tolist()


def every_look(detection: Detection, wanted: np.ndarray) -> Looks | None:
    return _looks_at(looked_seconds(detection), detection, wanted)


def rescored(proposed: Detection, looks: Looks) -> Detection:
    glance, observations = proposed.glance, proposed.observations
    rating = with_phrases(proposed.scorer.verified(glance, looks), proposed, looks)
    scores = combine(glance, proposed.audio, proposed.policy, rating, looks.standing_for != NO_LOOK)
    candidates = candidates_of(scores, proposed.policy, observations)
    # The rest were proposed only to be safe, and would bury these.
    alarming = (one for one in proposed.candidates if _suspicion(one, proposed) >= REVIEW_SCORE)
    rejected = []
    for one in alarming:
        if not any(_is_same(one, other) for other in candidates):
            rating_now = float(scores.fused[proposed.row_of(one), one.seconds].max())
            check = one.check(VERIFY, "reject", f"a closer look scores it {rating_now:.2f}", rating_now)
            rejected.append(replace(one, score=rating_now, checks=(check,)))
    timeline = timeline_of(scores, observations)
    return replace(proposed, scores=scores, timeline=timeline, candidates=candidates, rejected=tuple(rejected))


def _checked(candidate: Candidate, proposed: Detection, verified: Detection) -> Candidate:
    if candidate.raised_by != "picture" or not candidate.label.is_described:
        return candidate
    row = verified.row_of(candidate)
    if row is not None and verified.scores.is_unverified[row, candidate.peak]:
        reason = "it has had no closer look, so it goes to review"
        return replace(candidate, checks=(candidate.check(VERIFY, "unverified", reason, None),))
    if row is not None and _fits_badly(candidate, row, verified):
        reason = f"harmless descriptions fit it better than those of {candidate.label.name}"
        nearest = Evidence(kind="description", role="nearest_label", text=candidate.label.name, time_s=candidate.peak)
        check = candidate.check(VERIFY, "relabel", reason, candidate.score)
        return replace(candidate, label=UNUSUAL, verdict="review", evidence=(nearest,), checks=(check,))
    sources = (one for one in proposed.candidates if _is_same(one, candidate))
    source = max(sources, key=lambda one: (one.label == candidate.label, one.score), default=None)
    outcome: Outcome = "confirm"
    reason = f"a closer look scores it {candidate.score:.2f}"
    if not source:
        outcome = "add"
    elif source.label != candidate.label:
        outcome, reason = "relabel", f"{reason}, and does not name it {source.label.name}"
    elif source.seconds != candidate.seconds:
        outcome = "retime"
    return replace(candidate, checks=((source or candidate).check(VERIFY, outcome, reason, candidate.score),))


def _fits_badly(candidate: Candidate, row: int, verified: Detection) -> bool:
    """It was raised by its movement or its general look, and only took the likeliest of the competing labels."""
    at = row, candidate.seconds
    is_named = candidate.context or verified.glance.corrections[at].max() > 0 or verified.scores.audio_only[at].any()
    return candidate.label.competes and not is_named and verified.scores.margin[at].max() < 0


def _is_same(proposal: Candidate, other: Candidate) -> bool:
    """Whether both are one incident, under one label or under two that compete."""
    is_rival = proposal.label.competes and other.label.competes
    return (is_rival or proposal.label == other.label) and other.overlaps(proposal.start_s, proposal.end_s)


def _suspicion(candidate: Candidate, detection: Detection) -> float:
    row = detection.row_of(candidate)
    return 0 if row is None else float(detection.scores.suspicion[row, candidate.seconds].max())
