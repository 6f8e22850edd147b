"""The page: ways to pick a video on the left, and the video under review on the right."""

from pathlib import Path
from typing import Any

import gradio as gr

from mmvad import Library
from mmvad.ui.policy_tab import PolicyTab
from mmvad.ui.queue_tab import QueueTab
from mmvad.ui.review import Review
from mmvad.ui.search_tab import SearchTab
from mmvad.ui.upload_tab import ANALYSIS_SLOTS, UploadTab
from mmvad.ui.views import on, render, shown, telling_errors

_TEMPORARY_FILES_S = 3600


def build_page(library: Library, scratch: Path, max_upload_mb: int) -> gr.Blocks:
    cleaning = (_TEMPORARY_FILES_S // 6, _TEMPORARY_FILES_S)
    with gr.Blocks(title="mmvad", analytics_enabled=False, fill_width=True, delete_cache=cleaning) as page:
        shown(render(library, "header"))
        with gr.Row(elem_id="mv-body"):
            with gr.Column(scale=1, min_width=330, elem_id="mv-side"), gr.Tabs():
                with gr.Tab("Analyse") as upload_tab:
                    upload = UploadTab(library, max_upload_mb)
                with gr.Tab("Queue") as queue_tab:
                    queue = QueueTab(library)
                with gr.Tab("Search") as search_tab:
                    search = SearchTab(library)
                with gr.Tab("Policy") as policy_tab:
                    policy = PolicyTab(library)
            with gr.Column(scale=3, min_width=600):
                with gr.Column() as reviewing:
                    review = Review(library, scratch)
                with gr.Column(visible=False) as editing:
                    policy.add_editor()

        upload.connect(review)
        queue.connect(review, queue_tab, upload)
        search.connect(review)
        policy.connect(policy_tab)
        panes = [reviewing, editing]
        on([tab.select for tab in (upload_tab, queue_tab, search_tab)], lambda: _only(0), None, panes)
        on(policy_tab.select, lambda: _only(1), None, panes)
        review.connect(page)
        _add_api(library)
    return page


def _only(pane: int) -> list[Any]:
    return [gr.update(visible=index == pane) for index in range(2)]


def _add_api(library: Library) -> None:
    def analyze(file: str) -> dict[str, Any]:
        """Analyses one file and returns its report. Nothing is stored."""
        if not file:
            raise gr.Error("Send one file.", print_exception=False)
        report = library.analyzer.analyze(file)
        report.source = Path(file).name
        return report.model_dump()

    inputs, outputs = gr.File(visible=False), gr.JSON(visible=False)
    gr.Button(visible=False).click(telling_errors(analyze), inputs, outputs, api_name="analyze", **ANALYSIS_SLOTS)
