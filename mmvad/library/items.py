"""Items: one case each, of a video under the name that it arrived with."""

import dataclasses
import json
import os
from datetime import datetime
from typing import Any, Literal, cast

from mmvad.errors import LibraryError
from mmvad.library.filters import Filters
from mmvad.library.store import Store
from mmvad.options import PathLike
from mmvad.report import Verdict

Reference = int | PathLike
"""An item's id, its path, the platform's ID for it, or an upload's name."""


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


def matching(store: Store, reference: Reference) -> list[int]:
    """Several only where one path has held several videos; the present one comes first."""
    if isinstance(reference, int):
        return store.column("SELECT id FROM items WHERE id = ?", reference)
    text, path = os.fspath(reference), os.path.abspath(reference)  # noqa: PTH100
    spellings = map(os.fsencode, (path, path.removeprefix(f"{store.folder}{os.sep}")))
    at_path = store.column("SELECT id FROM items WHERE source IN (?, ?) ORDER BY stamp IS NULL, id DESC", *spellings)
    sql = "SELECT id FROM items WHERE external_id = CAST(?1 AS TEXT) OR upload_name = ?1"
    named = [one for one in store.column(sql, os.fsencode(text)) if one not in at_path]
    if len(named) + bool(at_path) > 1:
        some = "; ".join(selected(store, "id = ?", one)[0].source for one in (*at_path[:1], *named[:5]))
        raise LibraryError(f"{text} is the name of several videos; give the full path of one ({some}).")
    return at_path or named


def find(store: Store, reference: Reference) -> Item:
    with store.reading():
        if not (ids := matching(store, reference)):
            raise LibraryError(f"The video {reference} is not in the library.")
        return selected(store, "id = ?", ids[0])[0]


def video_of(store: Store, item: int) -> int:
    return int(store.value("SELECT video_id FROM items WHERE id = ?", item) or 0)


def with_same_footage(store: Store, item: int) -> list[Item]:
    """Those with the same bytes, and re-encoded or trimmed copies."""
    related = (
        "SELECT ?1 UNION SELECT original_id FROM copies WHERE video_id = ?1 "
        "UNION SELECT video_id FROM copies WHERE original_id = ?1"
    )
    return selected(store, f"video_id IN ({related}) AND id != ?2 AND verdict NOT NULL", video_of(store, item), item)
