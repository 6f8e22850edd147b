"""Items: one case each, of a video under the name that it arrived with."""

import dataclasses
import json
import os
import re
from datetime import datetime
from typing import Any, Literal, cast

from mmvad.errors import LibraryError
from mmvad.library.filters import Filters
from mmvad.library.store import AMONG, Store
from mmvad.options import PathLike
from mmvad.report import Verdict

Reference = int | PathLike
"""An item's id (as text, "id:17"), its path, the platform's ID for it, or an upload's name."""


@dataclasses.dataclass(frozen=True)
class Item:
    id: int
    source: str
    added_at: datetime
    verdict: Verdict | None
    """None until it has been analysed."""
    score: float | None
    duration_s: float
    summary: str
    decision: str | None
    """The action of the decision that stands."""
    reopened: Literal["appeal", "new event"] | None
    """Why its last decision no longer stands."""
    revision: int
    external_id: str | None
    uploader: str
    metadata: dict[str, Any]
    labels: list[str]
    """Those typed for this item alone."""
    on_hold: bool


def selected(store: Store, condition: str, *values: Any) -> list[Item]:
    def item_of(row: Any) -> Item:
        fields = {one.name: row[one.name] for one in dataclasses.fields(Item)} | {
            "source": store.path_of(row["source"]),
            "added_at": datetime.fromisoformat(row["added_at"]),
            "duration_s": row["duration_s"] or 0,
            "summary": row["summary"] or "It has not been analysed yet.",
            "metadata": json.loads(row["metadata"]),
            "labels": json.loads(row["labels"]),
            "on_hold": bool(row["on_hold"]),
        }
        return Item(**cast("Any", fields))

    return list(map(item_of, store.rows(f"SELECT * FROM items WHERE {condition}", *values)))


def page(store: Store, filters: Filters, limit: int, offset: int) -> list[Item]:
    where, values = filters.sql()
    order = "ORDER BY urgency DESC, id"
    # The inner query reads only an index.
    ids = f"SELECT id FROM items WHERE verdict NOT NULL AND {where} {order} LIMIT ? OFFSET ?"
    return selected(store, f"id IN ({ids}) {order}", *values, limit, offset)


def count(store: Store, filters: Filters) -> int:
    where, values = filters.sql()
    return int(store.value(f"SELECT count(*) FROM items WHERE verdict NOT NULL AND {where}", *values))


def lookup(store: Store, reference: Reference) -> int:
    """0 for none. Of the videos that a path has held, it means the latest."""
    if isinstance(reference, int):
        return int(store.value("SELECT id FROM items WHERE id = ?", reference) or 0)
    text = os.fspath(reference)
    spellings = os.fsencode(os.path.abspath(text)), store.source_of(text)  # noqa: PTH100
    at_path = store.column("SELECT id FROM items WHERE source IN (?, ?) ORDER BY stamp IS NULL, id DESC", *spellings)
    sql = "SELECT id FROM items WHERE external_id = CAST(?1 AS TEXT) OR upload_name = ?1 OR id = ?2"
    number = re.fullmatch(r"id:(\d{1,18})", text)
    if len(ids := sorted({*at_path[:1], *store.column(sql, os.fsencode(text), number and int(number[1]))})) > 1:
        some = "; ".join(f"id:{one.id} is {one.source}" for one in selected(store, f"id {AMONG}", json.dumps(ids[:5])))
        raise LibraryError(f"{text} is the name of several videos; give the id or the path of one ({some}).")
    return ids[0] if ids else 0


def find(store: Store, reference: Reference) -> Item:
    with store.reading():
        if not (item := lookup(store, reference)):
            raise LibraryError(f"The video {reference} is not in the library.")
        return selected(store, "id = ?", item)[0]


def video_of(store: Store, item: int) -> int:
    return int(store.value("SELECT video_id FROM items WHERE id = ?", item) or 0)


def with_same_footage(store: Store, item: int) -> list[Item]:
    """Those with the same bytes, and re-encoded or trimmed copies."""
    related = (
        "SELECT ?1 UNION SELECT original_id FROM copies WHERE video_id = ?1 "
        "UNION SELECT video_id FROM copies WHERE original_id = ?1"
    )
    return selected(store, f"video_id IN ({related}) AND id != ?2 AND verdict NOT NULL", video_of(store, item), item)
