"""The pipeline: scan, propose, verify, explain, report. Files, libraries, cluster workers and streams all run it."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from mmvad.detect.head import choose_head
from mmvad.detect.policy_checks import refuse_unknown_sounds, warn_of_idle_parts
from mmvad.detect.proposal import Detection, propose
from mmvad.detect.scorer import Scorer
from mmvad.errors import MediaError
from mmvad.explain.queries import checked
from mmvad.explain.questions import answer
from mmvad.explain.reporting import Analysis, error_report, keep_ids, save_key_frames, write_report
from mmvad.explain.stage import explain
from mmvad.media.frames import Frames
from mmvad.models.loaded import Models
from mmvad.options import Options, PathLike
from mmvad.policy import Policy
from mmvad.report import Answer, Event, Report
from mmvad.signals.extractor import Extractor
from mmvad.signals.motion import MotionExtractor, SignatureExtractor
from mmvad.signals.observations import Observations
from mmvad.signals.picture import PictureExtractor
from mmvad.signals.scanner import Scan, scan_file
from mmvad.signals.scene.extractor import SceneExtractor
from mmvad.signals.scene.file import Scene
from mmvad.signals.sound import SoundExtractor
from mmvad.signals.speech import SpeechExtractor
from mmvad.signals.writing import ScreenTextExtractor, SubtitleExtractor
from mmvad.stages import Progress, no_progress
from mmvad.verify.captions import CaptionVerifier
from mmvad.verify.claims import prepare_claims
from mmvad.verify.llm import LlmVerifier
from mmvad.verify.participants import ParticipantVerifier
from mmvad.verify.second_look import second_look
from mmvad.verify.stage import Verifier, unexamined, verify
from mmvad.verify.story import StoryVerifier


class Analyzer:
    """Keeps the models loaded. Takes an `Options`, its fields as keywords, or both. Threads may share one."""

    def __init__(self, options: Options | None = None, **changes: Any) -> None:
        self.options = replace(options or Options(), **changes)
        self._share(Models(self.options))
        self.head = choose_head(self.options.head)
        self.scene = Scene.load(self.options.scene) if self.options.scene else None
        self.policy = self.options.load_policy().with_labels(self.head.added_labels if self.head else ())
        refuse_unknown_sounds(self.policy, self.options)
        warn_of_idle_parts(self.policy, self.options, self.head)

    def _share(self, models: Models) -> None:
        self.models = models
        self.generative_verifiers: tuple[Verifier, ...] = tuple(
            kind(self.models) for kind in (StoryVerifier, CaptionVerifier, LlmVerifier)
        )
        """They run only with `explain`."""
        self._scorer_of = lru_cache(maxsize=8)(lambda policy: Scorer(policy, self.models, self.head))

    def analyze(self, source: PathLike, labels: Iterable[str] = (), progress: Progress = no_progress) -> Report:
        """A file that cannot be analysed gives a report with the verdict `error`, not an exception."""
        *_, report = self.analyze_in_steps(source, labels, progress)
        return report

    def analyze_in_steps(
        self, source: PathLike, labels: Iterable[str] = (), progress: Progress = no_progress
    ) -> Iterator[Report]:
        """Yields the verdict as soon as it is known, then, if there is more to say, the explained report."""
        analyzer = self.with_labels(labels)
        try:
            scan = analyzer.scan(source, progress)
        except MediaError as error:
            yield error_report(os.fspath(source), error)
        else:
            yield from (analyzer.with_key_frames(analysis).report for analysis in analyzer.run(scan, progress))

    def ask(self, source: PathLike, question: str, progress: Progress = no_progress) -> Answer:
        """Raises MmvadError where `analyze` would give an `error` report."""
        question = checked(question, "question")  # Before the scan, which can take minutes.
        return self.ask_about(self.scan(source, progress), question)

    def ask_about(self, scan: Scan, question: str) -> Answer:
        return answer(question, self.run(scan))

    # The pipeline

    def scan(
        self,
        source: PathLike,
        progress: Progress = no_progress,
        known: Observations | None = None,
        thumbnails: bool = False,
    ) -> Scan:
        """One pass over the file, for the signals that `known` lacks. The policy only steers where to look closely."""
        return scan_file(os.fspath(source), self.extractors(thumbnails=thumbnails), known, progress)

    def run(self, scan: Scan, progress: Progress = no_progress, earlier: Sequence[Event] = ()) -> Iterator[Analysis]:
        """The steps of `analyze_in_steps`, from a scan. Events that `earlier` already had keep their ids."""
        detection = keep_ids(second_look(propose(scan, self.scorer, progress), scan, progress), earlier)
        # The other verifiers add evidence, so the verdict does not wait for them.
        boxing, writing = [ParticipantVerifier(self.models)], self.generative_verifiers

        def described(frames: Frames | None) -> Analysis:
            boxed = verify(detection, boxing, frames, progress, "not yet run")
            if self.options.explain:
                return _concluded(scan, verify(boxed, writing, frames, progress, "not yet run"))
            return _concluded(scan, verify(boxed, writing, None, progress, "turned off"))

        yield described(None)
        if scan.frames and any(unexamined(detection, one) for one in (*boxing, *writing * self.options.explain)):
            yield described(scan.frames)

    def with_key_frames(self, analysis: Analysis) -> Analysis:
        """The only step that writes anything: the files that `Options.key_frames` asks for."""
        folder, frames = self.options.key_frames, analysis.scan.frames
        if folder and frames and analysis.report.events:
            return replace(analysis, report=save_key_frames(analysis.report, frames, Path(folder), self.models))
        return analysis

    # Its parts

    def extractors(self, is_live: bool = False, thumbnails: bool = False) -> list[Extractor]:
        """New ones, for one video. The scene's comes first: a second in which it names a mover is always sampled."""
        scenes = [SceneExtractor(self.scene, self.models)] if self.scene else []
        picture = PictureExtractor(
            self.models,
            margin=lambda embedding: self.scorer.matcher.best_margin(embedding),
            is_urgent=lambda second: any(scene.has_named(second) for scene in scenes),
            is_live=is_live,
            thumbnails=thumbnails,
        )
        speech = [SpeechExtractor(self.models, is_live)] if self.options.speech else []
        writing = [ScreenTextExtractor(self.models), SubtitleExtractor()]
        motion = [MotionExtractor(), SignatureExtractor()]
        return [*scenes, picture, *writing, *motion, SoundExtractor(self.models), *speech]

    @property
    def scorer(self) -> Scorer:
        return self._scorer_of(self.policy)

    def with_policy(self, policy: Policy) -> Analyzer:
        """The same loaded models under another policy."""
        refuse_unknown_sounds(policy, self.options, accepted=self.policy)
        warn_of_idle_parts(policy, self.options, self.head, accepted=self.policy)
        other = copy.copy(self)
        other.policy = policy
        return other

    def with_labels(self, labels: Iterable[str]) -> Analyzer:
        return self.with_policy(self.policy.with_labels(labels))

    def with_people_obscured(self, obscure_people: bool) -> Analyzer:
        other = copy.copy(self)
        other.options = replace(self.options, obscure_people=obscure_people)
        other._share(copy.copy(self.models))
        other.models.options = other.options
        return other

    def prepare(self) -> None:
        """Fetches and converts every model now rather than on first use, after which no network is needed."""
        for load in self.loaders().values():
            load()

    def loaders(self) -> dict[str, Callable[[], object]]:
        def verifying() -> None:
            self.scorer.prepare(verifying=True)
            prepare_claims(self.models.large_vision)

        specialists = {
            f"classifier of {label.name}": partial(self.models.classifier, label.classifier)
            for label in self.policy.labels
            if label.classifier
        }
        return self.models.loaders() | {"verifying": verifying} | specialists


def _concluded(scan: Scan, detection: Detection) -> Analysis:
    return Analysis(scan, detection, write_report(scan.source, detection, explain(detection)))


def analyze(source: PathLike, labels: Iterable[str] = (), **options: Any) -> Report:
    """Analyses one file. For several, an `Analyzer` saves loading the models each time."""
    return Analyzer(**options).analyze(source, labels)
