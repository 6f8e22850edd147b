"""Judge stored items again, from their stored observations, under another policy or head."""

import logging
from dataclasses import replace

from mmvad.analyzer import Analyzer
from mmvad.errors import MmvadError
from mmvad.explain.reporting import Analysis
from mmvad.library import items, records, verdicts
from mmvad.library.footage import frames_of
from mmvad.library.records import Stored
from mmvad.library.setup import Setup
from mmvad.library.store import Store
from mmvad.media.frames import Frames
from mmvad.report import Report
from mmvad.signals.scanner import Scan
from mmvad.stages import Progress
from mmvad.verify.second_look import ADDED_SIGNALS

log = logging.getLogger(__name__)


def preview(store: Store, analyzer: Analyzer, progress: Progress) -> list[tuple[Report, Report]]:
    """Reads no footage, so that it is quick."""

    def gist(report: Report) -> tuple[str, set[str]]:
        return report.verdict, {event.label for event in report.events}

    changes = []
    for done, item in enumerate(stale := outdated(store, analyzer)):
        progress("re-scoring", done / len(stale))
        stored = records.read(store, items.video_of(store, item), item)
        if stored.header and stored.report:
            after = _judged(stored, analyzer).report
            if after.awaits_verification or gist(stored.report) != gist(after):
                changes.append((stored.report, after))
    return changes


def outdated(store: Store, analyzer: Analyzer) -> list[int]:
    # Two ranges, so that the index serves.
    sql = "SELECT id FROM items WHERE (judged_with > '' AND judged_with < ?1) OR judged_with > ?1 ORDER BY id"
    return store.column(sql, verdicts.judged_with(analyzer))


def rescore(store: Store, setup: Setup, ids: list[int], progress: Progress) -> int:
    """Returns how many were scored."""
    count = 0
    for done, item in enumerate(ids):
        progress("re-scoring", done / len(ids))
        count += _rescore(store, setup, item)
    return count


def _rescore(store: Store, setup: Setup, item: int) -> bool:
    """Reads the video again only for the looks that it lacks."""
    analyzer, policy_version = setup.judge()
    state = "SELECT video_id, explained, revision, labels, judged_with FROM items WHERE id = ?"
    with store.reading():
        before = store.row(state, item)
        stored = records.read(store, items.video_of(store, item), item)
    if not (observations := stored.observations) or not stored.report:
        return False
    analysis = _judged(stored, analyzer)
    if has_new_looks := analysis.report.awaits_verification:
        analysis = _judged(stored, analyzer, frames_of(store, before["video_id"], observations))
    new = verdicts.verdicts_of(analysis, analyzer)
    if new.would_lose(stored.report):
        log.warning("%s keeps its report for now. %s", stored.report.source, " ".join(analysis.report.notices))
        return False
    with store.writing():
        if store.row(state, item) == before:
            verdicts.write(store, item, replace(new, explained=new.explained or before["explained"]), policy_version)
            for name in ADDED_SIGNALS if has_new_looks else ():
                if len(signal := analysis.detection.observations[name]):
                    row = before["video_id"], name, signal.model, signal.to_bytes()
                    store.rows("INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?)", *row)
        # Whoever wrote meanwhile may have had an older policy, or have saved a newer one.
        judged = store.value("SELECT judged_with FROM items WHERE id = ?", item)
    is_done = judged in (None, verdicts.PARTLY_SCORED, verdicts.judged_with(setup.judge().analyzer))
    return is_done or _rescore(store, setup, item)


def _judged(stored: Stored, analyzer: Analyzer, frames: Frames | None = None) -> Analysis:
    observations = stored.observations
    assert observations and stored.report
    scan = Scan(stored.report.source, observations, frames)
    analysis = next(analyzer.with_labels(stored.labels).run(scan, earlier=stored.events))
    if analysis.report.error:
        raise MmvadError(f"{scan.source} cannot be scored again: {analysis.report.error}")
    return analysis
