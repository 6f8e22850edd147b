"""The video under review: player, timeline, events, decision, questions and hand-over."""

import getpass
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr

from mmvad import Library, MmvadError
from mmvad.files import write_whole
from mmvad.report import clock_range
from mmvad.ui.views import note, on, render, shown

Changes = dict[Any, Any]

_KEPT_PREVIEWS = 50
_CLIP_MARGIN_S = 1.0
_DOWNLOAD = "(file) => window.mmvad.download(file)"


@dataclass(frozen=True)
class Opened:
    video: int
    decision: int | None
    """The decision that stood when the moderator last saw the video."""
    revision: int


class Review:
    def __init__(self, library: Library, scratch: Path) -> None:
        self._library = library
        self._scratch = scratch
        self._previews: dict[int, Path] = {}
        self._making: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self.opened = gr.State()
        self._heading = shown(render(library, "welcome"), elem_id="mv-heading")
        with gr.Row(elem_id="mv-review"):
            with gr.Column(scale=6, min_width=420):
                self._player = shown(elem_id="mv-player")
                self._timeline = shown()
                self._add_decision_controls()
            with gr.Column(scale=5, min_width=320):
                self._events = shown(elem_id="mv-events")
                self._question = gr.Textbox(
                    placeholder="Ask about this clip: is anyone on the ground?", container=False, submit_btn="Ask",
                    max_lines=1, elem_id="mv-question",
                )  # fmt: skip
                self._answer = shown(elem_id="mv-answer")
                self._add_hand_over()
        self.outputs = [
            self.opened, self._heading, self._player, self._timeline, self._events, self._answer,
            self._history, self._event, self.label, self.note,
        ]  # fmt: skip

    def _add_decision_controls(self) -> None:
        with gr.Row(elem_id="mv-actions"):
            self.actions = {
                action: gr.Button(action.capitalize(), size="md", min_width=80, elem_id=f"mv-{action}", variant=kind)
                for action, kind in (
                    ("confirm", "primary"), ("dismiss", "secondary"),
                    ("relabel", "secondary"), ("escalate", "secondary"),
                )
            }  # fmt: skip
            self.undo = gr.Button("Undo", size="md", min_width=70, elem_id="mv-undo")
        with gr.Row():
            self.note = gr.Textbox(placeholder="Note (N)", container=False, scale=3, max_lines=1, elem_id="mv-note")
            self.label = gr.Dropdown(
                [], container=False, allow_custom_value=True, min_width=120, label="Label", elem_id="mv-label"
            )
            self.moderator = gr.Textbox(
                placeholder="Your name", container=False, min_width=100, max_lines=1, elem_id="mv-name"
            )
        self._history = shown(elem_id="mv-history")

    def _add_hand_over(self) -> None:
        with gr.Accordion("Hand over", open=False, elem_id="mv-hand-over"):
            with gr.Row():
                self._as_json = gr.Button("Report as JSON", size="md")
                self._as_page = gr.Button("Report as a web page", size="md")
            with gr.Row(equal_height=True):
                self._event = gr.Dropdown([], container=False, label="Event", min_width=140)
                self._blur = gr.Checkbox(True, label="Blurred", container=False, min_width=80, scale=0)
                self._as_clip = gr.Button("Event as a clip", size="md", min_width=120)
        self._download = gr.File(elem_id="mv-download", interactive=False)

    def connect(self, page: gr.Blocks) -> None:
        on(page.load, self._name_of, None, self.moderator).then(None, js="() => window.mmvad.recallName()")
        on(self._question.submit, self._ask, [self.opened, self._question], self._answer)
        downloads = {self._as_json: self._write_json, self._as_page: self._write_page, self._as_clip: self._write_clip}
        for button, write in downloads.items():
            made = on(button.click, write, [self.opened, self._event, self._blur], self._download)
            made.success(None, self._download, js=_DOWNLOAD)

    def show(self, video: int, at_s: float | None = None) -> Iterator[Changes]:
        """Shows the report at once, then the player. With a time, it plays from there."""
        names = [label.name for label in self._library.analyzer.policy.labels]
        yield self.details(video) | {
            self._player: render(self._library, "player", message="Preparing the preview…"),
            self._answer: "",
            self.note: "",
            self.label: gr.update(choices=names, value=names[0]),
        }
        try:
            url = f"gradio_api/file={quote(self._preview(video).as_posix())}"
            yield {self._player: render(self._library, "player", url=url, at_s=at_s, nonce=uuid.uuid4().hex)}
        except MmvadError as error:
            yield {self._player: render(self._library, "player", message=f"There is no preview. {error}")}

    def details(self, video: int) -> Changes:
        values = self._values(video)
        standing = [one.id for one in values["decisions"] if not one.undone_at and not values["item"].reopened]
        spans = [(f"{clock_range(one)} {one.label}", index) for index, one in enumerate(values["report"].events)]
        parts = {self._heading: "heading", self._timeline: "timeline", self._events: "events", self._history: "history"}
        return {component: render(self._library, part, **values) for component, part in parts.items()} | {
            self.opened: Opened(video, standing[-1] if standing else None, values["item"].revision),
            self._event: gr.update(choices=spans, value=0 if spans else None),
        }

    def close(self, message: str) -> Changes:
        return {
            self.opened: None,
            self._heading: note(message),
            self._player: "",
        }

    def _values(self, video: int) -> dict[str, Any]:
        library = self._library
        decisions, item = library.decisions(video), library.video(video)
        return {
            "id": video,
            "item": item,
            "report": library.report(video, item.revision),
            "decisions": decisions,
            "copies": library.copies(video),
        }

    def _preview(self, video: int) -> Path:
        with self._making[video]:
            if video not in self._previews:
                path = self._scratch / f"{uuid.uuid4().hex}.mp4"
                self._library.write_preview(video, path)
                self._previews[video] = path
                while len(self._previews) > _KEPT_PREVIEWS:
                    self._previews.pop(next(iter(self._previews))).unlink(missing_ok=True)
            return self._previews[video]

    def _name_of(self, request: gr.Request) -> Any:
        return gr.update(value=request.username or getpass.getuser(), interactive=not request.username)

    def _ask(self, opened: Opened, question: str) -> Iterator[str]:
        yield note("Looking…", "hint")
        try:
            yield note(self._library.ask(opened.video, question).text, "answer")
        except MmvadError as error:
            yield note(str(error), "problem")

    def _new_file(self, opened: Opened, suffix: str) -> Path:
        """In Gradio's cache, which deletes what handlers return once it is old."""
        name = Path(self._library.video(opened.video).source).stem.encode("ascii", "replace").decode().replace("?", "_")
        return self._scratch / uuid.uuid4().hex / f"{name[:80]}{suffix}"

    def _write_json(self, opened: Opened, *_: Any) -> str:
        path = self._new_file(opened, ".json")
        write_whole(path, self._library.report(opened.video).to_json().encode())
        return str(path)

    def _write_page(self, opened: Opened, *_: Any) -> str:
        path = self._new_file(opened, ".html")
        write_whole(path, render(self._library, "report", **self._values(opened.video)).encode())
        return str(path)

    def _write_clip(self, opened: Opened, index: int | None, blur: bool) -> str:
        events = self._library.report(opened.video).events
        if index is None or index >= len(events):
            raise MmvadError("This video has no event to cut out.")
        event = events[index]
        path = self._new_file(opened, f"-{int(event.start_s)}s{'-blurred' if blur else ''}.mp4")
        self._library.write_clip(
            opened.video, path, max(0, event.start_s - _CLIP_MARGIN_S), event.end_s + _CLIP_MARGIN_S, blur
        )
        return str(path)
