"""Reports in other programs' formats."""

import csv
import html
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mmvad import __version__
from mmvad.errors import UsageError
from mmvad.files import replacing, write_whole
from mmvad.library.decisions import Decision
from mmvad.report import Report
from mmvad.texts import plain

Exported = tuple[int, Report, Decision | None]

_COLUMNS = (
    "source verdict video_score start_s end_s label event_score explanation "
    "summary decision decided_label moderator decided_at note"
)


def export(videos: Iterable[Exported], out: Path, form: str) -> None:
    if form in ("vtt", "rekognition"):
        for video, report, _ in videos:
            name = f"{video}-{re.sub(r'[^-A-Za-z0-9_]', '_', Path(report.source).stem)[:80]}"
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
                csv.writer(file, quoting=csv.QUOTE_ALL).writerows(_csv_rows(videos))
            else:
                file.writelines(map(_json_line, videos))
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


def _json_line(video: Exported) -> str:
    _, report, decision = video
    return json.dumps({**report.model_dump(), "decision": decision and decision.model_dump(mode="json")}) + "\n"


def _csv_rows(videos: Iterable[Exported]) -> Iterable[list[Any]]:
    """A row for each event, and one for a video that has none."""
    yield _COLUMNS.split()
    for _, report, made in videos:
        decided = [made.action, made.label, made.moderator, made.at.isoformat(), made.note] if made else [None] * 5
        events: list[list[Any]] = [
            [one.start_s, one.end_s, one.label, one.score, one.explanation] for one in report.events
        ]
        for event in events or [[None] * 5]:
            cells = [report.source, report.verdict, report.score, *event, report.error or report.summary, *decided]
            yield [_inert(cell) if isinstance(cell, str) else cell for cell in cells]


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell, wherever its locale splits the row."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])", r"\1'", text)


def _stamp(seconds: float) -> str:
    milliseconds = round(seconds * 1000)
    return f"{milliseconds // 3_600_000:02}:{milliseconds // 60_000 % 60:02}:{milliseconds % 60_000 / 1000:06.3f}"
