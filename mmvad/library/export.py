"""Reports in other programs' formats."""

import csv
import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mmvad import __version__
from mmvad.errors import UsageError
from mmvad.files import replacing, write_whole
from mmvad.library import decisions, items, revisions
from mmvad.library.decisions import Decision, is_among
from mmvad.library.items import Item
from mmvad.library.revisions import Revision
from mmvad.library.store import Store
from mmvad.report import Report
from mmvad.texts import plain

_COLUMNS = (
    "source verdict video_score start_s end_s label event_score explanation "
    "summary decision decided_label moderator decided_at note "
    "event_decision video_id external_id revision policy_version history"
)


class Case(NamedTuple):
    item: Item
    shown: Revision
    standing: Decision | None
    history: list[Decision]
    decided_on: list[Revision]


def export(store: Store, ids: list[int], out: Path, form: str) -> None:
    cases = _cases(store, ids)
    if form in ("vtt", "rekognition"):
        for case in cases:
            report = case.shown.report
            name = f"{case.item.id}-{re.sub(r'[^-A-Za-z0-9_]', '_', Path(report.source).stem)[:80]}"
            text, suffix = (to_vtt(report), "vtt") if form == "vtt" else (json.dumps(to_rekognition(report)), "json")
            write_whole(out / f"{name}.{suffix}", text.encode())
    elif form in ("jsonl", "csv"):
        # The byte-order mark is how a spreadsheet knows that a CSV file is UTF-8.
        encoding = "utf-8-sig" if form == "csv" else "utf-8"
        with (
            replacing(out) as unfinished,
            unfinished.open("w", encoding=encoding, errors="replace", newline="") as file,
        ):
            if form == "csv":
                csv.writer(file, quoting=csv.QUOTE_ALL).writerows(_csv_rows(cases))
            else:
                file.writelines(map(_json_line, cases))
    else:
        raise UsageError(f"{form!r} is not an export format; give jsonl, csv, vtt or rekognition.")


def to_vtt(report: Report) -> str:
    cues = [(one.start_s, one.end_s, f"{one.label} ({one.score:.2f}): {one.explanation}") for one in report.events]
    cues += [(gap.start_s, gap.end_s, f"Not examined: {gap.reason}.") for gap in report.unexamined]
    if report.error:
        cues.append((0, 5, f"Not analysed: {report.error}"))
    blocks = [
        f"{_stamp(start)} --> {_stamp(end)}\n{html.escape(plain(text), quote=False)}"
        for start, end, text in sorted(cues)
    ]
    return "\n\n".join(["WEBVTT", *blocks]) + "\n"


def to_rekognition(report: Report) -> dict[str, Any]:
    """A GetContentModeration response aggregated by segments, with mmvad's own label names."""
    problems = [report.error] if report.error else [f"Not examined: {gap.reason}." for gap in report.unexamined]
    return {
        # An empty list of labels must not pass for a clean result.
        "JobStatus": "FAILED" if problems else "SUCCEEDED",
        **({"StatusMessage": " ".join(problems)} if problems else {}),
        "VideoMetadata": {"DurationMillis": round(report.duration_s * 1000)},
        "ModerationLabels": [
            {
                "Timestamp": round(event.start_s * 1000),
                "StartTimestampMillis": round(event.start_s * 1000),
                "EndTimestampMillis": round(event.end_s * 1000),
                "DurationMillis": round(event.end_s * 1000) - round(event.start_s * 1000),
                "ModerationLabel": {
                    "Confidence": round(event.score * 100, 2),
                    "Name": event.label,
                    "ParentName": "",
                    "TaxonomyLevel": 1,
                },
            }
            for event in report.events
        ],
        "ModerationModelVersion": f"mmvad {__version__}",
        "GetRequestMetadata": {"SortBy": "TIMESTAMP", "AggregateBy": "SEGMENTS"},
    }


def _cases(store: Store, ids: list[int]) -> Iterator[Case]:
    for one in ids:
        with store.reading():
            found, current = items.selected(store, "id = ?", one), revisions.current(store, one)
            history, standing = decisions.history(store, one), decisions.standing(store, one)
            numbers = sorted({made.revision for made in history if made.revision})
            decided_on = {number: seen for number in numbers if (seen := revisions.get(store, one, number))}
        if found and current:
            # A decision goes with the events that it was about, even if a later policy has dropped them.
            seen = decided_on.get(standing.revision or 0, current) if standing else current
            old, new = seen.report.events, current.report.events
            is_only_less = all(is_among(event, old) for event in new) and not all(is_among(event, new) for event in old)
            shown = seen if is_only_less else current
            report = shown.report.model_copy(update={"source": found[0].source})
            yield Case(found[0], replace(shown, report=report), standing, history, list(decided_on.values()))


def _json_line(case: Case) -> str:
    item = case.item
    fields = case.shown.report.model_dump() | {
        "video_id": item.id,
        **{name: getattr(item, name) for name in ("external_id", "uploader", "metadata", "on_hold", "reopened")},
        "revision": case.shown.number,
        "policy_version": case.shown.policy_version,
        "current_revision": item.revision,
        "current_verdict": item.verdict,
        "decision": case.standing and case.standing.model_dump(mode="json"),
        "history": [made.model_dump(mode="json") for made in case.history],
        "decided_reports": {one.number: one.report.model_dump() for one in case.decided_on},
    }
    return json.dumps(fields) + "\n"


def _csv_rows(cases: Iterable[Case]) -> Iterable[list[Any]]:
    """A row for each event, and one for a video that has none."""
    yield _COLUMNS.split()
    for item, shown, made, history, _ in cases:
        report = shown.report
        decided = [made.action, made.label, made.moderator, made.at.isoformat(), made.note] if made else [None] * 5
        rulings = dict.fromkeys(made.accepted, "accept") | dict.fromkeys(made.rejected, "reject") if made else {}
        record = [item.id, item.external_id, shown.number, shown.policy_version, " | ".join(map(_told, history))]
        events: list[list[Any]] = [
            [one.start_s, one.end_s, one.label, one.score, one.explanation, rulings.get(one.id)]
            for one in report.events
        ]
        for *event, ruling in events or [[None] * 6]:
            cells = [report.source, report.verdict, report.score, *event, report.error or report.summary, *decided]
            yield [_inert(cell) if isinstance(cell, str) else cell for cell in (*cells, ruling, *record)]


def _told(made: Decision) -> str:
    what = " ".join(filter(None, (made.action, made.label, "by", made.moderator, "at", made.at.isoformat())))
    seen = f"revision {made.revision or 'unknown'}, policy version {made.policy_version or 'unknown'}"
    undone = f", undone by {made.undone_by} at {made.undone_at.isoformat()}" if made.undone_at else ""
    return plain(f"{what} on {seen}, showing {', '.join(made.events) or 'no event'}{undone}. {made.note}")


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell, wherever its locale splits the row."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])", r"\1'", text)


def _stamp(seconds: float) -> str:
    milliseconds = round(seconds * 1000)
    return f"{milliseconds // 3_600_000:02}:{milliseconds // 60_000 % 60:02}:{milliseconds % 60_000 / 1000:06.3f}"
