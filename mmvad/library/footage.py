"""A stored video's pictures: its file while that is unchanged, and its thumbnails."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mmvad.errors import LibraryError, MediaError, MmvadError
from mmvad.library.settings import settings_of
from mmvad.library.store import Store
from mmvad.media.container import content_hash
from mmvad.media.frames import BufferedFrames, FileFrames, Frames, frame_at
from mmvad.media.picture import from_jpeg
from mmvad.media.process import write_copy
from mmvad.media.writing import BOXES_PER_S
from mmvad.models.loaded import Models
from mmvad.signals.observations import Observations
from mmvad.signals.picture import PICTURE, thumbnail_of
from mmvad.stages import Progress

Thumbnail = tuple[float, bytes]

_UNOBSCURED = "SELECT id FROM videos WHERE obscured IS NULL AND EXISTS (SELECT 1 FROM thumbnails WHERE video_id = id)"
_UNEXPIRED = "SELECT 1 FROM items WHERE video_id = ? AND footage_at NOT NULL"


def stamp_of(path: str) -> str:
    """Size and times of change: while they stay the same, the file is not read again."""
    status = Path(path).stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_of(store: Store, video: int, item: int = 0) -> str | None:
    """A path that still holds these bytes; the item's own if it does."""
    sql = """SELECT source, stamp, content, upload_name FROM items JOIN videos ON videos.id = video_id
        WHERE video_id = ? AND stamp NOT NULL ORDER BY items.id != ?"""
    for source, stamp, content, is_own in store.rows(sql, video, item):
        with suppress(OSError, MediaError):
            if stamp_of(path := store.path_of(source)) == stamp or is_own or content_hash(path) == content:
                return path
    return None


def frames_of(store: Store, video: int, observations: Observations) -> Frames | None:
    """Never obscured ones, in which a model would see no fight."""
    obscured = store.value("SELECT obscured FROM videos WHERE id = ?", video)
    if obscured != "footage" and (path := file_of(store, video)):
        with suppress(OSError, MediaError):
            return replace(FileFrames.of(path), seek_points=observations.seek_points)
    times_s = observations[PICTURE]["start_s"].tolist()
    if times_s and (obscured or not _thumbnail(store, video, math.inf)):
        return None
    return BufferedFrames(times_s, math.inf, lambda at: _thumbnail(store, video, times_s[at]) or b"")


def thumbnail(store: Store, video: int, time_s: float) -> bytes | None:
    with store.reading():
        is_withheld = settings_of(store).obscure_people and store.value(_UNOBSCURED + " AND id = ?", video)
        return None if is_withheld else _thumbnail(store, video, time_s)


def write_thumbnails(store: Store, video: int, thumbnails: list[Thumbnail], is_obscured: bool) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM thumbnails WHERE video_id = ?", (video,))
        if store.value(_UNEXPIRED, video):
            db.executemany("INSERT INTO thumbnails VALUES (?, ?, ?)", [(video, *one) for one in thumbnails])
        obscured = "thumbnails" if is_obscured else None
        db.execute("UPDATE videos SET obscured = ? WHERE id = ? AND obscured IS NOT 'footage'", (obscured, video))


def restore_thumbnails(store: Store, video: int, observations: Observations | None, models: Models) -> None:
    """Of a video whose footage had expired, and has been added again."""
    if not observations or _thumbnail(store, video, math.inf) or not store.value(_UNEXPIRED, video):
        return
    with suppress(MmvadError):
        if frames := frames_of(store, video, observations):
            times_s = observations[PICTURE]["start_s"].tolist()
            thumbnails = [(time_s, thumbnail_of(frame_at(frames, time_s))) for time_s in times_s]
            obscures = models.options.obscure_people
            write_thumbnails(store, video, without_people(thumbnails, models) if obscures else thumbnails, obscures)


def without_people(thumbnails: list[Thumbnail], models: Models) -> list[Thumbnail]:
    obscure = models.detector.without_people
    return [(time_s, thumbnail_of(obscure(from_jpeg(jpeg)))) for time_s, jpeg in thumbnails]


def obscure_thumbnails(store: Store, models: Models, progress: Progress) -> None:
    """Those from before the setting was turned on."""
    sql = "SELECT time_s, jpeg FROM thumbnails WHERE video_id = ?"
    for done, video in enumerate(videos := store.column(_UNOBSCURED)):
        progress("obscuring", done / len(videos))
        thumbnails = without_people(store.rows(sql, video), models)
        with store.writing():
            if _thumbnail(store, video, math.inf):
                write_thumbnails(store, video, thumbnails, is_obscured=True)


def write_clip(path: str | None, out: Path, start_s: float, end_s: float, blur: bool, models: Models | None) -> None:
    """With `models`, people are obscured."""
    if not path:
        raise LibraryError("The footage has expired, or is no longer where it was indexed; add it again.")
    looks = FileFrames.of(path).read(start_s, end_s, BOXES_PER_S) if models else ()
    write_copy(path, out, start_s, end_s, blur, [models.detector.people(one.image) for one in looks if models])


def _thumbnail(store: Store, video: int, time_s: float) -> bytes | None:
    sql = "SELECT jpeg FROM thumbnails WHERE video_id = ? AND time_s <= ? ORDER BY time_s DESC LIMIT 1"
    return store.value(sql, video, time_s + 1e-3)
