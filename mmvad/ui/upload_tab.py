"""Upload clips, and follow their analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gradio as gr

from mmvad import Library
from mmvad.policy.label_lists import split_labels
from mmvad.ui.review import Changes, Review
from mmvad.ui.views import clickable, note, on, render, shown

# Analyses share the cores; more at once would only slow each other and everyone's searches.
ANALYSIS_SLOTS: dict[str, Any] = {"concurrency_id": "analysis", "concurrency_limit": 2}


class _CancelledError(Exception):
    pass


@dataclass
class Batch:
    """One browser tab's uploads."""

    videos: list[int] = field(default_factory=list)
    is_cancelled: bool = False


class UploadTab:
    def __init__(self, library: Library, max_upload_mb: int) -> None:
        self._library = library
        self.batch = gr.State(Batch())
        self._labels = gr.Textbox(
            label="Also look for", placeholder="a person climbing a fence; a dog", max_lines=4, elem_id="mv-labels"
        )
        self._files = gr.File(
            file_count="multiple",
            label=f"Videos, sound or images, up to {max_upload_mb} MB each",
            height=170,
            elem_id="mv-files",
        )
        self._status = shown(elem_id="mv-status", min_height=0)
        self._cancel = gr.Button("Cancel", size="sm", visible=False, elem_id="mv-cancel")
        self.rows = clickable(elem_id="mv-uploads")

    def connect(self, review: Review) -> None:
        self._review = review
        waiting = on(self._files.upload, self._begin, self.batch, [self._status, self._cancel])
        analysing = on(
            waiting.success,
            self._analyse,
            [self._files, self._labels, self.batch],
            [self._status, self.rows, *review.outputs],
            show_progress="full",
            show_progress_on=self._files,
            **ANALYSIS_SLOTS,
        )
        on(analysing.then, lambda: (None, gr.update(visible=False)), None, [self._files, self._cancel])
        on(self._cancel.click, self._stop, self.batch, self._status)
        on(self.rows.click, self._open, None, review.outputs, trigger_mode="always_last")

    def listing(self, batch: Batch) -> str:
        return render(self._library, "rows", videos=[self._library.video(one) for one in batch.videos])

    def _begin(self, batch: Batch) -> tuple[str, Any]:
        batch.is_cancelled = False
        return note("Analysing. Each verdict appears first, then its explanation.", "hint"), gr.update(visible=True)

    def _stop(self, batch: Batch) -> str:
        batch.is_cancelled = True
        return note("Cancelling…", "hint")

    def _open(self, click: gr.EventData) -> Iterator[Changes]:
        yield from self._review.show(click.video)

    def _analyse(
        self, paths: list[str], labels: str, batch: Batch, request: gr.Request, bar: gr.Progress = gr.Progress()
    ) -> Iterator[Changes]:
        typed, done = split_labels(labels or ""), 0
        videos = [self._library.submit(path, typed, uploader=request.username or "").id for path in paths]

        def progress(stage: str, share: float | None) -> None:
            if batch.is_cancelled:
                raise _CancelledError
            bar((done + (share or 0)) / len(paths), f"{stage.capitalize()} {done + 1} of {len(paths)}")

        try:
            for video in videos:
                progress("opening", 0)
                for step, _ in enumerate(self._library.run_job(video, progress)):
                    batch.videos = [video, *(one for one in batch.videos if one != video)]
                    yield {self.rows: self.listing(batch)}
                    # Later files do not take the screen from a moderator who has begun with the first.
                    if not done:
                        yield from [self._review.details(video)] if step else self._review.show(video)
                done += 1
            yield {self._status: ""}
        except _CancelledError:
            for video in videos[done:]:
                self._library.cancel(video)
            left = ", ".join(Path(path).name for path in paths[done:])
            yield {self._status: note(f"Cancelled. Not finished: {left}.", "problem")}
