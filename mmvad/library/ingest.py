"""Bring files into a library, doing only the work that is not already stored."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from mmvad.analyzer import Analyzer
from mmvad.errors import MediaError, MmvadError
from mmvad.explain.reporting import Analysis
from mmvad.files import replacing
from mmvad.library import decisions, records
from mmvad.library.copies import find_originals
from mmvad.library.footage import stamp_of
from mmvad.library.records import File, Record, Stored
from mmvad.library.store import Store
from mmvad.library.vectors import Vectors
from mmvad.media.container import content_hash
from mmvad.models.cache import digest
from mmvad.report import Document, Report, Verdict
from mmvad.signals.scanner import still_needed
from mmvad.stages import Progress


class Added(Document):
    source: str
    video_id: int
    outcome: Literal["analysed", "known", "failed"]
    verdict: Verdict
    error: str | None = None
    copy_of: list[str] = Field(default_factory=list)
    """Each decided video that this is a copy of, with the decision."""
    failed_stages: dict[str, str] = Field(default_factory=dict)
    """With their reasons. The video is stored with what the other stages found, and tried again next time."""


class Ingest:
    def __init__(self, store: Store, pictures: Vectors, analyzer: Analyzer) -> None:
        self._store = store
        self._pictures = pictures
        self._analyzer = analyzer

    def add(
        self, paths: list[str], progress: Progress, ray_address: str | None, workers: int | None
    ) -> Iterator[Added]:
        waiting: dict[str, list[File]] = {}
        for done, path in enumerate(paths):
            progress("checking", done / len(paths))
            file = self.identify(path)
            if video := self.finished(file):
                yield self.known(video, file)
            else:
                waiting.setdefault(file.content, []).append(file)
        files = [same[0] for same in waiting.values()]
        if ray_address and files:
            from mmvad.library.cluster import analyse_on_ray

            results = analyse_on_ray(
                [(file, self._stored(file)) for file in files], self._analyzer, ray_address, workers
            )
        else:
            results = (records.analyse_whole(file, self._stored(file), self._analyzer) for file in files)
        progress("analysing", 0)
        for done, record in enumerate(results, 1):
            yield (added := self.save(record))
            for duplicate in waiting[record.file.content][1:]:
                yield self.known(added.video_id, duplicate)
            progress("analysing", done / len(files))

    def add_upload(self, path: str, labels: Iterable[str], progress: Progress) -> Iterator[int]:
        """Yields the video's id once its verdict is stored, and again once its explanation is."""
        analyzer = self._analyzer
        typed = [label.name for label in analyzer.policy.with_labels(labels).labels[len(analyzer.policy.labels) :]]
        file = self._copied_in(self.identify(path), Path(path).name)
        video = self.finished(file)
        is_current = "SELECT 1 FROM videos WHERE id = ? AND judged_with = ?"
        if video and not typed and self._store.value(is_current, video, records.judged_with(analyzer)):
            yield self.known(video, file).video_id
            return
        # The upload itself is read: one that could not be copied has its own reason.
        steps = records.analyse(replace(file, path=path), self._stored(file), analyzer, typed, progress, in_steps=True)
        try:
            added = self.save(replace(next(steps), file=file))
        except BaseException:
            if not self._store.value("SELECT 1 FROM videos WHERE content = ?", file.content):
                shutil.rmtree(media_folder(self._store, file.content), ignore_errors=True)
            raise
        if added.error and self._store.value("SELECT 1 FROM scans WHERE video_id = ?", added.video_id):
            raise MmvadError(f"{Path(path).name} keeps its earlier report, since this analysis failed: {added.error}")
        yield added.video_id
        for record in steps:
            with self._store.writing() as db:
                if not records.write_verdicts(db, added.video_id, record.verdicts):
                    return
                records.write_signals(db, added.video_id, record)
            yield added.video_id

    def add_recording(self, name: str, write: Callable[[Path], None], analysis: Analysis) -> int:
        with tempfile.TemporaryDirectory(dir=self._store.folder) as folder:
            write(Path(folder) / "clip.mp4")
            file = self._copied_in(self.identify(f"{folder}/clip.mp4"), name)
        return self.save(records.record_of(file, analysis, self._analyzer)).video_id

    def identify(self, path: str) -> File:
        path = os.path.abspath(path)  # noqa: PTH100 - links stay as the user named them
        try:
            stamp = stamp_of(path)
            known = "SELECT content FROM sources JOIN videos ON id = video_id WHERE path = ? AND stamp = ?"
            return File(path, stamp, self._store.value(known, os.fsencode(path), stamp) or content_hash(path))
        except OSError, ValueError, MediaError:
            return File(path, "", f"unread {digest(path)}")

    def finished(self, file: File) -> int | None:
        """The stored video with this content, unless it failed or lacks something that is now asked for."""
        for row in self._store.rows("SELECT * FROM videos WHERE content = ? AND verdict != 'error'", file.content):
            models = dict(self._store.rows("SELECT name, model FROM signals WHERE video_id = ?", row["id"]))
            is_whole = not still_needed(self._analyzer.extractors(), models)
            if is_whole and (row["explained"] or not self._analyzer.options.explain):
                return int(row["id"])
        return None

    def known(self, video: int, file: File) -> Added:
        linked = "SELECT 1 FROM sources WHERE path = ? AND video_id = ? AND stamp = ?"
        is_new_path = not self._store.value(linked, os.fsencode(file.path), video, file.stamp)
        if is_new_path:
            with self._store.writing() as db:
                records.link(db, video, file)
        return self._added(video, file, "known", [video] if is_new_path else [])

    def save(self, record: Record) -> Added:
        report = record.verdicts.report
        failed = {name: stage.reason or "" for name, stage in report.stages.items() if stage.status == "failed"}
        sql = "SELECT id, report FROM videos JOIN scans ON id = scans.video_id JOIN reports ON id = reports.video_id"
        for video, stored in self._store.rows(f"{sql} WHERE content = ?", record.file.content):
            if report.error or records.would_lose(record.verdicts, Report.from_json(stored)):
                # A second try failed; the first result is worth more.
                error = report.error or f"{'; '.join(failed.values())}."
                return Added(source=record.file.path, video_id=video, outcome="failed", verdict="error", error=error)
        originals = find_originals(record, self._store, self._pictures)
        with self._store.writing() as db:
            video = records.write(db, record)
            db.execute("DELETE FROM copies WHERE ? IN (video_id, original_id)", (video,))
            copies = [(video, offset_s, original) for original, offset_s in originals]
            db.executemany("INSERT INTO copies SELECT ?, id, ? FROM videos WHERE id = ?", copies)
        added = self._added(video, record.file, "analysed", [original for original, _ in originals])
        return added if report.error else added.model_copy(update={"failed_stages": failed})

    def _stored(self, file: File) -> Stored | None:
        return records.read(self._store, self._store.value("SELECT id FROM videos WHERE content = ?", file.content))

    def _copied_in(self, file: File, name: str) -> File:
        kept = media_folder(self._store, file.content) / name
        if file.stamp and not kept.exists():
            with replacing(kept) as unfinished:
                shutil.copyfile(file.path, unfinished)
        return replace(file, path=str(kept), stamp="")

    def _added(self, video: int, file: File, outcome: Literal["analysed", "known"], originals: list[int]) -> Added:
        [[verdict, summary]] = self._store.rows("SELECT verdict, summary FROM videos WHERE id = ?", video)
        return Added(
            source=file.path,
            video_id=video,
            outcome="failed" if verdict == "error" else outcome,
            verdict=verdict,
            error=summary if verdict == "error" else None,
            copy_of=[
                f"{os.fsdecode(self._store.value('SELECT source FROM videos WHERE id = ?', original))}, {decision}"
                for original in originals
                if (decision := decisions.standing(self._store, original))
            ],
        )


def media_folder(store: Store, content: str) -> Path:
    return store.folder / "media" / content[-16:]
