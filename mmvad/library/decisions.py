"""Moderators' decisions: who, when and why. None is ever overwritten."""

import json
import sqlite3
from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel

from mmvad.errors import DecisionConflict, LibraryError, UsageError
from mmvad.library.records import now
from mmvad.library.store import Store
from mmvad.report import Report

Action = Literal["confirm", "dismiss", "relabel", "escalate"]

MAX_NOTE_LENGTH = 5000


class Decision(BaseModel):
    id: int
    video_id: int
    action: Action
    label: str | None
    note: str
    moderator: str
    at: datetime
    events: list[str]
    """The labels that the report showed at the time."""
    undone_by: str | None
    undone_at: datetime | None

    def __str__(self) -> str:
        done = {"confirm": "confirmed", "dismiss": "dismissed", "escalate": "escalated"}
        what = done.get(self.action) or f"relabelled {self.label}"
        return f"{what} by {self.moderator} on {self.at.astimezone():%Y-%m-%d %H:%M}" + (
            f": {self.note}" if self.note else ""
        )


def history(store: Store, video: int) -> list[Decision]:
    """Oldest first."""
    rows = store.rows("SELECT * FROM decisions WHERE video_id = ? ORDER BY id", video)
    return [Decision(**{**row, "events": json.loads(row["events"])}) for row in rows]


def standing(store: Store, video: int) -> Decision | None:
    return next((one for one in reversed(history(store, video)) if not one.undone_at), None)


def decide(
    store: Store, video: int, action: str, moderator: str, note: str, label: str | None, replaces: int | None
) -> Decision:
    if action not in get_args(Action):
        raise UsageError(f"{action!r} is not an action; give confirm, dismiss, relabel or escalate.")
    if action == "relabel" and not (label or "").strip():
        raise UsageError("Relabelling needs a label; choose one.")
    if not moderator.strip():
        raise UsageError("A decision needs the moderator's name; give one.")
    if len(note) + len(moderator) + len(label or "") > MAX_NOTE_LENGTH:
        raise UsageError(f"The note is longer than {MAX_NOTE_LENGTH} characters; shorten it.")
    with store.writing() as db:
        if not (stored := store.value("SELECT report FROM reports WHERE video_id = ?", video)):
            raise LibraryError("This video is no longer in the library.")
        if (current := standing(store, video)) and current.id != replaces:
            raise DecisionConflict(f"This video was already {current}. Look at that decision, then decide again.")
        events = json.dumps(list(dict.fromkeys(event.label for event in Report.from_json(stored).events)))
        label = (label or "").strip() if action == "relabel" else None
        db.execute(
            "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
            (video, action, label, note.strip(), moderator.strip(), now(), events),
        )
        _note_standing(db, store, video)
        return history(store, video)[-1]


def undo(store: Store, decision: int, moderator: str) -> int:
    """The decision before it stands again. Returns the video's id."""
    with store.writing() as db:
        video = store.value("SELECT video_id FROM decisions WHERE id = ?", decision)
        current = standing(store, video)
        if not current or current.id != decision:
            raise DecisionConflict(
                "That decision no longer stands" + (f": the video was {current}." if current else ".")
            )
        db.execute("UPDATE decisions SET undone_by = ?, undone_at = ? WHERE id = ?", (moderator, now(), decision))
        _note_standing(db, store, video)
    return video


def lessons(decision: Decision, report: Report) -> tuple[str, ...]:
    """The labels that a decision teaches. A boxing match, confirmed or dismissed, is an example of its context."""
    if decision.action == "relabel":
        return ((decision.label or "").casefold(),)
    plain = {event.label for event in report.events if not event.context}
    contexts = {event.label: event.context for event in report.events if event.context and event.label not in plain}
    if decision.action == "dismiss" and plain:
        return ()
    names = [
        contexts.get(label, label) for label in decision.events if decision.action == "confirm" or label in contexts
    ]
    return tuple(dict.fromkeys(name.casefold() for name in names))


def _note_standing(db: sqlite3.Connection, store: Store, video: int) -> None:
    current = standing(store, video)
    db.execute("UPDATE videos SET decision = ? WHERE id = ?", (current.action if current else None, video))
