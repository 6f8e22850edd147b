"""Train the shipped fusion head, and measure the whole recipe on groups that it did not see.

python -m benchmarks.fusion_head DATA [ship] [measure] [ablate]
"""

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.changes import DEGRADING, changed_copies, holds_its_incident
from benchmarks.sound_head import fold_head as sound_fold_head
from mmvad import Analyzer
from mmvad.detect.head import SHIPPED_HEAD, Head
from mmvad.models.cache import cache_folder
from mmvad.models.sound import WhisperSounds
from mmvad.signals.observations import Observations, Signal
from mmvad.training.examples import Example, fold_of
from mmvad.training.metrics import Figure, Outcome, measure
from mmvad.training.splicing import Clip, Curriculum
from mmvad.training.trainer import Recipe, Trainer
from mmvad.training.workflows import outcomes_of

# Only `fight` has enough sources here to learn its direction without learning the cameras.
# A third of the harmless clips are hard CCTV and traffic ones, so a tenth of all is about a twentieth of uploads.
RECIPE = Recipe(groups_for_direction=20, review_rate=0.1)
ABLATIONS = {
    "HL-Net (default)": RECIPE,
    "Plain MIL ranking head": replace(RECIPE, graphs=False),
    "No motion": replace(RECIPE, hidden_cues=("motion", "violent", "sudden")),
    "No crop margins": replace(RECIPE, hidden_cues=("crop",)),
    "No whole-frame margins": replace(RECIPE, hidden_cues=("whole",)),
    "No learned directions": replace(RECIPE, groups_for_direction=10**6),
}

Labelled = list[tuple[Example, Observations]]


def fold_head(fold: int) -> Path:
    return cache_folder() / f"fusion-head-without-fold-{fold}.safetensors"


def held_out_analyzers(**options: Any) -> list[Analyzer]:
    """For each fold, an analyzer whose heads never saw it. They share the pretrained models."""
    shared, analyzers = Analyzer(**options), []
    for fold in range(data.FOLDS):
        analyzers.append(analyzer := Analyzer(**{"head": fold_head(fold), **options}))
        analyzer.models.sound = WhisperSounds(shared.models.sound.checkpoint, sound_fold_head(fold))
        for name in ("vision", "speech", "sentences", *(("captioner", "language") if shared.options.explain else ())):
            setattr(analyzer.models, name, getattr(shared.models, name))
    return analyzers


@dataclass(frozen=True)
class _TrainerWithCopies(Trainer):
    """A group's degraded copies join it in training, but play no part in setting thresholds."""

    copies: list[Clip] = field(default_factory=list)

    def fit(self, clips: list[Clip]) -> Head:
        groups = {clip.example.group for clip in clips}
        return super().fit(clips + [copy for copy in self.copies if copy.example.group in groups])


class Study:
    def __init__(self, folder: Path) -> None:
        self.analyzer = Analyzer(head="none")
        self.labelled = data.encoded(data.training_examples(folder), self.analyzer)
        self.folds = [fold_of(example.group, data.FOLDS) for example, _ in self.labelled]
        self._curriculum = Curriculum(self.analyzer.policy, [one for one, _ in self.labelled], self.analyzer.models)
        self._clips = [self._curriculum.clip(*pair) for pair in self.labelled]
        uploads = [
            one
            for one, observations in self.labelled
            if data.set_of(one) == "uploads" and holds_its_incident(one, observations.duration_s)
        ]
        copies = [copy for change in DEGRADING for copy in changed_copies(uploads, change)]
        self._copies = [self._curriculum.clip(*pair) for pair in data.encoded(copies, self.analyzer)]

    def trainer(self, recipe: Recipe) -> Trainer:
        return _TrainerWithCopies(self._curriculum, self.analyzer.models.vision.checkpoint, recipe, copies=self._copies)

    def clips(self, without_fold: int | None = None) -> list[Clip]:
        return [clip for clip, fold in zip(self._clips, self.folds, strict=True) if fold != without_fold]

    def outcomes(self, heads: list[Head | None], labelled: Labelled | None = None) -> list[Outcome]:
        outcomes = []
        for fold, (analyzer, head) in enumerate(
            zip(held_out_analyzers(head="none", explain=False), heads, strict=True)
        ):
            analyzer.head = head
            chosen = [pair for pair, own in zip(labelled or self.labelled, self.folds, strict=True) if own == fold]
            outcomes += outcomes_of(chosen, analyzer)
        return outcomes


def figures(outcomes: list[Outcome], name: str, resamples: int) -> dict[str, Figure]:
    chosen = [one for one in outcomes if data.set_of(one.example) == name]
    return measure(chosen, Analyzer(head="none").policy, resamples=resamples).figures


def print_accuracy(outcomes: list[Outcome]) -> None:
    unread = [one for one in outcomes if data.is_held_out(one.example)]
    columns = {name: figures(outcomes, name, 300) for name in data.SETS}
    columns |= {f"{name}, unread half": figures(unread, name, 300) for name in data.SETS[:2]}
    print("| Figure |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for figure in columns["uploads"]:
        found = [column.get(figure) for column in columns.values()]
        cells = [f"{one.value:.3f} ({one.low:.2f}-{one.high:.2f}; {one.count})" if one else "" for one in found]
        print(f"| {figure} |", " | ".join(cells), "|")


def print_ablation(name: str, outcomes: list[Outcome]) -> None:
    sets = [figures(outcomes, one, 1) for one in data.SETS]
    values = [*(one["clip_auc"] for one in sets), sets[0]["frame_auc_within_harmful"]]
    print(f"| {name} |", " | ".join(f"{one.value:.3f}" for one in values), "|", flush=True)


def main(folder: Path, jobs: list[str]) -> None:
    study = Study(folder)
    folds = range(data.FOLDS)
    if "ship" in jobs:
        head, _ = study.trainer(RECIPE).train(study.clips())
        SHIPPED_HEAD.write_bytes(head.to_bytes())
        print(head.card, flush=True)
    if "measure" in jobs:
        heads: list[Head | None] = []
        for fold in folds:
            # Each fold's thresholds come from its own inner folds.
            head, _ = study.trainer(RECIPE).train(study.clips(fold))
            fold_head(fold).write_bytes(head.to_bytes())
            heads.append(head)
        print_accuracy(study.outcomes(heads))
    if "ablate" in jobs:
        print("| Head | uploads | cctv_fights | traffic | frames |\n|---|---|---|---|---|")
        print_ablation("Zero-shot", study.outcomes([None] * data.FOLDS))
        for name, recipe in ABLATIONS.items():
            heads = [study.trainer(recipe).fit(study.clips(fold)) for fold in folds]
            print_ablation(name, study.outcomes(heads))
            if recipe is RECIPE:
                deaf = [(one, observations.with_signal("sound", Signal())) for one, observations in study.labelled]
                print_ablation("No sound", study.outcomes(heads, deaf))
                mute = [(one, observations.with_signal("speech", Signal())) for one, observations in study.labelled]
                print_ablation("No speech", study.outcomes(heads, mute))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["ship", "measure"])
