"""The development data: see docs/accuracy.md for its layout and credits."""

import csv
import re
from dataclasses import replace
from pathlib import Path

from rich.progress import track

from mmvad import Analyzer, Policy, Report
from mmvad.signals.observations import Observations
from mmvad.signals.scanner import Scan
from mmvad.training.cache import cached_observations
from mmvad.training.datasets import read_examples
from mmvad.training.examples import Example, fold_of

FOLDS = 5
SETS = ("uploads", "cctv_fights", "traffic")


def examples(data: Path, name: str) -> list[Example]:
    """With the publishers' captions and class names, where the index has them."""
    rows = csv.DictReader((data / name / "index.csv").read_text("utf-8").splitlines())
    return [
        replace(example, caption=_caption(row.get("what", "")), group=row.get("group", name))
        for example, row in zip(read_examples(data / name, Policy.default()), rows, strict=True)
    ]


def training_examples(data: Path) -> list[Example]:
    ped2 = [example for example in examples(data, "ped2") if Path(example.path).parent.name == "train"]
    return [example for name in SETS for example in examples(data, name)] + ped2


def set_of(example: Example) -> str:
    return Path(example.path).parents[1].name


def is_unread(example: Example) -> bool:
    """The half of the groups whose clips and mistakes nobody looked at while the prompts were written."""
    return fold_of(f"dev{example.group}", 2) == 1


def encoded(chosen: list[Example], analyzer: Analyzer) -> list[tuple[Example, Observations]]:
    return [
        (example, cached_observations(analyzer, example.path)) for example in track(chosen, "Encoding", transient=True)
    ]


def report_of(observations: Observations, analyzer: Analyzer, is_live: bool = False) -> Report:
    return next(analyzer.run(Scan("", observations, is_live=is_live))).report


def _caption(what: str) -> str:
    if what.startswith("UCF101 class"):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", what.split()[-1]).lower()
    return what.partition(": ")[2] if what.startswith(("Panda-70M", "WebVid", "VGGSound")) else ""
