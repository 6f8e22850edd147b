"""Bring an older library, which had one report for each video, to the present tables."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmvad.library import decisions, policies, verdicts
from mmvad.library.marks import Mark
from mmvad.library.store import Store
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

_REPLACED = ("videos", "marks", "decisions")


def migrate(store: Store) -> None:
    """Within a transaction, with foreign keys off."""
    with store.writing() as db:
        db.execute("PRAGMA legacy_alter_table = ON")  # References then keep their names, and so mean the new tables.
        for table in _REPLACED:
            db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
        db.execute("DROP INDEX marks_by_name")
        for table in ("utterances", "passages", "words"):
            db.execute(f"DROP TABLE IF EXISTS {table}")
        store.create_tables()
        # No id is used twice, not even that of something removed.
        for new, old in (("videos", "videos"), ("items", "videos"), ("decisions", "decisions")):
            db.execute(
                "INSERT INTO sqlite_sequence SELECT ?, seq FROM sqlite_sequence WHERE name = ?", (new, f"old_{old}")
            )
        db.execute("INSERT INTO videos SELECT id, content, NULL FROM old_videos")
        if store.value("PRAGMA user_version") == 1:
            _split_features(db)
        _keep_policy(store)
        for video in store.rows("SELECT * FROM old_videos ORDER BY id"):
            _make_items(store, video)
        for table in ("sources", "reports", *(f"old_{name}" for name in _REPLACED)):
            db.execute(f"DROP TABLE {table}")


def _make_items(store: Store, video: Any) -> None:
    """One for each name, each with the decisions that stood for them all. The first keeps the ids."""
    report = Report.from_json(store.value("SELECT report FROM reports WHERE video_id = ?", video["id"]))
    marks = [Mark(*row[1:]) for row in store.rows("SELECT * FROM old_marks WHERE video_id = ?", video["id"])]
    stamps = {video["source"]: None} | dict(
        store.rows("SELECT path, stamp FROM sources WHERE video_id = ?", video["id"])
    )
    for path, stamp in stamps.items():
        is_first, own = path == video["source"], _as_upload(path, video["content"])
        item = store.insert(
            "items",
            id=video["id"] if is_first else None,
            video_id=video["id"],
            source=os.fsencode(own) if own else path,
            stamp=stamp,
            upload_name=own and os.fsencode(own.name),
            labels=video["extra_labels"],
            added_at=video["added_at"],
            footage_at=video["added_at"],
        )
        for row in store.rows("SELECT * FROM old_decisions WHERE video_id = ? ORDER BY id", video["id"]):
            _keep_decision(store, item, row, report, row["id"] if is_first else None)
        verdicts.write(store, item, verdicts.Verdicts(report, marks, video["judged_with"], video["explained"]), None)


def _as_upload(path: bytes, content: str) -> Path | None:
    """Relative to the library, which may have moved since."""
    tail = Path(*Path(os.fsdecode(path)).parts[-3:])
    return tail if re.fullmatch(r"[0-9a-f]{64}", content) and tail.parent == Path("media", content[-16:]) else None


def _keep_decision(store: Store, item: int, row: Any, report: Report, kept_id: int | None) -> None:
    """Only the labels that the moderator saw were kept. Where they differ from the report's, it was another."""
    is_seen = set(json.loads(row["events"])) == {event.label for event in report.events}
    rulings = decisions.as_columns(decisions.rulings_of(report, row["action"]) if is_seen else {})
    made = {name: row[name] for name in ("action", "label", "note", "moderator", "at", "events")}
    decision = store.insert("decisions", id=kept_id, item_id=item, revision=1 if is_seen else None, **made, **rulings)
    if row["undone_at"]:
        store.insert("undos", decision_id=decision, moderator=row["undone_by"], at=row["undone_at"])


def _keep_policy(store: Store) -> None:
    """Default labels that were stored only for another sensitivity or context follow the default too."""
    if stored := store.setting("policy"):
        policy = Policy.model_validate_json(stored)
        if is_v1_default(json.loads(stored)["labels"]):
            policy = policy.model_copy(update={"labels": Policy.default().labels})
        policies.save(store, policy, "migration", "mmvad")
    store.rows("DELETE FROM settings WHERE name = 'policy'")


def _split_features(db: sqlite3.Connection) -> None:
    encoders = json.loads(dict(db.execute("SELECT name, value FROM settings").fetchall()).get("encoders", "{}"))
    for [video] in db.execute("SELECT video_id FROM features").fetchall():
        features, signature, scanned_with, stored = db.execute(
            """SELECT features, pulse, scanned_with, report FROM features JOIN reports USING (video_id)
            JOIN old_videos ON id = video_id WHERE id = ?""",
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
