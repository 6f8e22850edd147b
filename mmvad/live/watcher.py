"""Watch several sources at once. Explaining, saving and webhooks run beside detection and never hold it up."""

import json
import logging
import os
import queue
import sys
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpx

from mmvad.analyzer import Analyzer
from mmvad.errors import MmvadError, UsageError
from mmvad.live.camera import Camera, Recording, shifted
from mmvad.live.clips import save_clip
from mmvad.media.streams import check_source
from mmvad.report import Alert

if TYPE_CHECKING:
    from mmvad.library.library import Library

log = logging.getLogger(__name__)

_MOST_AWAITING_CAPTIONS = 3
_MOST_AWAITING_POSTS = 100
_WEBHOOK_TRIES = 3


def watch(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    analyzer: Analyzer | None = None,
    *,
    labels: Iterable[str] = (),
    webhook: str | None = None,
    library: "Library | None" = None,
) -> Generator[Alert]:
    """Yields alerts until every source has ended; a stream is reopened for as long as the generator runs."""
    names = [os.fspath(one) for one in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    for name in names:
        check_source(name)
    if webhook and urlsplit(webhook).scheme not in ("http", "https"):
        raise UsageError("The webhook must be an http or https URL.")
    analyzer = analyzer or (library.analyzer if library is not None else Analyzer())
    analyzer = analyzer.with_policy(analyzer.policy.with_labels(labels))
    analyzer.prepare()
    return _Watch(analyzer, webhook, library).run(names)


class _Watch:
    def __init__(self, analyzer: Analyzer, webhook: str | None, library: "Library | None") -> None:
        self._analyzer = analyzer
        self._webhook = webhook
        self._library = library
        self._alerts: queue.SimpleQueue[Alert] = queue.SimpleQueue()
        self._wake, self._stop = threading.Event(), threading.Event()
        self._explainer = ThreadPoolExecutor(1, initializer=_yield_to_detection)
        self._poster = ThreadPoolExecutor(1)
        self._unexplained: set[str | None] = set()
        self._post_slots = threading.Semaphore(_MOST_AWAITING_POSTS)

    def run(self, sources: list[str]) -> Generator[Alert]:
        # Detection has its own thread, so that a slow reader of the alerts does not slow it.
        with ThreadPoolExecutor(1) as detector:
            detecting = detector.submit(self._detect, sources)
            try:
                while not (detecting.done() and self._alerts.empty()):
                    with suppress(queue.Empty):
                        yield self._alerts.get(timeout=0.1)
                detecting.result()
            finally:
                self._stop.set()
                self._wake.set()

    def _detect(self, sources: list[str]) -> None:
        cameras = [Camera(one, self._analyzer, self._library is not None, self._wake, self._stop) for one in sources]
        with self._poster, self._explainer:
            while cameras and not self._stop.is_set():
                self._wake.wait(0.5)
                self._wake.clear()
                for camera in cameras:
                    for alert in camera.step():
                        self._emit(alert)
                    self._hand_over(camera)
                cameras = [camera for camera in cameras if not camera.is_done]
            for camera in cameras:  # An event in progress is still saved.
                camera.step(stopping=True)
                self._hand_over(camera)

    def _hand_over(self, camera: Camera) -> None:
        while camera.recordings:
            recording = camera.recordings.popleft()
            self._unexplained.add(recording.alert.id)
            self._explainer.submit(self._explain, recording).add_done_callback(lambda done: done.result())

    def _explain(self, recording: Recording) -> None:
        judgement, alert = recording.judgement, recording.alert
        is_behind = len(self._unexplained) > _MOST_AWAITING_CAPTIONS
        try:
            if judgement.awaits_explaining and not is_behind and not self._stop.is_set():
                judgement.explain()
            if self._library is not None:
                alert.clip = save_clip(recording, self._library)
        except MmvadError as error:
            self._emit(alert.model_copy(update={"kind": "error", "message": str(error)}))
        finally:
            self._unexplained.discard(alert.id)
        alert.event = event = shifted(judgement.event(recording.candidate), recording.origin_s)
        alert.message, alert.at = event.explanation, datetime.now().astimezone()
        self._emit(alert)

    def _emit(self, alert: Alert) -> None:
        self._alerts.put(alert)
        if self._webhook and self._post_slots.acquire(blocking=False):
            self._poster.submit(self._post, self._webhook, alert).add_done_callback(
                lambda _: self._post_slots.release()
            )
        elif self._webhook:
            log.warning("The webhook is too slow, so an alert was not posted.")

    def _post(self, url: str, alert: Alert) -> None:
        for attempt in range(_WEBHOOK_TRIES):
            with suppress(httpx.HTTPError, httpx.InvalidURL):
                if httpx.post(url, json=json.loads(alert.to_json()), timeout=5, trust_env=False).is_success:
                    return
            if self._stop.wait(attempt / 2):
                break
        log.warning("The webhook did not accept an alert.")  # Its URL may hold a secret.


def _yield_to_detection() -> None:
    if sys.platform == "linux":  # Elsewhere this would lower the whole process.
        os.nice(10)
