"""Remove items and footage, on request or with age. A removal that was cut short is finished later."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from mmvad.errors import LibraryError
from mmvad.library import items
from mmvad.library.settings import settings_of
from mmvad.library.store import AMONG, Store
from mmvad.library.vectors import TABLES, Vectors

INCOMING = "incoming"

_ABANDONED_S = 24 * 3600


class Expired(NamedTuple):
    footage: int
    cases: int


def remove(store: Store, ids: Iterable[int]) -> int:
    chosen = json.dumps(list(ids))
    with store.writing():
        if held := items.selected(store, f"on_hold AND id {AMONG}", chosen):
            raise LibraryError(f"{held[0].source} is on hold, so nothing was removed; release it first.")
        count = discard(store, chosen)
    empty_trash(store)
    return count


def discard(store: Store, chosen: str) -> int:
    """The part of a removal that is one transaction. A video goes with its last item."""
    videos = store.column(f"SELECT video_id FROM items WHERE id {AMONG}", chosen)
    had_words = store.value(f"SELECT 1 FROM passages WHERE item_id {AMONG}", chosen)
    _trash_uploads(store, chosen)
    store.rows(f"DELETE FROM items WHERE id {AMONG}", chosen)
    unused = f"SELECT id FROM videos WHERE id {AMONG} AND NOT EXISTS (SELECT 1 FROM items WHERE video_id = videos.id)"
    for table in TABLES:
        if rows := store.column(f"SELECT id FROM {table} WHERE video_id IN ({unused})", json.dumps(videos)):
            store.insert("trash", index_name=table, index_ids=json.dumps(rows))
    store.rows(f"DELETE FROM videos WHERE id IN ({unused})", json.dumps(videos))
    _drop_expired_thumbnails(store, videos)
    if had_words:  # Until it is merged, the word index keeps deleted words.
        store.rows("INSERT INTO words (words) VALUES ('rebuild')")
    return len(videos)


def expire(store: Store) -> Expired:
    """Spares what is on hold, or has yet to be analysed."""

    def older(column: str, days: float | None) -> str:
        before = (datetime.now(UTC) - timedelta(days)).isoformat(timespec="seconds") if days else ""
        waiting = "SELECT item_id FROM jobs WHERE status != 'failed'"
        sql = f"SELECT id FROM items WHERE {column} < ? AND NOT on_hold AND id NOT IN ({waiting})"
        return json.dumps(store.column(sql, before) if days else [])

    with store.writing():
        settings = settings_of(store)
        cases = discard(store, older("added_at", settings.keep_cases_days))
        chosen = older("footage_at", settings.keep_footage_days)
        _trash_uploads(store, chosen)
        store.rows(f"UPDATE items SET footage_at = NULL WHERE id {AMONG}", chosen)
        store.rows(f"UPDATE items SET stamp = NULL WHERE upload_name NOT NULL AND id {AMONG}", chosen)
        _drop_expired_thumbnails(store, videos := store.column(f"SELECT video_id FROM items WHERE id {AMONG}", chosen))
    empty_trash(store)
    for copying in (store.folder / INCOMING).glob("*"):
        with suppress(OSError):
            if time.time() - copying.stat().st_mtime > _ABANDONED_S:
                copying.unlink()
    return Expired(len(videos), cases)


def empty_trash(store: Store) -> None:
    if not store.value("SELECT 1 FROM trash"):
        return
    with store.writing():
        for row in store.rows("SELECT * FROM trash"):
            if row["index_name"]:
                Vectors(store, row["index_name"]).forget(json.loads(row["index_ids"]))
            # It may have been uploaded again since.
            elif not store.value("SELECT 1 FROM items WHERE source = ? AND stamp NOT NULL", row["path"]):
                _delete(Path(store.path_of(row["path"])))
        store.rows("DELETE FROM trash")


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise LibraryError(f"Cannot delete {path} ({error.strerror}); allow it, then remove again.") from None
    with suppress(OSError):
        path.parent.rmdir()


def _trash_uploads(store: Store, chosen: str) -> None:
    store.rows(f"INSERT INTO trash (path) SELECT source FROM items WHERE upload_name NOT NULL AND id {AMONG}", chosen)


def _drop_expired_thumbnails(store: Store, videos: list[int]) -> None:
    in_use = "SELECT 1 FROM items WHERE items.video_id = thumbnails.video_id AND footage_at NOT NULL"
    store.rows(f"DELETE FROM thumbnails WHERE video_id {AMONG} AND NOT EXISTS ({in_use})", json.dumps(videos))
