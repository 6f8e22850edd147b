"""Which item a file or an upload is: a known one, one that has moved, or a new case."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmvad.errors import ItemConflict, LibraryError, MediaError, UsageError
from mmvad.library import removal
from mmvad.library.footage import stamp_of
from mmvad.library.store import Store, now
from mmvad.library.verdicts import OUTDATED
from mmvad.media.container import content_hash
from mmvad.models.cache import digest
from mmvad.policy import MAX_TEXT_LENGTH, Policy

_MOST_METADATA = 100_000


@dataclass(frozen=True)
class File:
    path: str
    stamp: str
    content: str


@dataclass(frozen=True, kw_only=True)
class Upload:
    name: str
    labels: list[str] = field(default_factory=list)
    external_id: str | None = None
    uploader: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.external_id is not None and not (_is_short_text(self.external_id) and self.external_id.strip()):
            raise UsageError(f"An ID must be text of 1 to {MAX_TEXT_LENGTH} characters.")
        if not _is_short_text(self.uploader):
            raise UsageError(f"An uploader must be text of at most {MAX_TEXT_LENGTH} characters.")
        try:
            is_fit = (
                isinstance(self.metadata, dict) and len(json.dumps(self.metadata, allow_nan=False)) <= _MOST_METADATA
            )
        except TypeError, ValueError, RecursionError:
            is_fit = False
        if not is_fit:
            raise UsageError(f"Metadata must be a JSON object of at most {_MOST_METADATA:,} characters.")


def _is_short_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= MAX_TEXT_LENGTH and value.isprintable()


def identify(store: Store, path: str) -> File:
    path = os.path.abspath(path)  # noqa: PTH100 - links stay as the user named them
    try:
        stamp = stamp_of(path)
        known = "SELECT content FROM items JOIN videos ON videos.id = video_id WHERE source = ? AND stamp = ?"
        return File(path, stamp, store.value(known, os.fsencode(path), stamp) or content_hash(path))
    except OSError, ValueError, MediaError:
        return File(path, "", f"unread {digest(path)}")


def video_with(store: Store, content: str) -> int:
    """0 for new bytes."""
    return int(store.value("SELECT id FROM videos WHERE content = ?", content) or 0)


def item_at(store: Store, file: File) -> int:
    """The item that this file is, though it may have moved; 0 for a new case."""
    sql = "SELECT id, source, stamp FROM items WHERE video_id = ? AND upload_name IS NULL ORDER BY source != ?, id"
    for item, source, stamp in store.rows(sql, video_with(store, file.content), os.fsencode(file.path)):
        old, new = Path(os.fsdecode(source)), Path(file.path)
        is_gone = stamp is None or not os.path.exists(old)  # noqa: PTH110
        # A move keeps the name or the time of change. Somebody else's copy has neither.
        has_moved = is_gone and (old.name == new.name or (stamp or "").split()[:2] == file.stamp.split()[:2])
        if has_moved or (old.name, old.parent.resolve()) == (new.name, new.parent.resolve()):
            return int(item)
    return 0


def take_file(store: Store, file: File) -> int:
    path = os.fsencode(file.path)
    sql = "SELECT items.id FROM items JOIN videos ON videos.id = video_id WHERE (source, stamp, content) = (?, ?, ?)"
    if item := store.value(sql, path, file.stamp, file.content):
        return int(item)
    with store.writing():
        item = item_at(store, file) or _new_item(store, file.content, source=path)
        store.rows("UPDATE items SET stamp = NULL WHERE source = ?", path)
        store.update("items", item, source=path, stamp=file.stamp)
        # A failed copy that has since been replaced is of no interest.
        failed = store.column(
            """SELECT id FROM items WHERE source = ? AND id != ? AND coalesce(verdict, 'error') = 'error'
            AND NOT on_hold AND NOT EXISTS (SELECT 1 FROM decisions WHERE item_id = items.id)""",
            path,
            item,
        )
        removal.discard(store, json.dumps(failed))
    return int(item)


def copy_of(path: str) -> Callable[[Path], object]:
    if not Path(path).is_file():
        raise MediaError(f"There is no file at {path}; check the path.")
    return lambda copy: shutil.copyfile(path, copy)


@contextmanager
def taking_upload(store: Store, upload: Upload, write: Callable[[Path], object], policy: Policy) -> Iterator[int]:
    """Yields the item, in the transaction that stores it. `write` makes its file."""
    incoming = store.folder / removal.INCOMING / uuid.uuid4().hex
    try:
        incoming.parent.mkdir(exist_ok=True)
        write(incoming)
        with incoming.open("rb+") as file:
            os.fsync(file.fileno())
            content = hashlib.file_digest(file, "sha256").hexdigest()
        source = os.fsencode(
            Path("media", digest(content, upload.name, upload.uploader, upload.external_id), upload.name)
        )
        # If the process dies once the file is in place but before its item is stored, the file is deleted.
        trash = store.insert("trash", path=source)
        with store.writing():
            store.rows("DELETE FROM trash WHERE id = ?", trash)
            row = _upload_row(store, upload, content, source)
            _add_labels(store, row, upload.labels, policy)
            yield row["id"]
            if row["stamp"] is None:
                store.update("items", row["id"], stamp="", footage_at=now())
            kept = Path(store.path_of(row["source"]))
            if not kept.exists():
                kept.parent.mkdir(parents=True, exist_ok=True)
                incoming.replace(kept)
    except OSError as error:
        raise LibraryError(f"Cannot keep {upload.name} ({error.strerror}); free some space and try again.") from None
    finally:
        incoming.unlink(missing_ok=True)


def _upload_row(store: Store, upload: Upload, content: str, source: bytes) -> Any:
    name, video = os.fsencode(upload.name), video_with(store, content)
    if upload.external_id is None:
        same = "(video_id, upload_name, uploader) = (?, ?, ?) AND external_id IS NULL"
        row = store.row(f"SELECT * FROM items WHERE {same}", video, name, upload.uploader)
    else:
        row = store.row("SELECT * FROM items WHERE external_id = ?", upload.external_id)
    if row and row["video_id"] != video:
        raise ItemConflict(f"The ID {upload.external_id} belongs to other footage; remove that, or give another ID.")
    if row:
        return row
    about = {"external_id": upload.external_id, "uploader": upload.uploader, "metadata": json.dumps(upload.metadata)}
    return store.row(
        "SELECT * FROM items WHERE id = ?", _new_item(store, content, source=source, upload_name=name, **about)
    )


def _add_labels(store: Store, row: Any, labels: list[str], policy: Policy) -> None:
    """An item keeps every label that it has been given, even one that the policy has for now."""
    own = json.loads(row["labels"])
    policy.with_labels(own + labels)  # It refuses what could not be scored.
    typed = {label.strip().casefold(): label.strip() for label in labels}
    if added := [label for key, label in typed.items() if key not in map(str.casefold, own)]:
        store.update("items", row["id"], labels=json.dumps(own + added), judged_with=row["judged_with"] and OUTDATED)


def _new_item(store: Store, content: str, **columns: Any) -> int:
    video = video_with(store, content) or store.insert("videos", content=content)
    return store.insert("items", video_id=video, added_at=now(), footage_at=now(), **columns)
