"""Everything that the library keeps about one video: made anywhere, written in one transaction."""

import json
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mmvad import __version__
from mmvad.analyzer import Analyzer
from mmvad.detect.calibration import Thresholds
from mmvad.detect.events import is_shipped, stretches
from mmvad.detect.scorer import NO_CONTEXT
from mmvad.errors import MediaError
from mmvad.features import Features
from mmvad.judgement import Judgement, error_report
from mmvad.media.picture import shrink, to_jpeg
from mmvad.models.cache import digest
from mmvad.models.graphs import unit
from mmvad.report import Report
from mmvad.scan import Scan

_THUMBNAIL_SIDE = 400
_VERDICT_RANKS = {"flag": 3, "review": 2, "error": 1, "clear": 0}
_SEVERITY_RANKS = {"high": 2, "medium": 1, "low": 0}


class Moment(NamedTuple):
    start_s: float
    end_s: float
    level: float
    """How well everyday descriptions fit it: a query has to fit about as well."""
    vector: bytes


class Mark(NamedTuple):
    """A stretch that search finds by name: an `event`, a `label` that scored without making one, or a `sound`."""

    kind: str
    name: str
    start_s: float
    end_s: float
    score: float
    why: str


@dataclass(frozen=True)
class File:
    path: str
    stamp: str
    """Size and times of change: while they stay the same, the file is not read again."""
    content: str


@dataclass
class Verdicts:
    report: Report
    marks: list[Mark] = field(default_factory=list)
    judged_with: str = ""
    explained: bool = False
    extra_labels: list[str] = field(default_factory=list)
    """Those typed for this video alone."""


@dataclass
class Record:
    file: File
    verdicts: Verdicts
    scanned_with: str = ""
    features: bytes | None = None
    pulse: bytes | None = None
    thumbnails: list[tuple[float, bytes]] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    sound_moments: list[Moment] = field(default_factory=list)


def judged_with(analyzer: Analyzer) -> str:
    """The version counts, since a release can change how the same policy and head score."""
    return digest(__version__, analyzer.policy.digest, analyzer.head and analyzer.head.digest)


def scanned_with(analyzer: Analyzer) -> set[str]:
    """The optional parts of a scan. A stored video is scanned again only for a part that it lacks."""
    parts = {"speech": analyzer.options.speech, "thorough": analyzer.options.thorough}
    return {name for name, wanted in parts.items() if wanted} | ({analyzer.scene.digest} if analyzer.scene else set())


def analyse(file: File, analyzer: Analyzer) -> Record:
    try:
        judgement = analyzer.judge(file.path, analyzer.scan(file.path))
    except MediaError as error:
        return failure(file, error)
    if judgement.awaits_explaining:
        judgement.explain()
    return record_of(file, judgement, analyzer)


def failure(file: File, error: MediaError) -> Record:
    return Record(file, Verdicts(error_report(file.path, error)))


def record_of(file: File, judgement: Judgement, analyzer: Analyzer) -> Record:
    scan, features = judgement.scan, judgement.scan.features
    starts = np.flatnonzero(np.r_[True, np.diff(features.frame) != 0]).tolist()
    looks = [
        (start, stop) for start, stop in zip(starts, [*starts[1:], len(features)], strict=True) if features.seen[start]
    ]
    vectors = unit(features.views[[start for start, _ in looks]])
    levels = judgement.scorer.matcher.everyday_level(vectors)
    return Record(
        file,
        verdicts_of(judgement, analyzer),
        scanned_with=" ".join(sorted(scanned_with(analyzer))),
        features=features.to_bytes(),
        pulse=None if scan.pulse is None else scan.pulse.tobytes(),
        thumbnails=[(float(start), _thumbnail(scan, start)) for start, _ in looks],
        moments=[
            Moment(float(start), features.end_of(stop - 1), float(level), vector.astype(np.float16).tobytes())
            for (start, stop), level, vector in zip(looks, levels, vectors, strict=True)
        ],
        sound_moments=_sound_moments(features),
    )


def verdicts_of(judgement: Judgement, analyzer: Analyzer) -> Verdicts:
    report = judgement.report()
    marks = [Mark("sound", one.name, one.start_s, one.end_s, one.score, f"Heard: {one.name}.") for one in report.sounds]
    marks += _label_marks(judgement, report)
    explained = not judgement.explainable or report.stages["llm"].status == report.stages["captions"].status == "ran"
    extra_labels = [label.name for label in judgement.scorer.policy.labels[len(analyzer.policy.labels) :]]
    return Verdicts(report, marks, judged_with(analyzer), explained, extra_labels)


def write(db: sqlite3.Connection, record: Record) -> int:
    """Replaces what was stored for the same content, but keeps its decisions. Returns the video's id."""
    [[video]] = db.execute(
        """INSERT INTO videos (content, source, added_at, scanned_with) VALUES (?, ?, ?, ?)
        ON CONFLICT (content) DO UPDATE SET scanned_with = excluded.scanned_with RETURNING id""",
        (record.file.content, os.fsencode(record.file.path), now(), record.scanned_with),
    ).fetchall()
    for table in ("features", "thumbnails", "moments", "sound_moments", "utterances"):
        db.execute(f"DELETE FROM {table} WHERE video_id = ?", (video,))
    if record.features:
        db.execute("INSERT INTO features VALUES (?, ?, ?)", (video, record.features, record.pulse))
    db.executemany("INSERT INTO thumbnails VALUES (?, ?, ?)", [(video, *one) for one in record.thumbnails])
    for table, moments in (("moments", record.moments), ("sound_moments", record.sound_moments)):
        db.executemany(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?, ?, ?)", [(video, *one) for one in moments])
    said = [(video, one.start_s, one.end_s, one.text) for one in record.verdicts.report.transcript]
    db.executemany("INSERT INTO utterances VALUES (NULL, ?, ?, ?, ?)", said)
    write_verdicts(db, video, record.verdicts)
    link(db, video, record.file)
    return video


def write_verdicts(db: sqlite3.Connection, video: int, verdicts: Verdicts) -> None:
    report = verdicts.report
    severity = max((_SEVERITY_RANKS[one.severity] for one in report.events if one.verdict == report.verdict), default=0)
    urgency = _VERDICT_RANKS[report.verdict] * 10 + severity * 2 + (report.score or 0)
    summary = report.error or report.summary
    if db.execute(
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
    ).rowcount:
        db.execute("INSERT OR REPLACE INTO reports VALUES (?, ?)", (video, report.to_json()))
        db.execute("DELETE FROM marks WHERE video_id = ?", (video,))
        db.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)", [(video, *mark) for mark in verdicts.marks])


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


def _label_marks(judgement: Judgement, report: Report) -> Iterator[Mark]:
    """Relevance to a label: how high it scores, for how long, and whether another label fits better."""
    scores, thresholds = judgement.scores, Thresholds.at(judgement.scores.policy.sensitivity)
    logits = logit(scores.fused.clip(1e-6, 1 - 1e-6))
    shipped = is_shipped(scores.policy.labels)
    behind = np.where(
        shipped[:, None] & (scores.heard == 0), scores.fit[shipped].max(axis=0, initial=-99) - scores.fit, 0
    )
    # A boxing match is found by "fights", but after the real ones.
    relevance = (logits - behind) * np.where(scores.context == NO_CONTEXT, 1, 0.1)

    def score(row: int, start: int, stop: int) -> float:
        return float(expit(np.sort(np.r_[relevance[row, start:stop], 0])[-3:].mean() / 2))

    for event, found in zip(report.events, judgement.candidates, strict=True):
        why = f"{event.label} event: {event.description}."
        yield Mark(
            "event",
            event.label.casefold(),
            event.start_s,
            event.end_s,
            max(score(found.row, found.start, found.stop), 0.5),
            why,
        )
    for row, label in enumerate(scores.policy.labels):
        for start, stop in stretches(expit(relevance[row]) * (scores.context[row] == NO_CONTEXT), thresholds):
            if not any(one.row == row and one.start < stop and one.stop > start for one in judgement.candidates):
                why = f"Scores for {label.name}, within an event of another label."
                end_s = judgement.scan.features.end_of(stop - 1)
                yield Mark("label", label.key, start, end_s, max(score(row, start, stop), 0.5), why)


def _thumbnail(scan: Scan, second: int) -> bytes:
    return to_jpeg(shrink(scan.image_at(second), _THUMBNAIL_SIDE), quality=65)


def _sound_moments(features: Features) -> list[Moment]:
    return [
        Moment(second, features.end_of(second), 0.0, unit(features.sound[second, track]).astype(np.float16).tobytes())
        for second, track in np.argwhere(features.sound.any(axis=2)).tolist()
    ]
