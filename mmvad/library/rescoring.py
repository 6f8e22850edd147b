"""Judge stored videos again, from their stored observations, under another policy or head."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from mmvad.analyzer import Analyzer
from mmvad.errors import MmvadError
from mmvad.explain.reporting import Analysis
from mmvad.library import records
from mmvad.library.footage import frames_of
from mmvad.library.records import Stored
from mmvad.library.store import Store
from mmvad.report import Report
from mmvad.signals.scanner import Scan
from mmvad.stages import Progress
from mmvad.verify.second_look import ADDED_SIGNALS

log = logging.getLogger(__name__)


def preview(store: Store, analyzer: Analyzer, progress: Progress) -> list[tuple[Report, Report]]:
    """Reads no footage, so that it is quick."""

    def gist(report: Report) -> tuple[str, set[str]]:
        return report.verdict, {event.label for event in report.events}

    pairs = ((stored.report, _judged(stored, analyzer).report) for _, _, stored in _stale(store, analyzer, progress))
    return [(before, after) for before, after in pairs if after.awaits_verification or gist(before) != gist(after)]


def rescore(store: Store, analyzer: Analyzer, progress: Progress) -> int:
    """Reads a video again only for the looks that it lacks. Returns how many were scored."""
    count = 0
    for video, was_explained, stored in _stale(store, analyzer, progress):
        analysis = _judged(stored, analyzer)
        if has_new_looks := analysis.report.awaits_verification:
            scan = replace(analysis.scan, frames=frames_of(store, video, analysis.scan.observations))
            analysis = _judged(stored, analyzer, scan)
        verdicts = records.verdicts_of(analysis, analyzer)
        if records.would_lose(verdicts, stored.report):
            log.warning("%s keeps its report for now. %s", stored.report.source, " ".join(analysis.report.notices))
            continue
        with store.writing() as db:
            is_there = records.write_verdicts(
                db, video, replace(verdicts, explained=verdicts.explained or was_explained)
            )
            for name in ADDED_SIGNALS if is_there and has_new_looks else ():
                if len(new := analysis.detection.observations[name]):
                    row = video, name, new.model, new.to_bytes()
                    db.execute("INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?)", row)
        count += 1
    return count


def _stale(store: Store, analyzer: Analyzer, progress: Progress) -> Iterator[tuple[int, bool, Stored]]:
    stale = store.rows(
        "SELECT id, explained FROM videos WHERE judged_with NOT IN ('', ?)", records.judged_with(analyzer)
    )
    for done, (video, was_explained) in enumerate(stale):
        progress("re-scoring", done / len(stale))
        if stored := records.read(store, video):
            yield video, bool(was_explained), stored


def _judged(stored: Stored, analyzer: Analyzer, scan: Scan | None = None) -> Analysis:
    scan = scan or Scan(stored.report.source, stored.observations)
    analysis = next(analyzer.with_labels(stored.extra_labels).run(scan, earlier=stored.report.events))
    if analysis.report.error:
        raise MmvadError(f"{scan.source} cannot be scored again: {analysis.report.error}")
    return analysis
