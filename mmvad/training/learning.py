"""Learn from labelled videos, and hand over no head that is worse than the one in use."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from mmvad import tuning
from mmvad.analyzer import Analyzer
from mmvad.detect.corrections import Corrections
from mmvad.detect.head import PROPOSER, Head
from mmvad.detect.proposal import Detection, propose
from mmvad.detect.scorer import Scorer
from mmvad.errors import MediaError, UsageError
from mmvad.signals.picture import PICTURE
from mmvad.signals.scanner import Scan
from mmvad.stages import Progress, StageLog, no_progress
from mmvad.training.cache import Labelled, remember
from mmvad.training.correcting import corrections_for, is_right
from mmvad.training.curriculum import clip_of
from mmvad.training.examples import Example
from mmvad.training.fitting import Recipe
from mmvad.training.trainer import Trainer
from mmvad.verify.planning import plan_looks
from mmvad.verify.second_look import every_look, looked_seconds, rescored, second_look, with_looks_at

# A correction can uncover another label, or another second.
_CORRECTION_ROUNDS = 3


class Merit(NamedTuple):
    auc: float
    mistakes: int
    """Harmless videos with an event, and harmful ones with none."""

    def is_worse_than(self, other: Merit) -> bool:
        return self.auc < other.auc or self.mistakes > other.mistakes


@dataclass(frozen=True)
class Training:
    head: Head
    videos: int
    skipped: dict[str, str]
    """Why each video that was left out was left out."""
    before: Merit
    refitted: Merit
    """Of new weights, on groups that they did not see. If that is worse, the head keeps the old ones."""
    corrected: list[str]
    """The videos that only a correction puts right."""
    still_wrong: list[str]
    """Those that a sound, words or a context raise, which the policy decides."""


def train(
    labelled: Iterable[Labelled], analyzer: Analyzer, seed: int = 0, progress: Progress = no_progress
) -> Training:
    """Refines the analyzer's head; with no head, or one for another encoder, it starts afresh."""
    usable, skipped = [], {}
    for example, scan in labelled:
        if isinstance(scan, MediaError) or not len(scan.observations[PICTURE]):
            skipped[example.path] = str(scan) if isinstance(scan, MediaError) else "It has no picture."
        else:
            usable.append((example, scan))
    if not usable:
        raise UsageError("None of the labelled videos could be used; check their paths.")
    contexts = {context.name.casefold() for context in analyzer.policy.contexts}
    policy = analyzer.policy.with_labels(sorted({name for one, _ in usable for name in one.labels} - contexts))
    start = Scorer(policy, analyzer.models, analyzer.head)
    studied = []
    for done, (example, scan) in enumerate(usable):
        progress("verifying", done / len(usable))
        studied.append((example, with_training_looks(example, scan, start)))
        remember(analyzer, studied[-1][1])

    recipe, fits = Recipe(seed), count(1)
    trainer = Trainer(start, recipe, lambda: progress("training", next(fits) / (recipe.folds + 1)))
    head, unseeing = trainer.train([clip_of(example, propose(scan, start)) for example, scan in studied])
    before = merit(studied, [start] * len(studied))
    refitted = merit(studied, scorers_of(unseeing, start))

    old = start.head if start.trained(PROPOSER) else None
    if refitted.is_worse_than(before):
        head = replace(head, rankers=old.rankers if old else start.zero_shot_rankers())
    added = (label.name for label in policy.labels[len(analyzer.policy.labels) :])
    head = replace(head, added_labels=(*(old.added_labels if old else ()), *added))
    head = replace(head, corrections=old.corrections) if old else head
    head, corrected, still_wrong = _corrected(head, studied, start, progress)
    return Training(head, len(usable), skipped, before, refitted, corrected, still_wrong)


def with_training_looks(example: Example, scan: Scan, scorer: Scorer) -> Scan:
    """With looks at what is suspect, at its strongest second whatever that scores, and throughout an incident."""
    detection, log = propose(scan, scorer), StageLog()
    levels = detection.glance.rating.with_audio.max(axis=0)
    is_wanted = (levels >= tuning.PROPOSAL_SCORE) | (levels == levels.max()) | bool(example.labels)
    wanted = levels.clip(min=1e-6) * (is_wanted & detection.pictures.has_picture)
    seconds = plan_looks(detection, wanted[None], looked_seconds(detection))
    detection = with_looks_at(seconds, detection, scan.frames, log)
    if error := next(iter((*detection.scoring_errors, *log.errors.values())), None):
        raise error
    return replace(scan, observations=detection.observations)


def scorers_of(heads: list[Head], like: Scorer) -> list[Scorer]:
    by_id = {id(head): head for head in heads}
    scorer_of = cache(lambda key: Scorer(like.policy, like.models, by_id[key]))
    return [scorer_of(id(head)) for head in heads]


def from_stored_looks(scan: Scan, scorer: Scorer) -> Detection:
    """As an analysis would find, but with whichever looks are stored, so that heads are compared on the same ones."""
    proposed = propose(scan, scorer)
    looks = every_look(proposed, proposed.scores.suspicion.max(axis=0) > 0)
    return rescored(proposed, looks) if looks else proposed


def merit(studied: list[tuple[Example, Scan]], scorers: list[Scorer]) -> Merit:
    judged = [
        (bool(example.labels), from_stored_looks(scan, scorer))
        for (example, scan), scorer in zip(studied, scorers, strict=True)
        if not example.is_context(scorer.policy)
    ]
    auc = roc_auc_score([truth for truth, _ in judged], [found.timeline.max() for _, found in judged])
    return Merit(float(auc), int(np.sum([truth != bool(found.candidates) for truth, found in judged])))


def _corrected(
    head: Head, studied: list[tuple[Example, Scan]], like: Scorer, progress: Progress
) -> tuple[Head, list[str], list[str]]:
    """Each video is judged as an analysis will judge it, on the very looks that it will take."""
    waiting = [pair for pair in studied if not pair[0].is_context(like.policy)]
    corrected: dict[str, None] = {}
    for attempt in range(_CORRECTION_ROUNDS + 1):
        scorer, wrong, more = Scorer(like.policy, like.models, head), [], Corrections()
        for done, (example, scan) in enumerate(waiting):
            progress("checking", done / len(waiting))
            detection = second_look(propose(scan, scorer), scan)
            waiting[done] = example, replace(scan, observations=detection.observations)
            if not is_right(example, detection):
                wrong.append(example.path)
                more += corrections_for(example, detection)
        if not more.labels or attempt == _CORRECTION_ROUNDS:
            break
        corrected |= dict.fromkeys(wrong)
        # The newest come first, and so replace older ones of the same moment.
        head = replace(head, corrections=more + head.corrections)
    return head, [path for path in corrected if path not in wrong], wrong
