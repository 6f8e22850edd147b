"""Turn scores into events, a timeline and a verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mmvad.detect.calibration import Thresholds
from mmvad.detect.runs import runs
from mmvad.detect.scorer import NO_CONTEXT, Scores
from mmvad.features import Features
from mmvad.policy import Label, Policy
from mmvad.report import Event, TimelinePoint, Verdict

_BRIDGED_GAP_S = 2
# In logits of fit.
_CHANGE = 4.0
_CHANGE_AT_CUT = 0.7
_CLOSE_FIT = 0.3


@dataclass(frozen=True)
class Candidate:
    """An event before it is explained. `row` is its label's place in the policy."""

    row: int
    start: int
    stop: int
    track: tuple[float, ...]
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
    """An incident gets the one label that fits it best, and another only on strong evidence of its own."""
    thresholds, labels = Thresholds.at(scores.policy.sensitivity), scores.policy.labels
    rivals = np.flatnonzero(is_shipped(labels))
    kept = list(_incidents(scores, rivals, thresholds)) if len(rivals) else []
    for row, track in enumerate(scores.fused):
        for start, stop in stretches(track, thresholds):
            candidate = _candidate(scores, row, start, track[start:stop])
            overlapping = [one for one in kept if one.start < stop and one.stop > start]
            if any(one.row == row for one in overlapping):
                continue
            if row not in rivals or not overlapping or _stands_alone(candidate, overlapping, scores, thresholds):
                kept.append(candidate)
    return sorted(kept, key=lambda one: (one.start, -one.score))


def is_shipped(labels: tuple[Label, ...]) -> np.ndarray:
    """Only these compete to name an incident. A label that the user added is always reported, and hides no other."""
    return np.isin([label.key for label in labels], [label.key for label in Policy.default().labels])


def _incidents(scores: Scores, rows: np.ndarray, thresholds: Thresholds) -> Iterator[Candidate]:
    for start, stop in stretches(scores.fused[rows].max(axis=0), thresholds):
        rising = rows[scores.fused[rows, start:stop].max(axis=1) >= thresholds.review]
        tracks = scores.fused[rising, start:stop]
        # Seconds count by how alarming they are. A label must be able to raise them to be their name.
        fit = (scores.fit[rising, start:stop] + 3 * np.minimum(tracks - thresholds.review, 0)) * tracks.max(axis=0)
        names = _steady_choice(fit, np.where(scores.cuts[start:stop], _CHANGE_AT_CUT, _CHANGE))
        strongest = tracks.max(axis=0)
        for place in set(names.tolist()):
            for first, last in runs(names == place):
                for begin, end in stretches(strongest[first:last], thresholds):
                    part = slice(first + begin, first + end)
                    peaks = tracks[:, part].max(axis=1)
                    # The score is the incident's, whichever label gave it; the name needs evidence of its own.
                    row = rising[place if peaks[place] >= thresholds.review else peaks.argmax()]
                    yield _candidate(scores, int(row), start + part.start, strongest[part])


def _steady_choice(fit: np.ndarray, price: np.ndarray) -> np.ndarray:
    """The row for each second that gathers the most fit, when each change of row has its price (Viterbi)."""
    best, came_from = np.zeros(len(fit)), np.zeros(fit.shape, int)
    for second in range(fit.shape[1]):
        changing = best.max() - price[second]
        came_from[:, second] = np.where(best >= changing, np.arange(len(fit)), best.argmax())
        best = np.maximum(best, changing) + fit[:, second]
    choice = [int(best.argmax())]
    for second in range(fit.shape[1] - 1, 0, -1):
        choice.append(came_from[choice[-1], second])
    return np.array(choice[::-1])


def _stands_alone(candidate: Candidate, others: list[Candidate], scores: Scores, thresholds: Thresholds) -> bool:
    row, seconds, labels = candidate.row, candidate.seconds, scores.policy.labels
    if scores.heard[row, seconds].max() >= thresholds.review:
        return True
    if any(scores.policy.are_kindred(labels[row].name, labels[one.row].name) for one in others):
        return False
    lead = scores.fit[row, seconds] - scores.fit[[one.row for one in others], seconds].max(axis=0)
    return int(((lead > -_CLOSE_FIT) & (scores.fused[row, seconds] >= thresholds.flag)).sum()) >= 3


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
        track=tuple(track.tolist()),
        score=float(track[peak]),
        verdict="flag" if flagged.any() else "review",
        context=int(contexts[peak]),
        is_seen=bool(scores.seen[row, start:stop].max() >= thresholds.sustain),
    )
