"""The pipeline: scan a file into features, judge the features against a policy, explain what was found."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mmvad.detect.head import choose_head
from mmvad.detect.scorer import Scorer
from mmvad.errors import MediaError, ModelError
from mmvad.explain.queries import checked
from mmvad.explain.questions import answer
from mmvad.judgement import Judgement, error_report
from mmvad.media.decoder import Finished, Opened
from mmvad.media.process import read_media
from mmvad.media.sampling import DENSE, Pace
from mmvad.models.loaded import Models
from mmvad.options import Options, PathLike
from mmvad.policy import Policy
from mmvad.report import Answer, Report
from mmvad.scan import Scan, Scanner
from mmvad.signals.scene.file import Scene

# Called with a stage's name and its share done, where that is known. Raise from it to cancel.
Progress = Callable[[str, float | None], None]


def no_progress(stage: str, share: float | None) -> None:
    pass


class Analyzer:
    """Keeps the models loaded. Takes an `Options`, its fields as keywords, or both. Threads may share one."""

    def __init__(self, options: Options | None = None, **changes: Any) -> None:
        self.options = replace(options or Options(), **changes)
        self.models = Models(self.options)
        self.head = choose_head(self.options.head)
        self.policy = self.options.load_policy().with_labels(self.head.card.added_labels if self.head else ())
        self.scene = Scene.load(self.options.scene) if self.options.scene else None
        self.scorer = lru_cache(maxsize=8)(self._new_scorer)

    def with_policy(self, policy: Policy) -> "Analyzer":
        """The same loaded models under another policy."""
        other = copy.copy(self)
        other.policy = policy
        return other

    def analyze(self, source: PathLike, labels: Iterable[str] = (), progress: Progress = no_progress) -> Report:
        """A file or a model that cannot be read gives a report with the verdict `error`, not an exception."""
        *_, report = self.analyze_in_steps(source, labels, progress)
        return report

    def analyze_in_steps(
        self, source: PathLike, labels: Iterable[str] = (), progress: Progress = no_progress
    ) -> Iterator[Report]:
        """Yields the verdict as soon as it is known, then, if there is more to say, the explained report."""
        path, policy = os.fspath(source), self.policy.with_labels(labels)
        try:
            yield from self.reports(path, self.scan(path, policy, progress), policy, progress)
        except (MediaError, ModelError) as error:
            yield error_report(path, error)

    def ask(self, source: PathLike, question: str, progress: Progress = no_progress) -> Answer:
        """Raises MediaError or ModelError, since there is no report to carry the error."""
        question = checked(question, "question")  # Before the scan, which can take minutes.
        return answer(question, self.judge(os.fspath(source), self.scan(source, progress=progress)))

    def prepare(self) -> None:
        """Fetches and converts every model now rather than on first use, after which no network is needed."""
        self.models.load_all()
        self.scorer(self.policy).prepare()

    def scan(self, source: PathLike, policy: Policy | None = None, progress: Progress = no_progress) -> Scan:
        """Decodes and encodes the file, in one pass. The policy only steers where to look closely."""
        progress("opening", None)
        with closing(read_media(os.fspath(source), cells=bool(self.scene))) as items:
            opened = next(items)
            assert isinstance(opened, Opened)
            scanner = self.scanner(policy)
            while True:
                with scanner.stopwatch.timing("decode"):
                    item = next(items)
                if isinstance(item, Finished):
                    return scanner.finish(item)
                assert not isinstance(item, Opened)
                scanner.add(item)
                progress("scanning", min(item.second / opened.claimed_s, 1) if opened.claimed_s else None)

    def scanner(self, policy: Policy | None = None, live_seconds: int | None = None) -> Scanner:
        suspicion = self.scorer(policy or self.policy).matcher.suspicion
        pace = DENSE if self.options.thorough else Pace()
        return Scanner(self.models, suspicion, pace, self.options.speech, self.scene, live_seconds)

    def judge(self, source: str, scan: Scan, policy: Policy | None = None, causal: bool = False) -> Judgement:
        return Judgement(source, scan, self.scorer(policy or self.policy), self.options, causal)

    def reports(
        self, source: str, scan: Scan, policy: Policy | None = None, progress: Progress = no_progress
    ) -> Iterator[Report]:
        judgement = self.judge(source, scan, policy)
        yield judgement.report()
        if judgement.awaits_explaining:
            judgement.explain(lambda share: progress("explaining", share))
            yield judgement.report()

    def _new_scorer(self, policy: Policy) -> Scorer:
        return Scorer(policy, self.models, self.head)


def analyze(source: PathLike, labels: Iterable[str] = (), **options: Any) -> Report:
    """Analyses one file. For several, an `Analyzer` saves loading the models each time."""
    return Analyzer(**options).analyze(source, labels)
