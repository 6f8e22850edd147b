"""The library's videos by urgency, and deciding on them one after another."""

import html
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

from mmvad import Library, MmvadError
from mmvad.errors import DecisionConflict
from mmvad.ui.review import Changes, Opened, Review
from mmvad.ui.upload_tab import UploadTab
from mmvad.ui.views import clickable, note, on, render, shown

_PAGE = 20
_VERDICTS = {
    "Not clear": ("flag", "review", "error"),
    "Any verdict": (),
    "Flag": "flag",
    "Review": "review",
    "Error": "error",
    "Clear": "clear",
}
_DECISIONS = {
    "Undecided": "none", "Any decision": None, "Escalated": "escalate", "Confirmed": "confirm",
    "Dismissed": "dismiss", "Relabelled": "relabel", "Appealed": "appeal",
}  # fmt: skip
_ANY_LABEL = "Any label"


class QueueTab:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._page = gr.State(0)
        self._made = gr.State([])
        with gr.Row(elem_id="mv-filters"):
            self._verdict, self._decision, self._label = (
                gr.Dropdown(choices, value=choices[0], label=name, container=False, min_width=100, filterable=False)
                for name, choices in (("Verdict", [*_VERDICTS]), ("Decision", [*_DECISIONS]), ("Label", [_ANY_LABEL]))
            )
        self._rows = clickable(elem_id="mv-queue")
        with gr.Row(equal_height=True):
            self._back = gr.Button("Previous", size="sm", min_width=60)
            self._count = shown(elem_id="mv-count")
            self._forward = gr.Button("Next", size="sm", min_width=60)

    def connect(self, review: Review, tab: gr.Tab, upload: UploadTab) -> None:
        self._review, self._upload = review, upload
        view = {self._verdict, self._decision, self._label, self._page}
        listing = [self._rows, self._count, self._page, self._label]
        on(tab.select, self._listing, view, listing)
        filtering = [one.input for one in (self._verdict, self._decision, self._label)]
        on(filtering, lambda now: self._listing(now | {self._page: 0}), view, listing)
        on(self._back.click, partial(self._turn, -1), view, listing)
        on(self._forward.click, partial(self._turn, 1), view, listing)
        on(self._rows.click, self._open, None, review.outputs, trigger_mode="always_last")

        inputs = view | {review.opened, review.note, review.label, review.moderator, self._made, upload.batch}
        outputs = [*listing, *review.outputs, self._made, upload.rows]
        for action, button in review.actions.items():
            on(button.click, self._decider(action), inputs, outputs)
        on(review.undo.click, self._undo, inputs, outputs)

    def _filters(self, now: Changes) -> dict[str, Any]:
        label = None if now[self._label] == _ANY_LABEL else now[self._label]
        return {"verdict": _VERDICTS[now[self._verdict]], "decision": _DECISIONS[now[self._decision]], "label": label}

    def _listing(self, now: Changes) -> Changes:
        filters = self._filters(now)
        count = self._library.count(**filters)
        pages = max(1, math.ceil(count / _PAGE))
        page = min(max(now[self._page], 0), pages - 1)
        videos = self._library.videos(_PAGE, page * _PAGE, **filters)
        empty = "No video fits these filters." if len(self._library) else "The library is empty. Analyse a clip first."
        return {
            self._rows: render(self._library, "rows", videos=videos) if videos else note(empty),
            self._count: note(f"{count:,} videos, page {page + 1} of {pages}", "hint"),
            self._page: page,
            self._label: gr.update(choices=[_ANY_LABEL, *(one.name for one in self._library.analyzer.policy.labels)]),
        }

    def _turn(self, step: int, now: Changes) -> Changes:
        return self._listing(now | {self._page: now[self._page] + step})

    def _open(self, click: gr.EventData) -> Iterator[Changes]:
        yield from self._review.show(click.video)

    def _decider(self, action: str) -> Any:
        def decide(now: Changes, request: gr.Request) -> Iterator[Changes]:
            review = self._review
            opened: Opened | None = now[review.opened]
            if not opened:
                raise MmvadError("Open a video first.")
            queue = [one.id for one in self._library.videos(_PAGE + 1, now[self._page] * _PAGE, **self._filters(now))]
            try:
                made = self._library.decide(
                    opened.video,
                    action,
                    request.username or now[review.moderator] or "",
                    note=now[review.note] or "",
                    label=now[review.label],
                    revision=opened.revision,
                    replaces=opened.decision,
                )
            except DecisionConflict as conflict:
                gr.Warning(html.escape(str(conflict)), title="Not saved")
                yield review.details(opened.video) | self._lists(now)
                return
            gr.Info(html.escape(f"{made}".capitalize()), duration=2, title="Saved")
            yield self._lists(now) | {self._made: [*now[self._made], made.id]}
            place = queue.index(opened.video) + 1 if opened.video in queue else 0
            following = [one for one in queue[place:] + queue[:place] if one != opened.video]
            yield from review.show(following[0]) if following else [review.close("Saved. Nothing else is waiting.")]

        return decide

    def _undo(self, now: Changes, request: gr.Request) -> Iterator[Changes]:
        """Undoes the decision on the open video, or else the last one made here."""
        opened: Opened | None = now[self._review.opened]
        decision = (opened and opened.decision) or next(reversed(now[self._made]), None)
        if not decision:
            raise MmvadError("There is no decision to undo.")
        yield {self._made: [one for one in now[self._made] if one != decision]}
        video = self._library.undo(decision, request.username or now[self._review.moderator] or "")
        yield self._lists(now)
        yield from self._review.show(video.id)

    def _lists(self, now: Changes) -> Changes:
        return self._listing(now) | {self._upload.rows: self._upload.listing(now[self._upload.batch])}
