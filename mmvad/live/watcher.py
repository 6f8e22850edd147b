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
from urllib.parse import urlsplit

import httpx

from mmvad.analyzer import Analyzer
from mmvad.errors import MmvadError, ModelError, UsageError
from mmvad.explain.reporting import Analysis
from mmvad.explain.sentences import shifted
from mmvad.library.library import Library
from mmvad.live.camera import Camera, Recording, Window, new_alert
from mmvad.live.clips import save_clip
from mmvad.media.streams import check_source
from mmvad.report import Alert, Event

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
    library: Library | None = None,
) -> Generator[Alert]:
    """Yields alerts until every source has ended; a stream is reopened for as long as the generator runs."""
    names = [os.fspath(one) for one in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    for name in names:
        check_source(name)
    if webhook and urlsplit(webhook).scheme not in ("http", "https"):
        raise UsageError("The webhook must be an http or https URL.")
    analyzer = analyzer or (library.analyzer if library is not None else Analyzer())
    analyzer = analyzer.with_labels(labels)
    # Loading must not hold up the first alerts. Only without the image encoder is there nothing to watch with.
    analyzer.scorer.prepare(verifying=False)
    for role, load in analyzer.loaders().items():
        try:
            load()
        except ModelError as error:
            log.warning("Watching without the %s model: %s", role, error)
    return _Watch(analyzer, webhook, library).run(names)


class _Watch:
    def __init__(self, analyzer: Analyzer, webhook: str | None, library: Library | None) -> None:
        self._analyzer = analyzer
        self._webhook = webhook
        self._library = library
        self._alerts: queue.SimpleQueue[Alert] = queue.SimpleQueue()
        self._wake, self._stop = threading.Event(), threading.Event()
        self._explainer = ThreadPoolExecutor(1, initializer=_yield_to_detection)
        self._poster = ThreadPoolExecutor(1)
        self._unexplained: set[str] = set()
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
                    # Verifying one camera's incident must not blind the others to theirs.
                    may_verify = not any(other.is_behind for other in cameras if other is not camera)
                    for alert in camera.step(may_verify=may_verify):
                        self._emit(alert)
                    self._hand_over(camera)
                cameras = [camera for camera in cameras if not camera.is_done]
            for camera in cameras:  # An event in progress is still saved.
                camera.step(stopping=True)
                self._hand_over(camera)

    def _hand_over(self, camera: Camera) -> None:
        while camera.recordings:
            recording = camera.recordings.popleft()
            self._unexplained.add(recording.incident.unexplained[0])
            self._explainer.submit(self._explain, recording).add_done_callback(lambda done: done.result())

    def _explain(self, recording: Recording) -> None:
        incident, source, clip = recording.incident, recording.windows[0].scan.source, None
        window, analysis, event = self._analysed(recording)
        try:
            if self._library is not None:
                clip = save_clip(window, analysis, self._library)
        except MmvadError as error:
            self._emit(new_alert("error", source, event.start_s, event.end_s, str(error), id=incident.unexplained[0]))
        finally:
            self._unexplained.discard(incident.unexplained[0])
        start_s, end_s = incident.event.start_s, incident.end_s
        for alert_id in incident.unexplained:
            more = {"id": alert_id, "event": event, "clip": clip}
            self._emit(new_alert("explanation", source, start_s, end_s, event.explanation, **more))

    def _analysed(self, recording: Recording) -> tuple[Window, Analysis, Event]:
        """The first window that holds the incident as it was alerted. If none does now, the alert's event stands."""
        alerted = recording.incident.event
        for window in recording.windows:
            as_known = alerted.model_copy(update={"end_s": recording.incident.end_s})
            steps = self._analyzer.run(window.scan, earlier=[shifted(as_known, -window.origin_s)])
            analysis = next(steps)
            if any(one.id == alerted.id and one.verdict in (alerted.verdict, "flag") for one in analysis.report.events):
                if len(self._unexplained) <= _MOST_AWAITING_CAPTIONS and not self._stop.is_set():
                    analysis = next(steps, analysis)
                [event] = (one for one in analysis.report.events if one.id == alerted.id)
                return window, analysis, shifted(event, window.origin_s)
        return window, analysis, alerted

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
