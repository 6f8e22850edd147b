"""Turn scores into events, a timeline and a verdict."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mmvad.features import Features
from mmvad.policy import Label, Policy
from mmvad.report import Event, TimelinePoint, Verdict
from mmvad.scoring.calibration import Thresholds
from mmvad.scoring.hearing import runs
from mmvad.scoring.scorer import NO_CONTEXT, Scores

_BRIDGED_GAP_S = 2


@dataclass(frozen=True)
class Candidate:
    """An event before it is explained. `row` is its label's place in the policy."""

    row: int
    start: int
    stop: int
    score: float
    verdict: Literal["flag", "review"]
    context: int
    is_seen: bool
    """False when only sound or speech raised it."""

    @property
    def seconds(self) -> slice:
        return slice(self.start, self.stop)

    def to_event(self, policy: Policy, features: Features) -> Event:
        label = policy.labels[self.row]
        return Event(
            start_s=self.start,
            end_s=features.end_of(self.stop - 1),
            label=label.name,
            score=self.score,
            verdict=self.verdict,
            severity=label.severity,
            context=None if self.context == NO_CONTEXT else policy.contexts[self.context].name,
        )


def find_candidates(scores: Scores) -> list[Candidate]:
    thresholds = Thresholds.at(scores.policy.sensitivity)
    found = [
        _candidate(scores, row, start, track[start:stop])
        for row, track in enumerate(scores.fused)
        for start, stop in stretches(track, thresholds)
    ]
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda one: (one.verdict != "flag", -one.score)):
        if not any(_accounts_for(stronger, candidate, scores) for stronger in kept):
            kept.append(candidate)
    return sorted(kept, key=lambda one: (one.start, -one.score))


def stretches(track: np.ndarray, thresholds: Thresholds) -> list[tuple[int, int]]:
    """The stretches that reach the review threshold somewhere, with short dips bridged."""
    joined: list[tuple[int, int]] = []
    for start, stop in runs(track >= thresholds.sustain):
        if track[start:stop].max() >= thresholds.review:
            follows = joined and start - joined[-1][1] <= _BRIDGED_GAP_S
            joined.append((joined.pop()[0] if follows else start, stop))
    return joined


def timeline_of(track: np.ndarray, features: Features) -> list[TimelinePoint]:
    return [
        TimelinePoint(start_s=second, end_s=features.end_of(second), score=score)
        for second, score in enumerate(track.tolist())
    ]


def verdict_of(events: list[Event], fully_examined: bool) -> Verdict:
    if any(event.verdict == "flag" for event in events):
        return "flag"
    return "clear" if fully_examined and not events else "review"


def rejudged(candidate: Candidate, track: np.ndarray, scores: Scores) -> Candidate:
    """The same event with other scores for its seconds."""
    return _candidate(scores, candidate.row, candidate.start, track)


def _candidate(scores: Scores, row: int, start: int, track: np.ndarray) -> Candidate:
    thresholds, stop = Thresholds.at(scores.policy.sensitivity), start + len(track)
    contexts = scores.context[row, start:stop]
    softened = np.isin(contexts, [at for at, one in enumerate(scores.policy.contexts) if one.effect == "review"])
    flagged = (track >= thresholds.flag) & ~softened
    peak = int((track + flagged).argmax())
    return Candidate(
        row,
        start,
        stop,
        score=float(track[peak]),
        verdict="flag" if flagged.any() else "review",
        context=int(contexts[peak]),
        is_seen=bool(scores.seen[row, start:stop].max() >= thresholds.sustain),
    )


def _accounts_for(stronger: Candidate, weaker: Candidate, scores: Scores) -> bool:
    """Whether the weaker event is only another name for the stronger one."""
    overlap = min(stronger.stop, weaker.stop) - max(stronger.start, weaker.start)
    first, second = scores.policy.labels[stronger.row], scores.policy.labels[weaker.row]
    if overlap * 2 < weaker.stop - weaker.start or not (_is_shipped(first) and _is_shipped(second)):
        return False
    if scores.fused[weaker.row, weaker.seconds].max() - scores.seen[weaker.row, weaker.seconds].max() > 0.2:
        return False  # It was heard: that is news.
    return weaker.verdict == "review" or scores.policy.are_kindred(first.name, second.name)


def _is_shipped(label: Label) -> bool:
    """A label that the user added is always reported, and hides no other."""
    return any(label.key == shipped.key for shipped in Policy.default().labels)
