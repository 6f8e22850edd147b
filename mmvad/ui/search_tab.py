"""Search the library, and browse the moments."""

from collections.abc import Iterator

import gradio as gr

from mmvad import Library
from mmvad.report import Hit
from mmvad.ui.review import Changes, Review
from mmvad.ui.views import clickable, note, on, render

_HITS = 24


class SearchTab:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._query = gr.Textbox(
            placeholder="find fights", container=False, submit_btn="Search", max_lines=1, elem_id="mv-query"
        )
        self._unusual = gr.Button("Show the most unusual moments", size="sm")
        hint = "Describe what you are looking for: a scene, a sound, words that are said or shown, or a file's name."
        self._gallery = clickable(note(hint), elem_id="mv-gallery")

    def connect(self, review: Review) -> None:
        self._review = review
        on(
            self._query.submit,
            lambda query: self._shown(self._library.search(query, _HITS)),
            self._query,
            self._gallery,
            show_progress="minimal",
        )
        on(
            self._unusual.click,
            lambda: self._shown(self._library.unusual(_HITS)),
            None,
            self._gallery,
            show_progress="minimal",
        )
        on(self._gallery.click, self._clicked, None, [self._gallery, *review.outputs], trigger_mode="always_last")

    def _shown(self, hits: list[Hit]) -> str:
        return render(self._library, "gallery", hits=hits) if hits else note("Nothing in the library matches.")

    def _clicked(self, click: gr.EventData) -> Iterator[Changes]:
        if click.like:
            yield {self._gallery: self._shown(self._library.search_like(click.video, click.at, _HITS))}
        else:
            yield from self._review.show(click.video, click.at)
