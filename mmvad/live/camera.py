"""One live source: its last half minute goes through the pipeline each second, and what is new is alerted."""

import threading
from collections import deque
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from mmvad import tuning
from mmvad.analyzer import Analyzer
from mmvad.detect.proposal import Detection
from mmvad.explain.sentences import shifted
from mmvad.live.incidents import Incident, Incidents
from mmvad.live.reader import Reader
from mmvad.media.frames import BufferedFrames
from mmvad.media.streams import without_secrets
from mmvad.media.tracks import Picture, Sound
from mmvad.report import Alert, Event
from mmvad.signals.observations import Signal
from mmvad.signals.scanner import Scan, Scanner
from mmvad.verify.second_look import ADDED_SIGNALS

WINDOW_S = 32

_BLIND_AFTER_S = 3
_STATUS_EVERY_S = 30


@dataclass(frozen=True)
class Window:
    """Some seconds of a stream as a video of their own, which starts at `origin_s` on the stream's clock."""

    origin_s: int
    scan: Scan
    sounds: tuple[Sound, ...]


@dataclass(frozen=True)
class Recording:
    """An incident with the seconds around it, to be explained and saved away from the detection loop."""

    incident: Incident
    windows: tuple[Window, Window]
    """With a short lead-in; and whole, since without the scene's baseline a weak event can be lost."""


def new_alert(kind: Any, source: str, start_s: float, end_s: float, message: str, **more: Any) -> Alert:
    when = datetime.now().astimezone()
    return Alert(kind=kind, source=source, at=when, start_s=start_s, end_s=end_s, message=message, **more)


class Camera:
    def __init__(
        self, source: str, analyzer: Analyzer, thumbnails: bool, wake: threading.Event, stop: threading.Event
    ) -> None:
        self.name = without_secrets(source)
        self.is_done = False
        self.recordings: deque[Recording] = deque()
        self._analyzer = analyzer
        self._scanner = Scanner(analyzer.extractors(is_live=True, thumbnails=thumbnails), is_live=True)
        self._incidents = Incidents()
        self._jpegs: deque[tuple[float, bytes]] = deque()
        self._sounds: deque[Sound] = deque()
        self._kept = dict.fromkeys(ADDED_SIGNALS, Signal())
        self._failed: set[str] = set()
        self._second = self._last_examined = -1
        self._status_due_s = 0
        self._reader = Reader(source, bool(analyzer.scene), wake, stop)

    @property
    def is_behind(self) -> bool:
        return sum(isinstance(item, Picture) for item in self._reader.items.copy()) > 1

    def step(self, *, may_verify: bool = True, stopping: bool = False) -> list[Alert]:
        """Examines what has arrived. Of several waiting pictures only the newest is encoded."""
        self.is_done = stopping or self._reader.has_ended
        items, troubles = (_drained(one) for one in (self._reader.items, self._reader.troubles))
        alerts = [new_alert(one.kind, self.name, one.start_s, one.end_s, one.message) for one in troubles]
        self._scanner.add(items)
        self._second = max([self._second, *(item.second for item in items)])
        self._sounds += [item for item in items if isinstance(item, Sound)]
        if pictures := [item for item in items if isinstance(item, Picture)]:
            self._jpegs += [jpeg for picture in pictures for jpeg in picture.jpegs]
            alerts += self._coverage(pictures[-1].second, passed_over=len(pictures) - 1)
        interrupted = self.is_done or any(one.start_s == one.end_s for one in troubles)
        if interrupted:
            self._scanner.finish(self._last_examined + 1)
        if (items or interrupted) and self._second >= 0:
            alerts += self._detect(interrupted, may_verify)
        return alerts

    def _coverage(self, second: int, passed_over: int) -> list[Alert]:
        alerts, blind_from, self._last_examined = [], self._last_examined + 1, second
        if blind_from and second - blind_from >= _BLIND_AFTER_S:
            message = "Not examined: no picture was looked at in this time."
            alerts.append(new_alert("gap", self.name, blind_from, second, message))
        if passed_over and second >= self._status_due_s:
            self._status_due_s = second + _STATUS_EVERY_S
            message = "Cannot keep up, so fewer frames are being examined."
            alerts.append(new_alert("status", self.name, second, second, message))
        return alerts

    def _detect(self, interrupted: bool, may_verify: bool) -> list[Alert]:
        origin = max(0, self._second + 1 - WINDOW_S)
        self._forget(origin)
        whole = self._window(origin)
        analysis = next(self._analyzer.run(whole.scan if may_verify else replace(whole.scan, frames=None)))
        self._kept = {name: analysis.detection.observations[name].shifted(origin) for name in self._kept}
        alerts, events = self._failures(analysis.detection), [shifted(one, origin) for one in analysis.report.events]
        due = [one for one in events if interrupted or not self._awaits_its_look(one)]
        for alert_id, event in self._incidents.news(due, self._second):
            message = f"{event.label} ({event.score:.2f}): {event.description}."
            alerts.append(new_alert("alert", self.name, event.start_s, event.end_s, message, id=alert_id, event=event))
        for incident in self._incidents.due(self._second, interrupted):
            short = self._window(max(origin, int(incident.news_s) - tuning.LEAD_IN_S))
            self.recordings.append(Recording(incident, (short, whole)))
        self._incidents.forget(origin)
        return alerts

    def _awaits_its_look(self, event: Event) -> bool:
        is_unverified = any(check.outcome == "unverified" for check in event.checks)
        return is_unverified and self._second - event.start_s < tuning.VERIFY_DEADLINE_S

    def _failures(self, detection: Detection) -> list[Alert]:
        """A stage's failure is told when it begins."""
        new = {name: reason for name, reason in detection.failures.items() if name not in self._failed}
        self._failed = set(detection.failures)
        return [
            new_alert(
                "gap", self.name, self._second, self._second, f"Not fully examined: the stage {name} failed. {why}."
            )
            for name, why in new.items()
        ]

    def _window(self, origin: int) -> Window:
        jpegs = [(time_s - origin, jpeg) for time_s, jpeg in self._jpegs if time_s >= origin - 1]
        observations = self._scanner.window(origin, self._second + 1)
        for name, signal in self._kept.items():
            observations = observations.with_signal(name, signal.during(origin, self._second + 1).shifted(-origin))
        frames = BufferedFrames([time_s for time_s, _ in jpegs], observations.duration_s, lambda at: jpegs[at][1])
        return Window(origin, Scan(self.name, observations, frames, is_live=True), tuple(self._sounds))

    def _forget(self, before_s: int) -> None:
        self._scanner.forget(before_s)
        while self._jpegs and self._jpegs[0][0] < before_s - 1:
            self._jpegs.popleft()
        while self._sounds and self._sounds[0].second < before_s - 1:
            self._sounds.popleft()


def _drained(waiting: deque[Any]) -> list[Any]:
    return [waiting.popleft() for _ in range(len(waiting))]
