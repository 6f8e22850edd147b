"""Measure reports against labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import BaseModel
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_auc_score, roc_curve

from mmvad.detect.calibration import REVIEW_SCORE, score_at, sensitivity_for
from mmvad.policy import Policy
from mmvad.report import Document, Report, Verdict
from mmvad.training.examples import Example

_FRAMES_PER_S = 10
_WORST = 10


class Figure(BaseModel):
    value: float
    low: float | None = None
    high: float | None = None
    """With `low`, a 95% interval from resampling groups."""
    count: int


class Mistake(BaseModel):
    source: str
    expected: str
    verdict: Verdict
    score: float | None
    found: str


class Suggestion(BaseModel):
    false_alarm_rate: float
    threshold: float
    sensitivity: float
    reached_false_alarm_rate: float
    recall: float


class Evaluation(Document):
    videos: int
    figures: dict[str, Figure]
    suggestion: Suggestion | None
    misses: list[Mistake]
    false_alarms: list[Mistake]
    unread: list[Mistake]
    """Videos that could not be analysed. They are in no figure."""


@dataclass(frozen=True)
class Outcome:
    example: Example
    report: Report

    def frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Truth and score at evenly spaced instants."""
        times_s = np.arange(0.5, max(self.report.duration_s * _FRAMES_PER_S, 1)) / _FRAMES_PER_S
        points = np.searchsorted([point.start_s for point in self.report.timeline], times_s, "right") - 1
        return self.example.anomalous_at(times_s), np.array([point.score for point in self.report.timeline])[points]

    def top_label(self) -> str:
        return max(self.report.events, key=lambda event: event.score).label if self.report.events else ""


def judged(outcomes: list[Outcome], policy: Policy) -> list[Outcome]:
    """Those that were analysed and are either harmful or harmless."""
    return [one for one in outcomes if one.report.score is not None and not one.example.is_context(policy)]


def clip_scores(outcomes: list[Outcome]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([bool(one.example.labels) for one in outcomes]), np.array([one.report.score for one in outcomes])


def measure(
    outcomes: list[Outcome], policy: Policy, false_alarm_rate: float = 0.05, resamples: int = 300
) -> Evaluation:
    clips = judged(outcomes, policy)
    harmful = [one for one in clips if one.example.labels]
    harmless = [one for one in clips if not one.example.labels]
    timed = [one for one in harmful if one.example.spans]
    contexts = [one for one in outcomes if one.example.is_context(policy)]
    labelled = [one for one in harmful if one.report.events and any(map(policy.label_called, one.example.labels))]

    def whole(one: Outcome) -> tuple[np.ndarray, np.ndarray]:
        return clip_scores([one])

    def is_kindred(one: Outcome) -> bool:
        return any(policy.are_kindred(one.top_label(), label) for label in one.example.labels)

    figure = partial(_figure, resamples=resamples)

    def share(chosen: list[Outcome], holds: Callable[[Outcome], bool]) -> Figure | None:
        return figure(chosen, lambda one: (np.array([holds(one)]),), np.mean)

    figures = {
        "clip_auc": figure(clips, whole, roc_auc_score),
        "clip_ap": figure(clips, whole, average_precision_score),
        "clip_eer": figure(clips, whole, equal_error_rate),
        "recall_raised": share(harmful, lambda one: bool(one.report.events)),
        "recall_flagged": share(harmful, lambda one: one.report.verdict == "flag"),
        "false_alarms_raised": share(harmless, lambda one: one.report.verdict != "clear"),
        "false_alarms_flagged": share(harmless, lambda one: one.report.verdict == "flag"),
        "label_right": share(labelled, lambda one: one.top_label().casefold() in one.example.labels),
        "label_right_or_kindred": share(labelled, is_kindred),
        "context_reviewed": share(contexts, lambda one: one.report.verdict == "review"),
        "context_flagged": share(contexts, lambda one: one.report.verdict == "flag"),
    }
    if timed:
        figures |= {
            "frame_auc": figure(timed + harmless, Outcome.frames, roc_auc_score),
            "frame_ap": figure(timed + harmless, Outcome.frames, average_precision_score),
            "frame_ap_trapezoid": figure(timed + harmless, Outcome.frames, trapezoid_ap),
            "frame_auc_within_harmful": figure(timed, Outcome.frames, roc_auc_score),
        }
    missed = sorted((one for one in harmful if not one.report.events), key=lambda one: one.report.score or 0)
    alarms = sorted((one for one in harmless if one.report.events), key=lambda one: -(one.report.score or 0))
    return Evaluation(
        videos=len(outcomes),
        figures={name: found for name, found in figures.items() if found},
        suggestion=_suggest(clips, false_alarm_rate) if harmful and harmless else None,
        misses=list(map(_mistake, missed[:_WORST])),
        false_alarms=list(map(_mistake, alarms[:_WORST])),
        unread=[_mistake(one) for one in outcomes if one.report.score is None],
    )


def equal_error_rate(truth: np.ndarray, scores: np.ndarray) -> float:
    false_alarms, recall, _ = roc_curve(truth, scores)
    return float(np.interp(0, false_alarms - (1 - recall), false_alarms))


def trapezoid_ap(truth: np.ndarray, scores: np.ndarray) -> float:
    """What the HL-Net and LAVAD papers call AP. It overstates when scores are tied."""
    precision, recall, _ = precision_recall_curve(truth, scores)
    return float(auc(recall, precision))


def _figure(
    outcomes: list[Outcome],
    values: Callable[[Outcome], tuple[np.ndarray, ...]],
    statistic: Callable[..., float],
    resamples: int,
) -> Figure | None:
    groups: dict[str, list[tuple[np.ndarray, ...]]] = {}
    few_groups = len({one.example.group for one in outcomes}) < 5  # Then videos are resampled instead.
    for one in outcomes:
        groups.setdefault(one.example.path if few_groups else one.example.group, []).append(values(one))
    members = list(groups.values())

    def over(chosen: np.ndarray) -> float:
        columns = [
            np.concatenate(column) for column in zip(*(row for at in chosen for row in members[at]), strict=True)
        ]
        one_sided = len(columns) == 2 and columns[0].all() == columns[0].any()
        return np.nan if one_sided else float(statistic(*columns))

    if not members or np.isnan(value := over(np.arange(len(members)))):
        return None
    random = np.random.default_rng(0)
    resampled = [over(random.integers(len(members), size=len(members))) for _ in range(resamples)]
    low, high = np.nanpercentile([value, *resampled], [2.5, 97.5])
    return Figure(value=value, low=low, high=high, count=len(outcomes))


def _suggest(clips: list[Outcome], rate: float) -> Suggestion:
    truth, scores = clip_scores(clips)
    # What was only heard is raised at every sensitivity.
    scores = np.where(
        [any(event.raised_by in ("sound", "text") for event in one.report.events) for one in clips], 1, scores
    )
    harmless = np.sort(scores[~truth])[::-1]
    sensitivity = np.floor(sensitivity_for(min(harmless[int(rate * len(harmless))] + 1e-4, 1)) * 100) / 100
    threshold = score_at(REVIEW_SCORE, sensitivity)
    return Suggestion(
        false_alarm_rate=rate,
        threshold=threshold,
        sensitivity=sensitivity,
        reached_false_alarm_rate=(harmless >= threshold).mean(),
        recall=(scores[truth] >= threshold).mean(),
    )


def _mistake(outcome: Outcome) -> Mistake:
    return Mistake(
        source=outcome.example.path,
        expected=", ".join(outcome.example.labels) or "normal",
        verdict=outcome.report.verdict,
        score=outcome.report.score,
        found=outcome.report.error or outcome.top_label(),
    )
