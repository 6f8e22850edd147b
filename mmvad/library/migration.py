"""Bring a library of version 1 to version 2, where each signal has a row of its own."""

import json
import sqlite3
from collections.abc import Iterator

from mmvad.library import words
from mmvad.models.hub import versioned
from mmvad.policy import Policy
from mmvad.policy.migration import is_v1_default, v1_weights_key
from mmvad.report import Report
from mmvad.signals.migration import from_version_1
from mmvad.signals.observations import Row, Signal
from mmvad.signals.picture import PICTURE, THOROUGH
from mmvad.signals.scene.extractor import SCENE
from mmvad.signals.sound import SOUND
from mmvad.signals.speech import SPEECH
from mmvad.verify.captions import CAPTIONS
from mmvad.verify.llm import LLM


def to_version_2(db: sqlite3.Connection) -> None:
    """The new tables are already there. The caller holds the transaction."""
    encoders = json.loads(dict(db.execute("SELECT name, value FROM settings").fetchall()).get("encoders", "{}"))
    for [video] in db.execute("SELECT video_id FROM features").fetchall():
        features, signature, scanned_with, stored = db.execute(
            """SELECT features, pulse, scanned_with, report FROM features JOIN reports USING (video_id)
            JOIN videos ON id = video_id WHERE id = ?""",
            (video,),
        ).fetchone()
        report = Report.from_json(stored)
        observations = from_version_1(features, signature, _models(set(scanned_with.split()), encoders, report))
        signals = {**observations.signals, **dict(_generated(report))}
        # Row by row, so that the freed pages are used again.
        db.execute("DELETE FROM features WHERE video_id = ?", (video,))
        db.execute("INSERT INTO scans VALUES (?, ?)", (video, observations.header()))
        rows = [(video, name, signal.model, signal.to_bytes()) for name, signal in signals.items()]
        db.executemany("INSERT INTO signals VALUES (?, ?, ?, ?)", rows)
    db.execute("DROP TABLE features")
    _index_words_again(db)
    _renew_default_labels(db)


def _renew_default_labels(db: sqlite3.Connection) -> None:
    """Stored only because of another sensitivity or context, they follow the default as unstored ones do."""
    for [stored] in db.execute("SELECT value FROM settings WHERE name = 'policy' AND value != ''").fetchall():
        if is_v1_default(json.loads(stored)["labels"]):
            policy = Policy.model_validate_json(stored).model_copy(update={"labels": Policy.default().labels})
            db.execute("UPDATE settings SET value = ? WHERE name = 'policy'", (policy.model_dump_json(),))


def _index_words_again(db: sqlite3.Connection) -> None:
    """Version 1 indexed only speech, and only in scripts that put spaces between words."""
    for statement in ("DROP TABLE utterances", "DROP TABLE words", *words.SCHEMA):
        db.execute(statement)
    for video, stored in db.execute("SELECT video_id, report FROM reports"):
        words.write(db, video, Report.from_json(stored))


def _models(scanned_with: set[str], encoders: dict[str, str], report: Report) -> dict[str, str]:
    models = {PICTURE: encoders["vision"] + THOROUGH * ("thorough" in scanned_with), SOUND: encoders["sound"]}
    if "speech" in report.models:
        models[SPEECH] = versioned(report.models["speech"])
    if scene_digests := scanned_with - {"speech", "thorough"}:
        models[SCENE] = scene_digests.pop()
    return models


def _generated(report: Report) -> Iterator[tuple[str, Signal]]:
    """Version 1 kept what the captioner and the LLM said only in the report."""
    captions: list[Row] = []
    ratings: list[Row] = []
    for event in report.events:
        about = {"start_s": event.start_s, "end_s": event.end_s, "label": v1_weights_key(event.label)}
        said = (one for one in event.evidence if one.kind == "caption")
        captions += [
            about | {"time_s": one.time_s, "story": f"{one.text}.", "seen": "", "confidence": 0} for one in said
        ]
        if event.llm_score is not None:
            ratings.append(about | {"summary": "", "score": event.llm_score})
    for name, role, rows in ((CAPTIONS, "captioner", captions), (LLM, "llm", ratings)):
        if rows:
            yield name, Signal.of(report.models[role], rows)
