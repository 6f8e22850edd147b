"""One live source: its reader, its last few seconds, and the event in progress."""

import threading
import time
import uuid
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from mmvad.analyzer import Analyzer
from mmvad.detect.events import Candidate
from mmvad.errors import MediaError
from mmvad.judgement import Judgement
from mmvad.media.decoder import Finished, Opened
from mmvad.media.process import read_media
from mmvad.media.streams import is_file, without_secrets
from mmvad.media.tracks import Picture, Sound
from mmvad.report import Alert, Event, Evidence, KeyFrame, retimed

WINDOW_S = 32

_QUIET_S = 5
_EXPLAIN_AFTER_S = 6
_LEAD_IN_S = 4
# Speech is transcribed a few seconds late, so an event that ended this long ago can still be news.
_STALE_S = 12
_MOST_WAITING = 8
_LONGEST_RETRY_S = 5.0
_BLIND_AFTER_S = 3
_STATUS_EVERY_S = 30


@dataclass
class Incident:
    id: str
    start_s: float
    end_s: float
    is_explained: bool = False


@dataclass(frozen=True)
class Recording:
    """An incident with the seconds around it, to be explained and saved away from the detection loop."""

    alert: Alert
    judgement: Judgement
    candidate: Candidate
    origin_s: int
    media: list[Picture | Sound] = field(default_factory=list)


class Camera:
    def __init__(
        self, source: str, analyzer: Analyzer, keeps_video: bool, wake: threading.Event, stop: threading.Event
    ) -> None:
        self.name = without_secrets(source)
        self.is_done = False
        self.recordings: deque[Recording] = deque()
        self._source = source
        self._analyzer = analyzer
        self._keeps_video = keeps_video
        self._wake, self._stop = wake, stop
        self._scanner = analyzer.scanner(live_seconds=WINDOW_S + 4)
        self._waiting: deque[Picture | Sound] = deque(maxlen=_MOST_WAITING)
        self._news: deque[Alert] = deque()
        self._recent: deque[Picture | Sound] = deque()
        self._incidents: list[Incident] = []
        self._began = time.monotonic()
        self._second = self._last_seen = self._last_looked = -1
        self._status_due_s = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def step(self, stopping: bool = False) -> list[Alert]:
        """Examines what has arrived. Of several waiting pictures only the newest is encoded."""
        ended = stopping or not self._reader.is_alive()
        items = [self._waiting.popleft() for _ in range(len(self._waiting))]
        alerts = [self._news.popleft() for _ in range(len(self._news))]
        pictures = [item for item in items if isinstance(item, Picture)]
        for item in items:
            self._scanner.add(item, look=not isinstance(item, Picture) or item is pictures[-1])
            self._second = max(self._second, item.second)
            if self._keeps_video:
                self._recent.append(item)
        while self._recent and self._recent[0].second <= self._second - WINDOW_S:
            self._recent.popleft()
        if pictures:
            alerts += self._coverage(pictures[-1].second, passed_over=len(pictures) - 1)
        interrupted = ended or any(alert.kind == "gap" and alert.start_s == alert.end_s for alert in alerts)
        if interrupted:
            self._scanner.finish_listening()
        if (items or interrupted) and self._second >= 0:
            alerts += self._detect(interrupted)
        self.is_done = ended
        return alerts

    def _alert(self, kind: Any, start_s: float, end_s: float, message: str, **more: Any) -> Alert:
        when = datetime.now().astimezone()
        return Alert(kind=kind, source=self.name, at=when, start_s=start_s, end_s=end_s, message=message, **more)

    def _coverage(self, second: int, passed_over: int) -> list[Alert]:
        alerts, blind_from, self._last_looked = [], self._last_looked + 1, second
        if blind_from and second - blind_from >= _BLIND_AFTER_S:
            alerts.append(
                self._alert("gap", blind_from, second, "Not examined: no picture was looked at in this time.")
            )
        if passed_over and second >= self._status_due_s:
            self._status_due_s = second + _STATUS_EVERY_S
            alerts.append(self._alert("status", second, second, "Cannot keep up, so fewer frames are being examined."))
        return alerts

    def _detect(self, interrupted: bool) -> list[Alert]:
        origin = max(0, self._second + 1 - WINDOW_S)
        self._scanner.forget(before=origin)
        judgement = self._analyzer.judge(self.name, self._scanner.window(origin, self._second + 1), causal=True)
        alerts = []
        for candidate in sorted(judgement.candidates, key=lambda one: -one.score):
            start_s, end_s = origin + candidate.start, origin + candidate.stop
            # An incident may change its label as it goes on; it is still one incident.
            if same := next(
                (one for one in self._incidents if start_s <= one.end_s + _QUIET_S and end_s >= one.start_s), None
            ):
                same.end_s = max(same.end_s, end_s)
            elif end_s > self._second - _STALE_S:
                event = shifted(judgement.event(candidate), origin)
                self._incidents.append(Incident(uuid.uuid4().hex[:12], start_s, end_s))
                message = f"{event.label} ({event.score:.2f}): {event.description}."
                alerts.append(self._alert("alert", start_s, end_s, message, id=self._incidents[-1].id, event=event))
        for incident in self._incidents:
            is_due = self._second >= min(incident.start_s + _EXPLAIN_AFTER_S, incident.end_s + 2)
            if not incident.is_explained and (is_due or interrupted):
                incident.is_explained = True
                self._record(incident, origin)
        self._incidents = [one for one in self._incidents if one.end_s >= origin - _QUIET_S]
        return alerts

    def _record(self, incident: Incident, window_origin: int) -> None:
        # With less lead-in the scene's baseline differs, which can lose a weak event; then the whole window serves.
        for origin in (max(window_origin, int(incident.start_s) - _LEAD_IN_S), window_origin):
            scan = self._scanner.window(origin, self._second + 1)
            judgement = self._analyzer.judge(self.name, scan, causal=True)
            if during := [one for one in judgement.candidates if origin + one.stop > incident.start_s]:
                alert = self._alert("explanation", incident.start_s, incident.end_s, "", id=incident.id)
                media = [item for item in self._recent if item.second >= origin - 1]
                self.recordings.append(
                    Recording(alert, judgement, max(during, key=lambda one: one.score), origin, media)
                )
                return

    def _read(self) -> None:
        """Reads until the source ends or watching stops. A stream that drops is opened again."""
        retry_s, is_down = 0.5, False
        while not self._stop.is_set():
            try:
                if self._read_once():
                    break
                problem = "The stream ended or went silent."
            except MediaError as error:
                problem = str(error)
                if is_file(self._source):
                    self._tell(self._alert("error", 0, 0, problem))
                    break
            is_down, was_down = True, is_down and self._last_seen < 0
            if not was_down:
                retry_s, now_s = 0.5, time.monotonic() - self._began
                self._tell(self._alert("gap", now_s, now_s, f"Not examined from now on. {problem} Reconnecting."))
            self._last_seen = -1
            self._stop.wait(retry_s)
            retry_s = min(retry_s * 2, _LONGEST_RETRY_S)
        self._wake.set()

    def _read_once(self) -> bool:
        """Whether the source came to its proper end."""
        has_length, offset = False, 0
        request = {"live": True, "cells": bool(self._analyzer.scene), "reel": self._keeps_video}
        with closing(read_media(self._source, **request)) as items:
            for item in items:
                if self._stop.is_set():
                    return True
                if isinstance(item, Opened):
                    has_length = is_file(self._source) or bool(item.claimed_s)
                    offset = 0 if has_length else max(int(time.monotonic() - self._began), self._second + 1)
                elif isinstance(item, Finished):
                    for gap in item.gaps if has_length else ():
                        self._tell(self._alert("gap", gap.start_s, gap.end_s, f"Not examined: {gap.reason}."))
                else:
                    self._last_seen = item.second
                    self._waiting.append(item.shifted(offset))
                    self._wake.set()
        return has_length

    def _tell(self, alert: Alert) -> None:
        self._news.append(alert)
        self._wake.set()


def shifted(event: Event, origin_s: float) -> Event:
    """The event on the stream's clock."""
    event.start_s, event.end_s = event.start_s + origin_s, event.end_s + origin_s
    moments: list[Evidence | KeyFrame] = [*event.evidence, *event.key_frames]
    for timed in moments:
        timed.time_s = round(timed.time_s + origin_s, 3)
    event.explanation = retimed(event.explanation, origin_s)
    return event
