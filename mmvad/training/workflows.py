"""Train a head on labelled videos, and measure an analyzer against them."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sklearn.metrics import roc_auc_score

from mmvad.analyzer import Analyzer
from mmvad.detect.head import Head
from mmvad.detect.proposal import propose
from mmvad.errors import MediaError, UsageError
from mmvad.explain.reporting import error_report
from mmvad.report import Report
from mmvad.signals.observations import Observations
from mmvad.signals.picture import PICTURE
from mmvad.signals.scanner import Scan
from mmvad.signals.scene.extractor import SCENE
from mmvad.stages import Progress, no_progress
from mmvad.training.cache import cached_observations
from mmvad.training.datasets import read_examples
from mmvad.training.examples import Example
from mmvad.training.metrics import Evaluation, Figure, Outcome, measure
from mmvad.training.research.frame_folders import read_cameras
from mmvad.training.research.regions import region_criteria
from mmvad.training.scenes import learn_scene

Labelled = tuple[Example, Observations | MediaError]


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


def with_observations(
    examples: list[Example], analyzer: Analyzer, progress: Progress = no_progress
) -> Iterator[Labelled]:
    for done, example in enumerate(examples):
        progress("encoding videos", done / len(examples))
        try:
            yield example, cached_observations(analyzer, example.path)
        except MediaError as error:
            yield example, error


def outcomes_of(labelled: Iterable[Labelled], analyzer: Analyzer) -> list[Outcome]:
    """Verdicts and scores do not depend on the explaining stage, so it is not run."""
    return [Outcome(example, _report(example.path, observations, analyzer)) for example, observations in labelled]


def _report(path: str, observations: Observations | MediaError, analyzer: Analyzer) -> Report:
    if isinstance(observations, MediaError):
        return error_report(path, observations)
    analysis = next(analyzer.run(Scan(path, observations)))
    if analysis.detection.scoring_errors:  # Figures would then measure the failure.
        raise analysis.detection.scoring_errors[0]
    return analysis.report


def train(
    labelled: Iterable[Labelled], analyzer: Analyzer, seed: int = 0, progress: Progress = no_progress
) -> Training:
    """Refines the analyzer's head; with no head, or one for another encoder, it starts afresh."""
    from mmvad.training.splicing import Curriculum
    from mmvad.training.trainer import Recipe, Trainer

    usable, skipped = [], {}
    for example, observations in labelled:
        if isinstance(observations, MediaError) or not len(observations[PICTURE]):
            skipped[example.path] = str(observations) if isinstance(observations, MediaError) else "It has no picture."
        else:
            usable.append((example, observations))
    if not usable:
        raise UsageError("None of the labelled videos could be used; check their paths.")

    contexts = {context.name.casefold() for context in analyzer.policy.contexts}
    policy = analyzer.policy.with_labels(sorted({name for one, _ in usable for name in one.labels} - contexts))
    curriculum = Curriculum(policy, [example for example, _ in usable], analyzer.models)
    scorer, recipe, steps = analyzer.scorer, Recipe(seed=seed), count(1)

    def on_step() -> None:
        progress("training", next(steps) / (recipe.steps * (recipe.folds + 1)))

    trainer = Trainer(curriculum, analyzer.models.vision.checkpoint, recipe, scorer.head, on_step)
    head, peaks = trainer.train([curriculum.clip(*pair) for pair in usable])
    head.card.added_labels = [
        *head.card.added_labels,
        *(label.name for label in policy.labels[len(analyzer.policy.labels) :]),
    ]

    judged = [index for index, (example, _) in enumerate(usable) if not example.is_context(policy)]
    truth = [bool(usable[index][0].labels) for index in judged]
    before = [propose(Scan("", usable[index][1]), scorer).scores.fused.max() for index in judged]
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
        labelled += with_observations(camera.tests, own, progress)
    masked: list[tuple[str, Observations]] = []
    outcomes = []
    for example, observations in (
        labelled if cameras else with_observations(read_examples(data, analyzer.policy, videos), analyzer, progress)
    ):
        outcomes += outcomes_of([(example, observations)], analyzer)
        if example.masks and isinstance(observations, Observations) and len(observations[SCENE]):
            masked.append((example.masks, observations))
    evaluation = measure(outcomes, analyzer.policy, false_alarm_rate)
    evaluation.figures |= {
        name: Figure(value=value, count=len(masked)) for name, value in region_criteria(masked).items()
    }
    return evaluation, outcomes
