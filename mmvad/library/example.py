"""The example of a search by likeness: a stored item, or a file that is scanned for it."""

import os
from pathlib import Path

from mmvad.analyzer import Analyzer
from mmvad.errors import MmvadError
from mmvad.library import intake, items
from mmvad.library.items import Reference
from mmvad.library.store import Store
from mmvad.signals.observations import Observations
from mmvad.signals.picture import PICTURE
from mmvad.signals.sound import SOUND


def stored_example(store: Store, example: Reference) -> int:
    """Its item, or 0. A file may have changed since it was indexed."""
    if isinstance(example, int):
        return items.find(store, example).id
    item = items.lookup(store, example)
    if not item or not Path(example).is_file():
        return item
    video = intake.video_with(store, intake.identify(store, os.fspath(example)).content)
    return item if video == items.video_of(store, item) else 0


def scanned_example(path: str, analyzer: Analyzer) -> Observations:
    observations = analyzer.scan(path).observations
    for stage in (observations.stages[PICTURE], observations.stages[SOUND]):
        if stage.status == "failed":
            raise MmvadError(f"{stage.reason}.")
    return observations
