"""Moderators' decisions and appeals: who, when, why and on which revision. They are only ever appended."""

import json
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise
from typing import Literal

from pydantic import BaseModel

from mmvad.errors import DecisionConflict, LibraryError, UsageError
from mmvad.library import items, revisions
from mmvad.library.store import Store, now
from mmvad.report import Event, Report

MAX_NOTE_LENGTH = 5000

# What each action does with an event that the moderator does not name.
_ACTIONS = {"confirm": "accept", "dismiss": "reject", "relabel": "reject", "escalate": None}
_DONE = {"confirm": "confirmed", "dismiss": "dismissed", "escalate": "escalated", "appeal": "appealed"}


class Decision(BaseModel):
    id: int
    video_id: int
    """The item's id."""
    action: Literal["confirm", "dismiss", "relabel", "escalate", "appeal"]
    label: str | None
    note: str
    moderator: str
    at: datetime
    revision: int | None
    """The one that the moderator saw. None where mmvad 0.2.0 did not keep it."""
    policy_version: int | None
    events: list[str]
    """The labels that the report showed."""
    accepted: list[str]
    rejected: list[str]
    """With `accepted`, the ids of that revision's events."""
    undone_by: str | None
    undone_at: datetime | None

    def __str__(self) -> str:
        what = _DONE.get(self.action) or f"relabelled {self.label}"
        return f"{what} by {self.moderator} on {self.at.astimezone():%Y-%m-%d %H:%M}" + (
            f": {self.note}" if self.note else ""
        )


def history(store: Store, item: int) -> list[Decision]:
    """Oldest first."""
    rows = store.rows(
        """SELECT d.*, d.item_id AS video_id, policy_version, undos.moderator AS undone_by, undos.at AS undone_at
        FROM decisions AS d LEFT JOIN undos ON decision_id = d.id
        LEFT JOIN revisions ON revisions.item_id = d.item_id AND number = revision WHERE d.item_id = ? ORDER BY d.id""",
        item,
    )
    lists = ("events", "accepted", "rejected")
    return [Decision(**dict(row) | {name: json.loads(row[name]) for name in lists}) for row in rows]


def standing(store: Store, item: int) -> Decision | None:
    with store.reading():
        return _in_effect(store, item)[-1] if store.value("SELECT decision FROM items WHERE id = ?", item) else None


def decide(
    store: Store,
    item: int,
    action: str,
    moderator: str,
    note: str,
    label: str | None,
    events: Mapping[str, str],
    revision: int | None,
    replaces: int | None,
) -> Decision:
    if action not in _ACTIONS:
        raise UsageError(f"{action!r} is not an action; give confirm, dismiss, relabel or escalate.")
    if action == "relabel" and not (label or "").strip():
        raise UsageError("Relabelling needs a label; choose one.")
    with store.writing():
        if not (seen := revisions.current(store, items.find(store, item).id)):
            raise LibraryError("This video has not been analysed yet; decide once it has a report.")
        if (current := standing(store, item)) and current.id != replaces:
            raise DecisionConflict(f"This video was already {current}. Look at that decision, then decide again.")
        if revision not in (None, seen.number):
            raise DecisionConflict("This video has a newer report than the one you saw. Read it, then decide again.")
        _refuse_the_appealed(store, item, moderator)
        label = (label or "").strip() if action == "relabel" else None
        return _append(store, item, seen, action, moderator, note, label, _rulings(seen.report, action, events))


def appeal(store: Store, item: int, by: str, note: str) -> Decision:
    with store.writing():
        if not (current := standing(store, item)) or current.action == "escalate":
            raise LibraryError("This video is still open, so there is no decision to appeal against.")
        seen = revisions.current(store, item)
        assert seen
        return _append(store, item, seen, "appeal", by, note, None, {})


def undo(store: Store, decision: int, moderator: str) -> int:
    """What was in effect before it is so again. Returns the item's id."""
    with store.writing():
        item = store.value("SELECT item_id FROM decisions WHERE id = ?", decision)
        last = _in_effect(store, item)[-1:]
        if not last or last[0].id != decision:
            raise DecisionConflict("That decision no longer stands" + (f": the video was {last[0]}." if last else "."))
        _refuse_the_appealed(store, item, moderator)
        store.insert("undos", decision_id=decision, moderator=_signed(moderator), at=now())
        settle(store, item)
    return int(item)


def settle(store: Store, item: int) -> None:
    """Notes which decision stands, after a new decision or revision. None covers an event that it was not shown."""
    store.rows("DELETE FROM marks WHERE item_id = ? AND kind = 'decided'", item)
    if not (made := _in_effect(store, item)) or not (latest := revisions.current(store, item)):
        store.update("items", item, decision=None, reopened=None)
        return
    last, events = made[-1], latest.report.events
    seen = revisions.get(store, item, last.revision)

    def is_new(event: Event) -> bool:
        was_shown = is_among(event, seen.report.events) if seen else event.label in last.events
        return not was_shown and event.label.casefold() != (last.label or "").casefold()

    has_news = last.action != "escalate" and any(map(is_new, events))
    reopened = "appeal" if last.action == "appeal" else "new event" if has_news else None
    store.update("items", item, decision=None if reopened else last.action, reopened=reopened)
    for label, start_s, end_s in _found(store, made, latest.report.duration_s):
        if not any(one.label.casefold() == label.casefold() for one in events):
            mark = item, label.casefold(), start_s, end_s, f"A moderator found {label} here."
            store.rows("INSERT INTO marks VALUES (?, 'decided', ?, ?, ?, 1, ?)", *mark)


def _found(store: Store, made: list[Decision], duration_s: float) -> list[tuple[str, float, float]]:
    """What moderators have found, and no later one has overruled. It stays searchable, whatever the policy says."""
    spans: list[tuple[str, float, float]] = []
    for one in (one for one in made if one.action not in ("appeal", "escalate")):
        seen = revisions.get(store, one.video_id, one.revision)
        shown = seen.report.events if seen else []
        spans = [span for span in spans if one.action == "confirm" and span[0] not in one.events]
        spans += [(event.label, event.start_s, event.end_s) for event in shown if event.id in one.accepted]
        spans += [(one.label, 0, duration_s)] if one.label else []
    return spans


def is_among(event: Event, events: list[Event]) -> bool:
    return any(one.label == event.label and one.start_s < event.end_s and event.start_s < one.end_s for one in events)


def rulings_of(report: Report, action: str) -> dict[str, str | None]:
    return {event.id: _ACTIONS[action] for event in report.events}


def as_columns(rulings: Mapping[str, str | None]) -> dict[str, str]:
    kinds = {"accepted": "accept", "rejected": "reject"}
    return {name: json.dumps([one for one in rulings if rulings[one] == kind]) for name, kind in kinds.items()}


def _rulings(report: Report, action: str, named: Mapping[str, str]) -> dict[str, str | None]:
    rulings = rulings_of(report, action)
    if unknown := named.keys() - rulings.keys():
        raise UsageError(f"The report has no event with the id {unknown.pop()!r}; read it again.")
    if not set(named.values()) <= {"accept", "reject"}:
        raise UsageError("Give accept or reject for each event.")
    rulings |= named
    if named and action in ("confirm", "dismiss") and ("accept" in rulings.values()) != (action == "confirm"):
        raise UsageError("Confirm a video to accept any of its events, and dismiss it to reject them all.")
    return rulings


def _append(
    store: Store,
    item: int,
    seen: revisions.Revision,
    action: str,
    moderator: str,
    note: str,
    label: str | None,
    rulings: Mapping[str, str | None],
) -> Decision:
    if len(note) + len(moderator) + len(label or "") > MAX_NOTE_LENGTH:
        raise UsageError(f"The note is longer than {MAX_NOTE_LENGTH} characters; shorten it.")
    labels = json.dumps(list(dict.fromkeys(event.label for event in seen.report.events)))
    made = {"action": action, "label": label, "note": note.strip(), "moderator": _signed(moderator), "at": now()}
    store.insert("decisions", item_id=item, revision=seen.number, events=labels, **made, **as_columns(rulings))
    settle(store, item)
    return history(store, item)[-1]


def _in_effect(store: Store, item: int) -> list[Decision]:
    return [one for one in history(store, item) if not one.undone_at]


def _refuse_the_appealed(store: Store, item: int, moderator: str) -> None:
    made = _in_effect(store, item)
    appealed = [one for one, following in pairwise(made) if following.action == "appeal"]
    if appealed and appealed[-1].moderator.casefold() == moderator.strip().casefold():
        raise DecisionConflict("Your decision on this video was appealed, so another moderator must handle it.")


def _signed(moderator: str) -> str:
    if not moderator.strip():
        raise UsageError("A decision needs the moderator's name; give one.")
    return moderator.strip()
