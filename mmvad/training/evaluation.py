"""Measure an analyzer against labelled videos."""

import copy
from dataclasses import replace
from pathlib import Path

from mmvad.analyzer import Analyzer
from mmvad.errors import MediaError
from mmvad.explain.reporting import error_report
from mmvad.report import Report
from mmvad.signals.observations import Observations
from mmvad.signals.scanner import Scan
from mmvad.signals.scene.extractor import SCENE
from mmvad.stages import Progress, no_progress
from mmvad.training.cache import remember, with_scans
from mmvad.training.datasets import read_examples
from mmvad.training.metrics import Evaluation, Figure, Outcome, measure
from mmvad.training.research.frame_folders import read_cameras
from mmvad.training.research.regions import region_criteria
from mmvad.training.scenes import learn_scene


def report_of(scan: Scan, analyzer: Analyzer) -> Report:
    """Verdicts and scores do not depend on the steps after the first, so those are not run."""
    analysis = next(analyzer.run(scan))
    if analysis.detection.scoring_errors:  # Figures would then measure the failure.
        raise analysis.detection.scoring_errors[0]
    if analysis.detection.observations is not scan.observations:
        remember(analyzer, replace(scan, observations=analysis.detection.observations))
    return analysis.report


def evaluate(
    data: str,
    analyzer: Analyzer,
    videos: str | None = None,
    false_alarm_rate: float = 0.05,
    progress: Progress = no_progress,
) -> tuple[Evaluation, list[Outcome]]:
    """A one-camera benchmark's scene is learned from its own training videos, unless the analyzer has one."""
    parts = []
    for camera in read_cameras(Path(data)):
        own = copy.copy(analyzer)
        own.scene = analyzer.scene or learn_scene(camera.normal, analyzer, progress=progress)
        parts.append((camera.tests, own))
    masked: list[tuple[str, Observations]] = []
    outcomes = []
    for examples, own in parts or [(read_examples(data, analyzer.policy, videos), analyzer)]:
        for example, scan in with_scans(examples, own, progress):
            if isinstance(scan, MediaError):
                outcomes.append(Outcome(example, error_report(example.path, scan)))
                continue
            outcomes.append(Outcome(example, report_of(scan, own)))
            if example.masks and len(scan.observations[SCENE]):
                masked.append((example.masks, scan.observations))
    evaluation = measure(outcomes, analyzer.policy, false_alarm_rate)
    evaluation.figures |= {
        name: Figure(value=value, count=len(masked)) for name, value in region_criteria(masked).items()
    }
    return evaluation, outcomes
