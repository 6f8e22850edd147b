"""The terminal: results on standard output, progress and notes on standard error. Text is never markup."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from itertools import pairwise
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

from mmvad.options import Options
from mmvad.report import Event, Report, clock, clock_range
from mmvad.texts import plain

STYLES = {"flag": "bold red", "review": "bold yellow", "clear": "bold green", "error": "bold magenta"}

_BLOCKS = "▁▂▃▄▅▆▇█"
_TIMELINE_WIDTH = 48

_errors = Console(stderr=True)


def options_of(args: Namespace) -> dict[str, Any]:
    """The options that were given."""
    given = {field.name: getattr(args, field.name, None) for field in fields(Options)}
    return {name: value for name, value in given.items() if value is not None}


def show_logs() -> None:
    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(record.getMessage(), "dim")

    logger = logging.getLogger("mmvad")
    logger.handlers, logger.propagate = [Notes()], False
    logger.setLevel(logging.INFO)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")


def note(text: str, style: str = "") -> None:
    _errors.print(Text(plain(text), style), soft_wrap=True)


def show(*parts: str | tuple[str, str], indent: int = 0) -> None:
    """Prints one line from texts, or pairs of text and style."""
    line = Text(" ").join(
        Text(plain(part)) if isinstance(part, str) else Text(plain(part[0]), part[1]) for part in parts
    )
    Console().print(Padding.indent(line, indent) if indent else line, soft_wrap=not indent)


class Bar:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("", total=None)
        self._stage = ""
        self.prefix = ""

    def __call__(self, stage: str, share: float | None) -> None:
        if stage != self._stage:
            self._stage = stage
            self._progress.reset(self._task)
        description = plain(f"{self.prefix} {stage}")
        self._progress.update(
            self._task, description=description, completed=share or 0, total=None if share is None else 1
        )


@contextmanager
def progress_bar() -> Iterator[Bar]:
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=_errors, transient=True, redirect_stdout=False, disable=not _errors.is_terminal
    ) as progress:
        yield Bar(progress)


def show_report(report: Report) -> None:
    verdict = (report.verdict.upper(), STYLES[report.verdict])
    if report.error:
        show(verdict, (report.source, "bold"))
        show(report.error, indent=2)
        return
    show(verdict, (report.source, "bold"), (f"score {report.score:.2f}, {clock(report.duration_s + 0.5)} long", "dim"))
    show(report.summary, indent=2)
    show(
        ("0:00", "dim"), (_timeline(report), STYLES[report.verdict]), (clock(report.duration_s + 0.5), "dim"), indent=2
    )
    for event in report.events:
        show_event(event)
    for event in report.rejected:
        show((f"{clock_range(event)} not {event.label}: {event.checks[-1].reason}.", "dim"), indent=2)
    for gap in report.unexamined:
        show((f"{clock_range(gap)} not examined:", STYLES["review"]), f"{gap.reason}.", indent=2)
    for notice in report.notices:
        show((notice, "yellow"), indent=2)


def show_event(event: Event) -> None:
    show(
        (f"{clock_range(event)} {event.label} ({event.score:.2f}).", STYLES[event.verdict]), event.explanation, indent=2
    )
    for check in event.checks:
        if check.outcome != "abstain":
            show((f"{check.verifier}, {check.outcome}: {check.reason}.", "dim"), indent=4)
    for key_frame in event.key_frames:
        if key_frame.path:
            show((key_frame.path, "dim"), indent=4)


def _timeline(report: Report) -> str:
    scores = [point.score for point in report.timeline]
    width = min(_TIMELINE_WIDTH, len(scores) * 4)
    edges = [column * len(scores) // width for column in range(width + 1)]
    peaks = (max(scores[start : max(stop, start + 1)]) for start, stop in pairwise(edges))
    return "".join(_BLOCKS[min(int(peak * len(_BLOCKS)), len(_BLOCKS) - 1)] for peak in peaks)
