"""Fit both of a head's rankers, and calibrate them on groups that they did not see."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from mmvad.detect.calibration import Anchors
from mmvad.detect.head import Head
from mmvad.detect.ranker import Ranker
from mmvad.detect.scorer import Scorer
from mmvad.errors import UsageError
from mmvad.training.curriculum import Clip
from mmvad.training.fitting import LEAST_GROUPS, Recipe, fit


@dataclass(frozen=True)
class Trainer:
    start: Scorer
    """Training starts from its head, or from zero-shot weights where it has none for these encoders."""
    recipe: Recipe
    on_fit: Callable[[], object] = lambda: None

    def train(self, clips: list[Clip]) -> tuple[Head, list[Head]]:
        """A calibrated head; and for each clip, one with the same thresholds that did not see the clip's group."""
        harmful = np.array([clip.targets.max() > 0 for clip in clips])
        harmless = np.array([not clip.example.labels for clip in clips])
        groups = np.array([clip.example.group for clip in clips])
        if (fewest := min(len(set(groups[harmful])), len(set(groups[harmless])))) < LEAST_GROUPS:
            raise UsageError("Training needs harmful and harmless videos, from at least two groups each; add more.")
        splitter = StratifiedGroupKFold(min(self.recipe.folds, fewest), shuffle=True, random_state=self.recipe.seed)
        folds, fold_of = [], np.zeros(len(clips), int)
        for fold, (training, validation) in enumerate(splitter.split(groups, harmful, groups)):
            folds.append(self._fit([clips[index] for index in training]))
            fold_of[validation] = fold

        rankers, anchors = self._fit(clips), {}
        for stage, ranker in rankers.items():
            peaks = [self._peak(folds[fold_of[at]][stage], stage, clips[at]) for at in np.flatnonzero(harmless)]
            anchors[stage] = self._anchors(peaks, ranker.card.described)

        def head(fitted: dict[str, Ranker]) -> Head:
            calibrated = {stage: ranker.with_card(described=anchors[stage]) for stage, ranker in fitted.items()}
            return Head(self.start.models.vision.checkpoint.name, calibrated)

        unseeing = list(map(head, folds))
        return head(rankers), [unseeing[fold] for fold in fold_of]

    def _fit(self, clips: list[Clip]) -> dict[str, Ranker]:
        rankers = {
            stage: fit(self.start.trained(stage) or untrained, stage, clips, self.start.policy.labels, self.recipe)
            for stage, untrained in self.start.zero_shot_rankers().items()
        }
        self.on_fit()
        return rankers

    def _peak(self, ranker: Ranker, stage: str, clip: Clip) -> float:
        cues, labels = clip.cues[stage], self.start.policy.labels
        return float(ranker.logits(cues, labels)[ranker.serves(labels)][:, cues.holds].max(initial=-99))

    def _anchors(self, harmless_peaks: list[float], before: Anchors) -> Anchors:
        """Few harmless videos say little about rare false alarms, so they move the anchors only part of the way."""
        rates, videos = np.array([self.recipe.review_rate, self.recipe.flag_rate]), len(harmless_peaks)
        review, flag = np.quantile(harmless_peaks, 1 - rates)
        found, trust = Anchors(review=review, flag=flag), np.minimum(videos * rates / 4, 1)
        review, flag = trust * [found.review, found.flag] + (1 - trust) * [before.review, before.flag]
        return Anchors(review=review, flag=flag)
