"""Everything that the library keeps about one video: made anywhere, written in one transaction."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from mmvad import __version__
from mmvad.analyzer import Analyzer
from mmvad.detect.descriptions import everyday_level
from mmvad.errors import MediaError
from mmvad.explain.reporting import Analysis, error_report
from mmvad.library import words
from mmvad.library.marks import Mark, marks_of
from mmvad.library.store import Store
from mmvad.models.cache import digest
from mmvad.models.graphs import unit
from mmvad.report import Report
from mmvad.signals.looks import look_model
from mmvad.signals.observations import Observations, Row, Signal
from mmvad.signals.picture import PICTURE
from mmvad.signals.sound import SOUND
from mmvad.stages import Progress, no_progress
from mmvad.verify.stage import unexamined

# No analyzer has this digest, so the video is scored again at the next chance.
PARTLY_SCORED = "partly scored"

_VERDICT_RANKS = {"flag": 3, "review": 2, "error": 1, "clear": 0}
_SEVERITY_RANKS = {"high": 2, "medium": 1, "low": 0}


class Moment(NamedTuple):
    start_s: float
    end_s: float
    level: float
    """How well everyday descriptions fit it: a query has to fit about as well."""
    vector: bytes


@dataclass(frozen=True)
class File:
    path: str
    stamp: str
    """Size and times of change: while they stay the same, the file is not read again."""
    content: str


@dataclass(frozen=True)
class Stored:
    """What an analysis of a video that is already in the library starts from."""

    header: str
    signals: dict[str, tuple[str, bytes]]
    """By name: the model and the data."""
    report: Report
    extra_labels: list[str]

    @property
    def observations(self) -> Observations:
        return Observations.from_header(
            self.header, {name: Signal.from_bytes(*one) for name, one in self.signals.items()}
        )


@dataclass(frozen=True)
class Verdicts:
    report: Report
    marks: list[Mark] = field(default_factory=list)
    judged_with: str = ""
    explained: bool = False
    extra_labels: list[str] = field(default_factory=list)
    """Those typed for this video alone."""


@dataclass(frozen=True)
class Record:
    file: File
    verdicts: Verdicts
    header: str | None = None
    """None for a file that could not be analysed."""
    signals: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    thumbnails: list[tuple[float, bytes]] | None = None
    """None where the stored ones still hold."""
    moments: list[Moment] = field(default_factory=list)
    sound_moments: list[Moment] = field(default_factory=list)


def judged_with(analyzer: Analyzer) -> str:
    """The version counts, since a release can change how the same policy and head score."""
    return digest(
        __version__, analyzer.policy.digest, analyzer.head and analyzer.head.digest, look_model(analyzer.models)
    )


def analyse(
    file: File,
    stored: Stored | None,
    analyzer: Analyzer,
    labels: Iterable[str],
    progress: Progress = no_progress,
    in_steps: bool = False,
) -> Iterator[Record]:
    """A record of the pipeline's last step or, with `in_steps`, of each. Only what `stored` lacks is computed."""
    own = analyzer.with_labels(labels)
    try:
        scan = own.scan(file.path, progress, stored.observations if stored else None, thumbnails=True)
    except MediaError as error:
        yield Record(file, Verdicts(error_report(file.path, error)))
    else:
        steps = own.run(scan, progress, earlier=stored.report.events if stored else ())
        for analysis in steps if in_steps else list(steps)[-1:]:
            yield record_of(file, own.with_key_frames(analysis), analyzer)


def analyse_whole(file: File, stored: Stored | None, analyzer: Analyzer) -> Record:
    [record] = analyse(file, stored, analyzer, stored.extra_labels if stored else ())
    return record


def record_of(file: File, analysis: Analysis, analyzer: Analyzer) -> Record:
    if analysis.report.error:
        return Record(file, Verdicts(analysis.report))
    observations = analysis.detection.observations
    pictures = observations[PICTURE]
    has_thumbnails = "thumbnail" in pictures.columns
    return Record(
        file,
        verdicts_of(analysis, analyzer),
        observations.header(),
        signals={name: (one.model, one.without("thumbnail").to_bytes()) for name, one in observations.signals.items()},
        thumbnails=list(zip(pictures["start_s"].tolist(), pictures["thumbnail"], strict=True))
        if has_thumbnails
        else None,
        moments=_picture_moments(analysis),
        sound_moments=[_moment(row, row["embedding"], 0, observations) for row in observations[SOUND].rows()],
    )


def verdicts_of(analysis: Analysis, analyzer: Analyzer) -> Verdicts:
    detection = analysis.detection
    return Verdicts(
        analysis.report,
        list(marks_of(analysis)),
        judged_with=PARTLY_SCORED if detection.scoring_errors else judged_with(analyzer),
        explained=not any(unexamined(detection, verifier) for verifier in analyzer.generative_verifiers),
        extra_labels=[label.name for label in detection.policy.labels[len(analyzer.policy.labels) :]],
    )


def would_lose(verdicts: Verdicts, stored: Report) -> bool:
    """Whether a scoring in which a stage failed lacks an event of the stored report, or a flag."""
    kept = {event.id: event.verdict for event in verdicts.report.events}
    is_lost = any(kept.get(event.id) not in (event.verdict, "flag") for event in stored.events)
    return verdicts.judged_with == PARTLY_SCORED and is_lost


def read(store: Store, video: int) -> Stored | None:
    with store.reading():
        sql = (
            "SELECT header, report, extra_labels FROM scans JOIN reports USING (video_id) JOIN videos ON id = video_id"
        )
        for header, report, extra_labels in store.rows(f"{sql} WHERE id = ?", video):
            rows = store.rows("SELECT name, model, data FROM signals WHERE video_id = ?", video)
            signals = {name: (model, data) for name, model, data in rows}
            return Stored(header, signals, Report.from_json(report), json.loads(extra_labels))
    return None


def write(db: sqlite3.Connection, record: Record) -> int:
    """Replaces what was stored for the same content, but keeps its decisions. Returns the video's id."""
    db.execute(
        "INSERT INTO videos (content, source, added_at) VALUES (?, ?, ?) ON CONFLICT (content) DO NOTHING",
        (record.file.content, os.fsencode(record.file.path), now()),
    )
    [video] = db.execute("SELECT id FROM videos WHERE content = ?", (record.file.content,)).fetchone()
    for table in ("moments", "sound_moments"):
        db.execute(f"DELETE FROM {table} WHERE video_id = ?", (video,))
    write_signals(db, video, record)
    if record.thumbnails is not None:
        db.execute("DELETE FROM thumbnails WHERE video_id = ?", (video,))
        db.executemany("INSERT INTO thumbnails VALUES (?, ?, ?)", [(video, *one) for one in record.thumbnails])
    for table, moments in (("moments", record.moments), ("sound_moments", record.sound_moments)):
        db.executemany(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?, ?, ?)", [(video, *one) for one in moments])
    write_verdicts(db, video, record.verdicts)
    link(db, video, record.file)
    return video


def write_signals(db: sqlite3.Connection, video: int, record: Record) -> None:
    if record.header:
        db.execute("INSERT OR REPLACE INTO scans VALUES (?, ?)", (video, record.header))
    signals = [(video, name, *signal) for name, signal in record.signals.items()]
    db.executemany("INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?)", signals)


def write_verdicts(db: sqlite3.Connection, video: int, verdicts: Verdicts) -> bool:
    """False for a video that has been removed meanwhile."""
    report = verdicts.report
    severity = max((_SEVERITY_RANKS[one.severity] for one in report.events if one.verdict == report.verdict), default=0)
    urgency = _VERDICT_RANKS[report.verdict] * 10 + severity * 2 + (report.score or 0)
    summary = report.error or report.summary
    is_there = db.execute(
        """UPDATE videos SET verdict = ?, score = ?, urgency = ?, duration_s = ?, summary = ?, judged_with = ?,
        explained = ?, extra_labels = ? WHERE id = ?""",
        (
            report.verdict,
            report.score,
            urgency,
            report.duration_s,
            summary,
            verdicts.judged_with,
            verdicts.explained,
            json.dumps(verdicts.extra_labels),
            video,
        ),
    ).rowcount
    if is_there:
        db.execute("INSERT OR REPLACE INTO reports VALUES (?, ?)", (video, report.to_json()))
        db.execute("DELETE FROM marks WHERE video_id = ?", (video,))
        db.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)", [(video, *mark) for mark in verdicts.marks])
        words.write(db, video, report)
    return bool(is_there)


def link(db: sqlite3.Connection, video: int, file: File) -> None:
    """Notes that the video lies at this path, and forgets its paths that are gone."""
    path = os.fsencode(file.path)
    before = db.execute("SELECT video_id FROM sources WHERE path = ?", (path,)).fetchone()
    for [old] in db.execute("SELECT path FROM sources WHERE video_id = ?", (video,)).fetchall():
        if not os.path.exists(old):  # noqa: PTH110
            db.execute("DELETE FROM sources WHERE path = ?", (old,))
    db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)", (path, video, file.stamp))
    db.execute(
        """UPDATE videos SET source = coalesce((SELECT min(path) FROM sources WHERE video_id = id), source)
        WHERE id IN (?, ?) AND source NOT IN (SELECT path FROM sources WHERE video_id = id)""",
        (video, before[0] if before else video),
    )
    if before and before[0] != video:  # A failed copy that has since been replaced is of no interest.
        db.execute(
            """DELETE FROM videos WHERE id = ?1 AND verdict = 'error' AND decision IS NULL
            AND NOT EXISTS (SELECT 1 FROM sources WHERE video_id = ?1)""",
            (before[0],),
        )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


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
