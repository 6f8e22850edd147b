"""Analyse items, doing only the work that is not already stored."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from mmvad.analyzer import Analyzer
from mmvad.errors import Cancelled
from mmvad.explain.reporting import Analysis
from mmvad.library import decisions, footage, intake, items, policies, records, rescoring, revisions, verdicts
from mmvad.library.copies import find_originals
from mmvad.library.intake import File, Upload
from mmvad.library.jobs import CRASHED, MOST_CRASHES, Jobs, Run
from mmvad.library.records import Record
from mmvad.library.setup import Judge, Setup
from mmvad.library.store import Store
from mmvad.library.vectors import Vectors
from mmvad.report import Document, Verdict
from mmvad.signals.scanner import still_needed
from mmvad.stages import Progress, no_progress


class Added(Document):
    source: str
    video_id: int
    """The item's id."""
    outcome: Literal["analysed", "known", "failed"]
    verdict: Verdict
    error: str | None = None
    copy_of: list[str] = Field(default_factory=list)
    """Each decided video that this is a copy of, with the decision."""
    failed_stages: dict[str, str] = Field(default_factory=dict)
    """With their reasons. The video is stored with what the other stages found, and tried again next time."""


class Ingest:
    def __init__(self, store: Store, setup: Setup, pictures: Vectors, jobs: Jobs) -> None:
        self._store = store
        self._setup = setup
        self._pictures = pictures
        self._jobs = jobs

    def add(
        self, paths: list[str], progress: Progress, ray_address: str | None, workers: int | None
    ) -> Iterator[Added]:
        store, waiting = self._store, dict[str, list[File]]()
        for done, path in enumerate(paths):
            progress("checking", done / len(paths))
            file = intake.identify(store, path)
            if self._finished(intake.video_with(store, file.content), self._setup.judge().analyzer):
                yield from self._add(file)
            else:
                waiting.setdefault(file.content, []).append(file)
        # One that has crashed before must not keep the others from their turn.
        firsts = sorted((same[0] for same in waiting.values()), key=self._crashes)
        progress("analysing", 0)
        if ray_address and firsts:
            results = self._on_ray(firsts, ray_address, workers)
        else:
            results = ((file, list(self._add(file))) for file in firsts)
        for done, (first, added) in enumerate(results, 1):
            yield from added
            for file in waiting[first.content][1:]:
                yield from self._add(file)
            progress("analysing", done / len(firsts))

    def run(self, item: int, progress: Progress, in_steps: bool) -> Iterator[Added]:
        """Does the item's job, unless somebody else has. Yields at least once, unless the item is removed."""
        added = None
        try:
            with self._jobs.running(item, progress) as run:
                for added in self._steps(run, in_steps) if run else ():
                    if in_steps:
                        yield added
        except Cancelled:
            added = None
        if self._catch_up(item) or not in_steps or not added:
            yield from self._added(item, added)

    def add_recording(self, name: str, write: Callable[[Path], None], analysis: Analysis) -> int:
        store, analyzer, policy = self._store, self._setup.judge().analyzer, analysis.detection.policy
        names = [label.name for label in policy.labels]
        # A stream is watched under the policy that it began with.
        versions = (one for one in reversed(policies.listed(store)) if one.policy.with_labels(names) == policy)
        record = records.record_of(analysis, analyzer, is_new=True)
        if analyzer.policy.with_labels(names) != policy:
            record = replace(record, verdicts=replace(record.verdicts, judged_with=verdicts.OUTDATED))

        def write_obscured(path: Path) -> None:
            write(path)
            footage.write_clip(str(path), path, 0, analysis.report.duration_s + 1, False, analyzer.models)

        upload = Upload(name=name, labels=[one for one in names if not analyzer.policy.label_called(one)])
        obscures = analyzer.options.obscure_people
        originals = find_originals(0, record, store, self._pictures)
        with intake.taking_upload(store, upload, write_obscured if obscures else write, analyzer.policy) as item:
            self._save(item, record, originals, next((one.version for one in versions), None))
            if obscures:
                store.update("videos", items.video_of(store, item), obscured="footage")
        return item

    def _add(self, file: File) -> Iterator[Added]:
        store = self._store
        is_new = not intake.item_at(store, file)
        item = intake.take_file(store, file)
        if item in self._finished(items.video_of(store, item), self._setup.judge().analyzer):
            yield from self._added(item, None, is_new)
        else:
            self._jobs.queue(item)
            yield from self.run(item, no_progress, in_steps=False)

    def _on_ray(self, files: list[File], address: str, workers: int | None) -> Iterator[tuple[File, list[Added]]]:
        from mmvad.library.cluster import analyse_on_ray

        store, judge = self._store, self._setup.judge()
        work = [
            (one, records.read(store, intake.video_with(store, one.content), intake.item_at(store, one)))
            for one in files
        ]
        for file, record in analyse_on_ray(work, judge.analyzer, address, workers):
            originals = find_originals(intake.video_with(store, file.content), record, store, self._pictures)
            with store.writing():
                added = self._save(item := intake.take_file(store, file), record, originals, judge.policy_version)
            self._catch_up(item)
            yield file, list(self._added(item, added))

    def _steps(self, run: Run, in_steps: bool) -> Iterator[Added]:
        store, judge, item = self._store, self._setup.judge(), run.item
        with store.reading():
            run.check()
            video, source = items.video_of(store, item), items.find(store, item).source
            stored = records.read(store, video, item)
        footage.restore_thumbnails(store, video, stored.observations, judge.analyzer.models)
        if self._take_from_twin(item, judge):
            return
        path = footage.file_of(store, video, item) or self._unchanged(source, item, video)
        for record in records.analyse(path, stored, judge.analyzer, run, in_steps):
            originals = find_originals(video, record, store, self._pictures)
            with store.writing():
                run.check()
                added = self._save(item, record, originals, judge.policy_version)
                if items.find(store, item).labels != stored.labels and not added.error:  # Given more meanwhile.
                    store.update("items", item, judged_with=verdicts.OUTDATED)
            yield added
            if added.error:
                return

    def _unchanged(self, source: str, item: int, video: int) -> str:
        """Where no file holds its bytes. Opening the path says why, unless another video lies there now."""
        file = intake.identify(self._store, source)
        if file.stamp and intake.video_with(self._store, file.content) != video:
            self._jobs.cancel(item, "The file changed before it was analysed; add it again.")
            raise Cancelled
        return file.path

    def _take_from_twin(self, item: int, judge: Judge) -> bool:
        """The report of an item with the same bytes and labels serves this one too."""
        store = self._store
        finished = self._finished(items.video_of(store, item), judge.analyzer)
        with store.writing():
            twin = store.value(
                """SELECT twin.id FROM json_each(?) JOIN items AS twin ON twin.id = value
                JOIN items ON items.id = ? AND items.labels = twin.labels WHERE twin.judged_with = ?
                AND (twin.id = items.id OR coalesce(items.verdict, 'error') = 'error')""",
                json.dumps(finished),
                item,
                verdicts.judged_with(judge.analyzer),
            )
            # The footage that it lacked may have arrived with this item.
            if not twin or (found := verdicts.read(store, twin)).report.awaits_verification:
                return False
            if twin != item:
                verdicts.write(store, item, found, judge.policy_version)
        return True

    def _finished(self, video: int, analyzer: Analyzer) -> list[int]:
        """The video's items that lack nothing that is now asked for."""
        sql = "SELECT id FROM items WHERE video_id = ? AND verdict != 'error' AND (explained OR NOT ?)"
        ids = self._store.column(sql, video, analyzer.options.explain)
        models = dict(self._store.rows("SELECT name, model FROM signals WHERE video_id = ?", video))
        return ids if ids and not still_needed(analyzer.extractors(), models) else []

    def _save(self, item: int, record: Record, originals: list[tuple[int, float]], policy_version: int | None) -> Added:
        """Within a transaction."""
        store, video, report = self._store, items.video_of(self._store, item), record.verdicts.report
        failed = {name: stage.reason or "" for name, stage in report.stages.items() if stage.status == "failed"}
        added = Added(source=report.source, video_id=item, outcome="failed", verdict="error", error=report.error)
        if (earlier := revisions.current(store, item)) and record.verdicts.would_lose(earlier.report):
            # A second try failed; the first result is worth more.
            return added.model_copy(update={"error": report.error or f"{'; '.join(failed.values())}."})
        if record.scanned:
            store.rows("DELETE FROM copies WHERE ? IN (video_id, original_id)", video)
            for original, offset_s in originals:
                store.rows("INSERT INTO copies SELECT ?, id, ? FROM videos WHERE id = ?", video, offset_s, original)
        records.write_observations(store, video, record)
        verdicts.write(store, item, record.verdicts, policy_version)
        analysed = {"outcome": "analysed", "verdict": report.verdict, "failed_stages": failed}
        return added if report.error else added.model_copy(update=analysed)

    def _catch_up(self, item: int) -> bool:
        """Scores its video's items again if the policy or the observations have changed. True if this one was."""
        sql = "SELECT id FROM items WHERE video_id = ? AND judged_with NOT IN ('', ?, ?)"
        done = verdicts.PARTLY_SCORED, verdicts.judged_with(self._setup.judge().analyzer)
        stale = self._store.column(sql, items.video_of(self._store, item), *done)
        rescoring.rescore(self._store, self._setup, stale, no_progress)
        return item in stale

    def _added(self, item: int, made: Added | None, is_news: bool = True) -> Iterator[Added]:
        """As the item now stands. Nothing, if it has been removed."""
        for one in items.selected(self._store, "id = ? AND verdict NOT NULL", item):
            assert one.verdict
            error = (made and made.error) or (one.summary if one.verdict == "error" else None)
            error = CRASHED if self._jobs.crashes(item) >= MOST_CRASHES else error
            copies = items.with_same_footage(self._store, item) if is_news else ()
            yield Added(
                source=one.source,
                video_id=item,
                outcome="failed" if error else "analysed" if made else "known",
                verdict="error" if error else one.verdict,
                error=error,
                copy_of=[f"{it.source}, {decisions.standing(self._store, it.id)}" for it in copies if it.decision],
                failed_stages=made.failed_stages if made else {},
            )

    def _crashes(self, file: File) -> int:
        return self._jobs.crashes(intake.item_at(self._store, file))
