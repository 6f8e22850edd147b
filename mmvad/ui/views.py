"""HTML for the page and for hand-over. Templates escape every value."""

import base64
import html
from collections.abc import Callable
from functools import partial, wraps
from importlib.resources import files
from inspect import isgeneratorfunction
from pathlib import Path
from typing import Any

import gradio as gr
import jinja2

from mmvad import Library, MmvadError
from mmvad.report import clock, clock_range

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("mmvad.ui"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {"clock": clock, "clock_range": clock_range, "file_name": lambda path: Path(path).name}

# Tells the server which row or tile was clicked.
_SENDS_CLICKS = """element.addEventListener('click', (event) => {
  const item = event.target.closest('[data-video]');
  if (item) trigger('click', {video: +item.dataset.video, at: +item.dataset.at || 0, like: 'like' in item.dataset});
});"""


def asset(name: str) -> str:
    return (files("mmvad.ui") / name).read_text("utf-8")


def render(library: Library, part: str, **values: Any) -> str:
    def thumbnail(video: int, time_s: float) -> str:
        jpeg = library.thumbnail(video, time_s)
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else ""

    text = _templates.get_template(f"{part}.html").render(thumbnail=thumbnail, asset=asset, **values)
    return text.encode(errors="replace").decode()


def note(text: str, kind: str = "empty") -> str:
    return f'<p class="mv-{kind}">{html.escape(text)}</p>'


def clickable(value: str = "", **settings: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=_SENDS_CLICKS, apply_default_css=False, **settings)


def shown(value: str = "", **settings: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=None, apply_default_css=False, **settings)


def telling_errors(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Shows mmvad's errors as a toast. Toasts are HTML, so the text is escaped."""

    def toast(error: MmvadError) -> Exception:
        return gr.Error(html.escape(str(error)), print_exception=False)

    @wraps(handler)
    def plain(*args: Any) -> Any:
        try:
            return handler(*args)
        except MmvadError as error:
            raise toast(error) from None

    @wraps(handler)
    def in_steps(*args: Any) -> Any:
        try:
            yield from handler(*args)
        except MmvadError as error:
            raise toast(error) from None

    return in_steps if isgeneratorfunction(handler) else plain


def on(triggers: Any, handler: Callable[..., Any], inputs: Any = None, outputs: Any = None, **settings: Any) -> Any:
    """Wires a handler that is not part of the API and does not queue behind other users."""
    settings = {"api_visibility": "private", "concurrency_limit": None, "show_progress": "hidden", **settings}
    listen = partial(gr.on, triggers) if isinstance(triggers, list) else triggers
    return listen(telling_errors(handler), inputs, outputs, **settings)


def theme() -> Any:
    return gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="slate",
        spacing_size="sm",
        radius_size="md",
        font=["system-ui", "Segoe UI", "Roboto", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        button_secondary_background_fill="*neutral_100",
        button_secondary_background_fill_dark="*neutral_700",
        input_border_width="1px",
    )
