"""Bring files into a library, doing only the work that is not already stored."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from mmvad.analyzer import Analyzer, Progress
from mmvad.errors import MediaError
from mmvad.features import Features
from mmvad.files import replacing
from mmvad.judgement import Judgement
from mmvad.library import decisions, records
from mmvad.library.copies import find_originals
from mmvad.library.records import File, Record, Verdicts
from mmvad.library.store import Store
from mmvad.library.vectors import Vectors
from mmvad.media.container import content_hash
from mmvad.models.cache import digest
from mmvad.policy import Policy
from mmvad.report import Document, Report, Verdict
from mmvad.scan import Scan


class Added(Document):
    source: str
    video_id: int
    outcome: Literal["analysed", "known", "failed"]
    verdict: Verdict
    error: str | None = None
    copy_of: list[str] = Field(default_factory=list)
    """Each decided video that this is a copy of, with the decision."""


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

            results = analyse_on_ray(files, self._analyzer, ray_address, workers)
        else:
            results = (records.analyse(file, self._analyzer) for file in files)
        progress("analysing", 0)
        for done, record in enumerate(results, 1):
            yield (added := self.save(record))
            for duplicate in waiting[record.file.content][1:]:
                yield self.known(added.video_id, duplicate)
            progress("analysing", done / len(files))

    def take(self, path: str, labels: Iterable[str], progress: Progress) -> Iterator[int]:
        """Yields the video's id once its verdict is stored, and again once its explanation is."""
        analyzer = self._analyzer
        policy = analyzer.policy.with_labels(labels)
        file = self._copied_in(self.identify(path), Path(path).name)
        video = self.finished(file)
        is_current = "SELECT 1 FROM videos WHERE id = ? AND judged_with = ?"
        if video and policy == analyzer.policy and self._store.value(is_current, video, records.judged_with(analyzer)):
            yield self.known(video, file).video_id
            return
        try:
            judgement = analyzer.judge(file.path, analyzer.scan(path, policy, progress), policy)
        except MediaError as error:
            yield self.save(records.failure(file, error)).video_id
            return
        except BaseException:
            if not self._store.value("SELECT 1 FROM videos WHERE content = ?", file.content):
                shutil.rmtree(media_folder(self._store, file.content), ignore_errors=True)
            raise
        yield (video := self.save(records.record_of(file, judgement, analyzer)).video_id)
        if judgement.awaits_explaining:
            judgement.explain(lambda share: progress("explaining", share))
            with self._store.writing() as db:
                records.write_verdicts(db, video, records.verdicts_of(judgement, analyzer))
            yield video

    def keep(self, name: str, write: Callable[[Path], None], judgement: Judgement) -> int:
        with tempfile.TemporaryDirectory(dir=self._store.folder) as folder:
            write(Path(folder) / "clip.mp4")
            file = self._copied_in(self.identify(f"{folder}/clip.mp4"), name)
        return self.save(records.record_of(file, judgement, self._analyzer)).video_id

    def identify(self, path: str) -> File:
        path = os.path.abspath(path)  # noqa: PTH100 - links stay as the user named them
        try:
            status = Path(path).stat()
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            known = "SELECT content FROM sources JOIN videos ON id = video_id WHERE path = ? AND stamp = ?"
            return File(path, stamp, self._store.value(known, os.fsencode(path), stamp) or content_hash(path))
        except (OSError, ValueError, MediaError):
            return File(path, "", f"unread {digest(path)}")

    def finished(self, file: File) -> int | None:
        """The stored video with this content, unless it failed or lacks something that is now asked for."""
        for row in self._store.rows("SELECT * FROM videos WHERE content = ? AND verdict != 'error'", file.content):
            is_whole = records.scanned_with(self._analyzer) <= set(row["scanned_with"].split())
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
        stored = self._store.value(
            "SELECT id FROM videos JOIN features ON id = video_id WHERE content = ?", record.file.content
        )
        if stored and not record.features:  # A second try failed; the first result is worth more.
            return Added(
                source=record.file.path,
                video_id=stored,
                outcome="failed",
                verdict="error",
                error=record.verdicts.report.error,
            )
        originals = find_originals(record, self._store, self._pictures)
        with self._store.writing() as db:
            video = records.write(db, record)
            db.execute("DELETE FROM copies WHERE ? IN (video_id, original_id)", (video,))
            copies = [(video, offset_s, original) for original, offset_s in originals]
            db.executemany("INSERT INTO copies SELECT ?, id, ? FROM videos WHERE id = ?", copies)
        return self._added(video, record.file, "analysed", [original for original, _ in originals])

    def rejudged(self, progress: Progress, policy: Policy | None = None) -> Iterator[tuple[int, Report, Verdicts]]:
        """Each video that another policy or head judged: its id, stored report and new verdicts. Nothing is written."""
        analyzer = self._analyzer if policy is None else self._analyzer.with_policy(policy)
        stale = self._store.rows(
            "SELECT id FROM videos WHERE judged_with NOT IN ('', ?)", records.judged_with(analyzer)
        )
        for done, [video] in enumerate(stale):
            progress("re-scoring", done / len(stale))
            sql = (
                "SELECT report, features, explained, extra_labels FROM reports JOIN features "
                "USING (video_id) JOIN videos ON id = video_id WHERE id = ?"
            )
            for report, features, explained, extra_labels in self._store.rows(sql, video):
                before = Report.from_json(report)
                own_policy = analyzer.policy.with_labels(json.loads(extra_labels))
                judgement = analyzer.judge(before.source, Scan(Features.from_bytes(features)), own_policy)
                judgement.recall(before)
                verdicts = records.verdicts_of(judgement, analyzer)
                verdicts.explained |= bool(explained)
                yield video, before, verdicts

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
