"""One analysis as the library keeps it: made anywhere, written in one transaction."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mmvad.analyzer import Analyzer
from mmvad.detect.descriptions import everyday_level
from mmvad.errors import LibraryError, MediaError, ModelError
from mmvad.explain.reporting import Analysis, error_report
from mmvad.library import revisions
from mmvad.library.footage import Thumbnail, without_people, write_thumbnails
from mmvad.library.store import Store
from mmvad.library.verdicts import OUTDATED, Verdicts, verdicts_of
from mmvad.models.graphs import unit
from mmvad.report import Event, Report
from mmvad.signals.observations import Observations, Row, Signal
from mmvad.signals.picture import PICTURE
from mmvad.signals.sound import SOUND
from mmvad.stages import Progress, no_progress

log = logging.getLogger(__name__)


class Moment(NamedTuple):
    start_s: float
    end_s: float
    level: float
    """How well everyday descriptions fit it: a query has to fit about as well."""
    vector: bytes


@dataclass(frozen=True)
class Stored:
    """What an analysis starts from: the video's observations, and the item's report and labels."""

    header: str | None = None
    signals: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    """By name: the model and the data."""
    report: Report | None = None
    labels: list[str] = field(default_factory=list)

    @cached_property
    def observations(self) -> Observations | None:
        signals = {name: Signal.from_bytes(*one) for name, one in self.signals.items()}
        return Observations.from_header(self.header, signals) if self.header else None

    @property
    def events(self) -> list[Event]:
        return self.report.events if self.report else []


@dataclass(frozen=True)
class Scanned:
    """What only a new pass over the file gives."""

    moments: list[Moment]
    sound_moments: list[Moment] = field(default_factory=list)
    thumbnails: list[Thumbnail] | None = None
    """None where the stored ones still hold."""
    is_obscured: bool = False


@dataclass(frozen=True)
class Record:
    verdicts: Verdicts
    header: str | None = None
    """None for a file that could not be analysed."""
    signals: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    scanned: Scanned | None = None


def analyse(
    path: str, stored: Stored, analyzer: Analyzer, progress: Progress = no_progress, in_steps: bool = False
) -> Iterator[Record]:
    """A record of the pipeline's last step or, with `in_steps`, of each. Only what `stored` lacks is computed."""
    own, known = analyzer.with_labels(stored.labels), stored.observations
    try:
        scan = own.scan(path, progress, known, thumbnails=True)
    except MediaError as error:
        yield Record(Verdicts(error_report(path, error)))
    else:
        steps = own.run(scan, progress, earlier=stored.events)
        for step, analysis in enumerate(steps if in_steps else list(steps)[-1:]):
            yield record_of(own.with_key_frames(analysis), analyzer, is_new=not step and scan.observations is not known)


def record_of(analysis: Analysis, analyzer: Analyzer, is_new: bool) -> Record:
    if analysis.report.error:
        return Record(Verdicts(analysis.report))
    observations = analysis.detection.observations
    return Record(
        verdicts_of(analysis, analyzer),
        observations.header(),
        {name: (one.model, one.without("thumbnail").to_bytes()) for name, one in observations.signals.items()},
        _scanned(analysis, analyzer) if is_new else None,
    )


def read(store: Store, video: int, item: int = 0) -> Stored:
    with store.reading():
        signals = store.rows("SELECT name, model, data FROM signals WHERE video_id = ?", video)
        revision = revisions.current(store, item)
        return Stored(
            store.value("SELECT header FROM scans WHERE video_id = ?", video),
            {name: (model, data) for name, model, data in signals},
            revision.report if revision else None,
            json.loads(store.value("SELECT labels FROM items WHERE id = ?", item) or "[]"),
        )


def observations_of(store: Store, video: int) -> Observations:
    if not (observations := read(store, video).observations):
        raise LibraryError("This video could not be analysed, so nothing is stored about its content.")
    return observations


def write_observations(store: Store, video: int, record: Record) -> None:
    with store.writing() as db:
        if record.header:
            db.execute("INSERT OR REPLACE INTO scans VALUES (?, ?)", (video, record.header))
        signals = [(video, name, *signal) for name, signal in record.signals.items()]
        db.executemany("INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?)", signals)
        if scanned := record.scanned:
            # The video's other items have yet to see what is new.
            db.execute("UPDATE items SET judged_with = ? WHERE video_id = ? AND revision", (OUTDATED, video))
            if scanned.thumbnails is not None:
                write_thumbnails(store, video, scanned.thumbnails, scanned.is_obscured)
            for table, moments in (("moments", scanned.moments), ("sound_moments", scanned.sound_moments)):
                db.execute(f"DELETE FROM {table} WHERE video_id = ?", (video,))
                db.executemany(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?, ?, ?)", [(video, *one) for one in moments])


def _scanned(analysis: Analysis, analyzer: Analyzer) -> Scanned:
    observations = analysis.detection.observations
    sounds = [_moment(row, row["embedding"], 0, observations) for row in observations[SOUND].rows()]
    scanned, pictures = Scanned(_picture_moments(analysis), sounds), observations[PICTURE]
    if "thumbnail" not in pictures.columns:
        return scanned
    thumbnails = list(zip(pictures["start_s"].tolist(), pictures["thumbnail"], strict=True))
    try:
        thumbnails = without_people(thumbnails, analyzer.models) if analyzer.options.obscure_people else thumbnails
    except ModelError as error:
        log.warning("No thumbnails are kept, since people cannot be obscured: %s", error)
        thumbnails = []
    return replace(scanned, thumbnails=thumbnails, is_obscured=analyzer.options.obscure_people)


def _picture_moments(analysis: Analysis) -> list[Moment]:
    detection = analysis.detection
    if not (rows := detection.observations[PICTURE].rows()):
        return []
    vectors = unit(detection.pictures.mean[[int(row["start_s"]) for row in rows]])
    levels = everyday_level(vectors, detection.scorer.models.vision).tolist()
    return [_moment(*parts, detection.observations) for parts in zip(rows, vectors, levels, strict=True)]


def _moment(row: Row, vector: np.ndarray, level: float, observations: Observations) -> Moment:
    end_s = observations.end_of(int(row["end_s"]) - 1)
    return Moment(float(row["start_s"]), end_s, level, unit(vector).astype(np.float16).tobytes())
