"""Turn scores into candidate events."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mmvad import tuning
from mmvad.detect.calibration import FLAG_SCORE, REVIEW_SCORE, SUSTAIN_SCORE, level_of
from mmvad.detect.contexts import NO_CONTEXT, has_effect
from mmvad.detect.runs import runs
from mmvad.detect.scores import Scores
from mmvad.policy import Context, Label, Policy
from mmvad.report import Check, Evidence, Outcome, RaisedBy, event_id
from mmvad.signals.observations import Observations
from mmvad.signals.scene.extractor import SCENE

# How a learned scene's anomalies are reported, and incidents that no label fits. It is never scored.
UNUSUAL = Label(name="unusual", severity="low")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """An event before it is explained."""

    id: str
    label: Label
    start_s: float
    end_s: float
    track: tuple[float, ...]
    """The score of each of its seconds."""
    score: float
    verdict: Literal["flag", "review"]
    raised_by: RaisedBy
    context: Context | None = None
    evidence: tuple[Evidence, ...] = ()
    """What verifiers found."""
    checks: tuple[Check, ...] = ()

    @property
    def start(self) -> int:
        return math.floor(self.start_s)

    @property
    def stop(self) -> int:
        return self.start + len(self.track)

    @property
    def seconds(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def peak(self) -> int:
        return self.start + int(np.argmax(self.track))

    def check(self, verifier: str, outcome: Outcome, reason: str, rating: float | None) -> Check:
        """A verifier's finding on the candidate as it stands."""
        before = {"label": self.label.name, "start_s": self.start_s, "end_s": self.end_s, "score": self.score}
        return Check.model_validate(
            before | {"verifier": verifier, "outcome": outcome, "reason": reason, "rating": rating}
        )

    def overlaps(self, start_s: float, end_s: float) -> bool:
        return self.start_s < end_s and self.end_s > start_s


@dataclass(frozen=True)
class _Stretch:
    row: int
    """Of the label that names it."""
    seconds: slice
    scored_by: np.ndarray
    """For each second, the row of the label that scores it."""

    def overlaps(self, other: _Stretch) -> bool:
        return self.seconds.start < other.seconds.stop and self.seconds.stop > other.seconds.start


def find_candidates(scores: Scores, policy: Policy, observations: Observations) -> list[Candidate]:
    """An incident gets the one label that fits it best, and another only on strong evidence of its own."""
    rivals = np.flatnonzero([label.competes for label in policy.labels])
    kept = list(_incidents(scores, rivals)) if len(rivals) else []
    for row, levels in enumerate(scores.level):
        for start, stop in stretches(levels):
            stretch = _Stretch(row, slice(start, stop), np.full(stop - start, row))
            others = [one for one in kept if one.overlaps(stretch) and (one.row == row or one.row in rivals)]
            if any(one.row == row for one in others):
                continue
            if row not in rivals or not others or _stands_alone(stretch, others, scores, policy):
                kept.append(stretch)
    return [_candidate(stretch, scores, policy, observations) for stretch in _joined(kept)]


def scene_scores(observations: Observations) -> np.ndarray:
    return observations[SCENE].by_second("score", observations.seconds, 0.0)


def scene_candidates(observations: Observations, policy: Policy) -> list[Candidate]:
    track = scene_scores(observations)
    levels = level_of(track, policy.sensitivity)
    return [
        Candidate(
            id=event_id("", start + int(track[start:stop].argmax())),
            label=UNUSUAL,
            start_s=start,
            end_s=observations.end_of(stop - 1),
            track=tuple(track[start:stop].tolist()),
            score=float(track[start:stop].max()),
            verdict="flag" if levels[start:stop].max() >= FLAG_SCORE else "review",
            raised_by="scene",
        )
        for start, stop in stretches(levels)
    ]


def stretches(levels: np.ndarray) -> list[tuple[int, int]]:
    """The stretches that reach the review threshold somewhere, with short dips bridged."""
    joined: list[tuple[int, int]] = []
    for start, stop in runs(levels >= SUSTAIN_SCORE):
        if levels[start:stop].max() >= REVIEW_SCORE:
            follows = joined and start - joined[-1][1] <= tuning.BRIDGED_GAP_S
            joined.append((joined.pop()[0] if follows else start, stop))
    return joined


def _incidents(scores: Scores, rows: np.ndarray) -> Iterator[_Stretch]:
    for start, stop in stretches(scores.level[rows].max(axis=0)):
        rising = rows[scores.level[rows, start:stop].max(axis=1) >= REVIEW_SCORE]
        levels = scores.level[rising, start:stop]
        strongest = levels.max(axis=0)
        # Seconds count by how alarming they are.
        fit = scores.fit[rising, start:stop] + tuning.UNRAISED_PENALTY * np.minimum(levels - REVIEW_SCORE, 0)
        prices = np.where(scores.scenes.starts[start:stop], tuning.RELABEL_PRICE_AT_CUT, tuning.RELABEL_PRICE)
        names = _viterbi(fit * strongest, prices)
        for place in set(names.tolist()):
            for first, last in runs(names == place):
                for begin, end in stretches(strongest[first:last]):
                    part = levels[:, first + begin : first + end]
                    peaks = part.max(axis=1)
                    # The score is the incident's, whichever label gave it; the name needs evidence of its own.
                    row = rising[place if peaks[place] >= REVIEW_SCORE else peaks.argmax()]
                    seconds = slice(start + first + begin, start + first + end)
                    yield _Stretch(int(row), seconds, rising[part.argmax(axis=0)])


def _joined(parts: list[_Stretch]) -> list[_Stretch]:
    """Two incidents that take turns, as two panels do, are two events and not one for each turn."""
    joined: list[_Stretch] = []
    for part in sorted(parts, key=lambda one: (one.row, one.seconds.start)):
        last = joined[-1] if joined and joined[-1].row == part.row else None
        if last and (gap := part.seconds.start - last.seconds.stop) <= tuning.BRIDGED_GAP_S:
            scored_by = np.r_[last.scored_by, np.full(gap, part.row), part.scored_by]
            joined[-1] = _Stretch(part.row, slice(last.seconds.start, part.seconds.stop), scored_by)
        else:
            joined.append(part)
    return joined


def _viterbi(fit: np.ndarray, price: np.ndarray) -> np.ndarray:
    """The row for each second that gathers the most fit, when each change of row has its price."""
    best, came_from = np.zeros(len(fit)), np.zeros(fit.shape, int)
    for second in range(fit.shape[1]):
        changing = best.max() - price[second]
        came_from[:, second] = np.where(best >= changing, np.arange(len(fit)), best.argmax())
        best = np.maximum(best, changing) + fit[:, second]
    choice = [int(best.argmax())]
    for second in range(fit.shape[1] - 1, 0, -1):
        choice.append(came_from[choice[-1], second])
    return np.array(choice[::-1])


def _stands_alone(stretch: _Stretch, others: list[_Stretch], scores: Scores, policy: Policy) -> bool:
    row, seconds, labels = stretch.row, stretch.seconds, policy.labels
    if scores.audio_only[row, seconds].max() >= REVIEW_SCORE:
        return True
    if any(policy.are_kindred(labels[row].name, labels[one.row].name) for one in others):
        return False
    lead = scores.fit[row, seconds] - scores.fit[[one.row for one in others], seconds].max(axis=0)
    return int(((lead > -tuning.CLOSE_FIT) & (scores.level[row, seconds] >= FLAG_SCORE)).sum()) >= tuning.SECOND_LABEL_S


def _candidate(stretch: _Stretch, scores: Scores, policy: Policy, observations: Observations) -> Candidate:
    label, start, stop = policy.labels[stretch.row], stretch.seconds.start, stretch.seconds.stop
    scored = (stretch.scored_by, np.arange(start, stop))
    track, contexts = scores.fused[scored], scores.context[stretch.row, stretch.seconds]
    flagged = (scores.level[scored] >= FLAG_SCORE) & scores.is_visible[scored] & ~has_effect(contexts, policy, "review")
    peak, context = int(track.argmax()), contexts[(track + flagged).argmax()]
    return Candidate(
        id=event_id(label.key, start + peak),
        label=label,
        start_s=start,
        end_s=observations.end_of(stop - 1),
        track=tuple(track.tolist()),
        score=float(track[peak]),
        verdict="flag" if flagged.any() else "review",
        raised_by="picture" if flagged.any() or scores.is_visible[stretch.row, stretch.seconds].any() else "sound",
        context=None if context == NO_CONTEXT else policy.contexts[context],
    )
