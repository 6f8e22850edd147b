"""Train the shipped head, and measure its recipe.

    python -m benchmarks.fusion_head DATA [ablate] [transfer] [measure] [ship]

`ablate` and `transfer` use only the groups that are not held out. `measure` trains on those and reads the rest;
it needs `benchmarks.sound_head` to have run.
"""

import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import track

from benchmarks import data
from benchmarks.sound_head import held_out_sound_head
from mmvad import Analyzer, Policy, Report
from mmvad.detect.head import SHIPPED_HEAD, Head
from mmvad.detect.proposal import propose
from mmvad.detect.scorer import Scorer
from mmvad.explain.reporting import write_report
from mmvad.explain.stage import explain
from mmvad.models.cache import cache_folder
from mmvad.models.sound import WhisperSounds
from mmvad.training.cache import remember
from mmvad.training.curriculum import Clip, clip_of
from mmvad.training.evaluation import report_of
from mmvad.training.examples import Example
from mmvad.training.fitting import Recipe
from mmvad.training.learning import from_stored_looks, scorers_of, with_training_looks
from mmvad.training.metrics import Outcome, measure
from mmvad.training.trainer import Trainer

# Only `fight`, `crash` and `theft` have enough sources here to learn a direction without learning the cameras.
RECIPE = Recipe(folds=5, shared_pull=0.5, groups_for_direction=15, overrepresented=("crash", "theft"))
ABLATIONS = {
    "Default": RECIPE,
    "No second look": replace(RECIPE, hidden_cues=("large", "video"), groups_for_direction=10**6),
    "No large encoder": replace(RECIPE, hidden_cues=("large",)),
    "No video model or directions": replace(RECIPE, hidden_cues=("video",), groups_for_direction=10**6),
    "No learned directions": replace(RECIPE, groups_for_direction=10**6),
    "No motion": replace(RECIPE, hidden_cues=("motion", "violent", "sudden")),
}
_ROWS = (
    "clip_auc", "recall_raised", "false_alarms_raised", "recall_flagged", "false_alarms_flagged",
    "label_right_or_kindred", "frame_auc_within_harmful",
)  # fmt: skip
_VIOLENT = ("fight", "robbery", "arrest")


def held_out_analyzer(**options: Any) -> Analyzer:
    """With the heads that `measure` and `benchmarks.sound_head` trained, which saw no held-out group."""
    analyzer = Analyzer(**{"head": _held_out_head(), **options})
    analyzer.models.sound = WhisperSounds(analyzer.models.sound.checkpoint, held_out_sound_head())
    return analyzer


def _held_out_head() -> Path:
    return cache_folder() / "fusion-head-without-held-out.safetensors"


class Study:
    def __init__(self, examples: list[Example]) -> None:
        self.analyzer = Analyzer(head="none", explain=False)
        self.studied = []
        for example, scan in track(data.scanned(examples, self.analyzer), "Looking", transient=True):
            self.studied.append((example, with_training_looks(example, scan, self.analyzer.scorer)))
            remember(self.analyzer, self.studied[-1][1])

    @cached_property
    def clips(self) -> list[Clip]:
        return [clip_of(one, propose(scan, self.analyzer.scorer)) for one, scan in self.studied]

    def train(self, recipe: Recipe = RECIPE, without_set: str = "") -> tuple[Head, list[Head]]:
        clips = [clip for clip in self.clips if data.set_of(clip.example) != without_set]
        return Trainer(self.analyzer.scorer, recipe).train(clips)

    def outcomes(self, scorers: list[Scorer], only_set: str = "") -> list[Outcome]:
        """From the stored looks, which are not quite those that each head would choose."""
        outcomes = []
        for (example, scan), scorer in zip(self.studied, scorers, strict=True):
            if only_set in ("", data.set_of(example)):
                detection = from_stored_looks(scan, scorer)
                outcomes.append(Outcome(example, write_report(example.path, detection, explain(detection))))
        return outcomes


def print_figures(outcomes: list[Outcome]) -> None:
    columns = [measure(_of_set(outcomes, name), Policy.default()).figures for name in data.SETS]
    print("| Figure |", " | ".join(data.SETS), "|")
    for row in _ROWS:
        found = (column.get(row) for column in columns)
        cells = [f"{one.value:.3f} ({one.low:.2f}-{one.high:.2f}; {one.count})" if one else "" for one in found]
        print(f"| {row} |", " | ".join(cells), "|")
    print_row("In brief", outcomes)


def print_row(name: str, outcomes: list[Outcome]) -> None:
    """For each set: AUC, harmful raised, harmless raised. Then shop videos called violent, and frame AUCs."""
    policy, cells = Policy.default(), []
    for figures in (measure(_of_set(outcomes, one), policy, resamples=0).figures for one in data.SETS[:-1]):
        auc, found, raised = (figures[row].value if row in figures else np.nan for row in _ROWS[:3])
        cells.append(f"{auc:.3f} {found:.0%} {raised:.0%}")
    shops = _of_set(outcomes, "shoplifting")
    cells.append(f"{sum(_is_violent(one.report) for one in shops)} of {len(shops)}")
    for some in (shops, [one for one in outcomes if one not in shops]):
        frames = measure(some, policy, resamples=0).figures.get(_ROWS[-1])
        cells.append(f"{frames.value:.2f}" if frames else "")
    named = [
        any(policy.are_kindred(event.label, label) for label in one.example.labels)
        for one in outcomes
        if one.example.labels and not one.example.is_context(policy)
        for event in one.report.events
    ]
    print(f"| {name} |", " | ".join(cells), f"| {np.mean(named):.0%} of {len(named)} |", flush=True)


def _of_set(outcomes: list[Outcome], name: str) -> list[Outcome]:
    return [one for one in outcomes if data.set_of(one.example) == name]


def _is_violent(report: Report) -> bool:
    return any(event.label in _VIOLENT for event in report.events)


def main(folder: Path, jobs: list[str]) -> None:
    examples = data.training_examples(folder)
    study = Study([one for one in examples if not data.is_held_out(one)])
    like, count = study.analyzer.scorer, len(study.studied)
    if "ablate" in jobs:
        print_row("No head", study.outcomes([like] * count))
        for name, recipe in ABLATIONS.items():
            print_row(name, study.outcomes(scorers_of(study.train(recipe)[1], like)))
    if "transfer" in jobs:
        outcomes = []
        for name in data.SETS:
            outcomes += study.outcomes(scorers_of([study.train(without_set=name)[0]] * count, like), only_set=name)
        print_row("Each set left out", outcomes)
    if "measure" in jobs:
        _held_out_head().write_bytes(study.train()[0].to_bytes())
        for analyzer in (held_out_analyzer(explain=False), held_out_analyzer(explain=False, head="none")):
            held_out = data.scanned(list(filter(data.is_held_out, examples)), analyzer)
            print_figures([Outcome(example, report_of(scan, analyzer)) for example, scan in held_out])
    if "ship" in jobs:
        recipe = replace(RECIPE, groups_for_direction=RECIPE.groups_for_direction * len(examples) // count)
        SHIPPED_HEAD.write_bytes(Study(examples).train(recipe)[0].to_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["measure"])
