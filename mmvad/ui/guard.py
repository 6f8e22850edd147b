"""Gradio downloads any URL that a client gives in place of a file. This refuses such requests first."""

import json
import re
from contextlib import suppress
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MAX_BODY_BYTES = 5_000_000
_URL = re.compile(r"\s*([a-z][a-z0-9+.-]+:|//)", re.IGNORECASE)
_FETCHING_ROUTE = re.compile(r"/proxy=|/file[=/]\s*[a-z][a-z0-9+.-]+:|/process_recording|/deep_link", re.IGNORECASE)


class NoFetching:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        refused = bool(_FETCHING_ROUTE.search(scope["path"]))
        held: list[Message] = []
        if scope["method"] == "POST" and scope["path"] != "/gradio_api/upload" and not refused:
            body = b""
            while len(body) <= _MAX_BODY_BYTES and (not held or held[-1].get("more_body")):
                held.append(await receive())
                body += held[-1].get("body", b"")
            refused = len(body) > _MAX_BODY_BYTES or _names_url_as_file(body)
        if refused:
            refusal = JSONResponse({"error": "This server fetches no URLs; upload the file itself."}, 403)
            return await refusal(scope, receive, send)

        async def replay() -> Message:
            return held.pop(0) if held else await receive()

        return await self._app(scope, replay, send)


def _names_url_as_file(body: bytes) -> bool:
    found = []

    def note(fields: dict[str, Any]) -> dict[str, Any]:
        found.append(_URL.match(str(fields.get("path", ""))))
        return fields

    with suppress(ValueError, RecursionError):  # Then Gradio cannot read it as a call either.
        json.loads(body, object_hook=note)
    return any(found)
