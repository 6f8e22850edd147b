"""Train a head on labelled videos, and measure an analyzer against them."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sklearn.metrics import roc_auc_score

from mmvad.analyzer import Analyzer, Progress, no_progress
from mmvad.detect.head import Head
from mmvad.errors import MediaError, UsageError
from mmvad.features import Features
from mmvad.judgement import error_report
from mmvad.scan import Scan
from mmvad.training.datasets import read_examples
from mmvad.training.examples import Example
from mmvad.training.feature_cache import cached_features
from mmvad.training.metrics import Evaluation, Figure, Outcome, measure
from mmvad.training.research.frame_folders import read_cameras
from mmvad.training.research.regions import region_criteria
from mmvad.training.scenes import learn_scene

Labelled = tuple[Example, Features | MediaError]


@dataclass(frozen=True)
class Training:
    head: Head
    videos: int
    skipped: dict[str, str]
    """Why each video that was left out was left out."""
    validation_auc: float
    """From heads that did not see the video's group."""
    auc_before: float
    """The same videos, scored as the analyzer scored them before."""


def with_features(examples: list[Example], analyzer: Analyzer, progress: Progress = no_progress) -> Iterator[Labelled]:
    for done, example in enumerate(examples):
        progress("encoding videos", done / len(examples))
        try:
            yield example, cached_features(analyzer, example.path)
        except MediaError as error:
            yield example, error


def outcomes_of(labelled: Iterable[Labelled], analyzer: Analyzer) -> list[Outcome]:
    """Verdicts and scores do not depend on the explaining stage, so it is not run."""
    return [
        Outcome(example, error_report(example.path, features))
        if isinstance(features, MediaError)
        else Outcome(example, analyzer.judge(example.path, Scan(features)).report())
        for example, features in labelled
    ]


def train(
    labelled: Iterable[Labelled], analyzer: Analyzer, seed: int = 0, progress: Progress = no_progress
) -> Training:
    """Refines the analyzer's head; with no head, or one for another encoder, it starts afresh."""
    from mmvad.training.splicing import Curriculum
    from mmvad.training.trainer import Recipe, Trainer

    usable, skipped = [], {}
    for example, features in labelled:
        if isinstance(features, MediaError) or not features.seen.any():
            skipped[example.path] = str(features) if isinstance(features, MediaError) else "It has no picture."
        else:
            usable.append((example, features))
    if not usable:
        raise UsageError("None of the labelled videos could be used; check their paths.")

    contexts = {context.name.casefold() for context in analyzer.policy.contexts}
    policy = analyzer.policy.with_labels(sorted({name for one, _ in usable for name in one.labels} - contexts))
    curriculum = Curriculum(policy, [example for example, _ in usable], analyzer.models)
    scorer, recipe, steps = analyzer.scorer(analyzer.policy), Recipe(seed=seed), count(1)

    def on_step() -> None:
        progress("training", next(steps) / (recipe.steps * (recipe.folds + 1)))

    trainer = Trainer(curriculum, analyzer.models.vision.checkpoint, recipe, scorer.head, on_step)
    head, peaks = trainer.train([curriculum.clip(*pair) for pair in usable])
    head.card.added_labels = [label.name for label in policy.labels[len(analyzer.options.load_policy().labels) :]]

    judged = [index for index, (example, _) in enumerate(usable) if not example.is_context(policy)]
    truth = [bool(usable[index][0].labels) for index in judged]
    before = [scorer.score(usable[index][1]).fused.max() for index in judged]
    return Training(head, len(usable), skipped, roc_auc_score(truth, peaks[judged]), roc_auc_score(truth, before))


def evaluate(
    data: str,
    analyzer: Analyzer,
    videos: str | None = None,
    false_alarm_rate: float = 0.05,
    progress: Progress = no_progress,
) -> tuple[Evaluation, list[Outcome]]:
    """A one-camera benchmark's scene is learned from its own training videos, unless the analyzer has one."""
    labelled: list[Labelled] = []
    for camera in (cameras := read_cameras(Path(data))):
        own = copy.copy(analyzer)
        own.scene = analyzer.scene or learn_scene(camera.normal, analyzer, progress=progress)
        labelled += with_features(camera.tests, own, progress)
    masked: list[tuple[str, Features]] = []
    outcomes = []
    for example, features in (
        labelled if cameras else with_features(read_examples(data, analyzer.policy, videos), analyzer, progress)
    ):
        outcomes += outcomes_of([(example, features)], analyzer)
        if example.masks and isinstance(features, Features) and features.departures:
            masked.append((example.masks, features))
    evaluation = measure(outcomes, analyzer.policy, false_alarm_rate)
    evaluation.figures |= {
        name: Figure(value=value, count=len(masked)) for name, value in region_criteria(masked).items()
    }
    return evaluation, outcomes
