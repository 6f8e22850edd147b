"""Follow a stream's events from one window to the next, to tell what is news."""

import uuid
from dataclasses import dataclass, field, replace

from mmvad import tuning
from mmvad.report import Event


@dataclass
class Incident:
    """One label's stretch of a stream. Times are on the stream's clock."""

    event: Event
    """As it was last alerted. Its id is the incident's."""
    start_s: float
    end_s: float
    news_s: float
    """When what was last alerted began: the incident itself, or its rise to `flag`."""
    unexplained: list[str] = field(default_factory=list)
    """The ids of the alerts that still await their explanation and clip."""

    def is_continued_by(self, event: Event) -> bool:
        is_near = event.start_s <= self.end_s + tuning.QUIET_S and event.end_s >= self.start_s
        return is_near and event.label == self.event.label


class Incidents:
    def __init__(self) -> None:
        self._open: list[Incident] = []

    def news(self, events: list[Event], second: int) -> list[tuple[str, Event]]:
        """An alert's id and event for each label that is new, or that has risen from `review` to `flag`."""
        news = []
        for event in sorted(events, key=lambda one: -one.score):
            incident = next((one for one in self._open if one.is_continued_by(event)), None)
            if incident:
                incident.end_s = max(incident.end_s, event.end_s)
                if (incident.event.verdict, event.verdict) != ("review", "flag"):
                    continue
                incident.event = event.model_copy(update={"id": incident.event.id})
                if not incident.unexplained:
                    incident.news_s = min(second, event.end_s - 1)
            elif event.end_s > second - tuning.STALE_S:
                incident = Incident(
                    event.model_copy(update={"id": _new_id()}), event.start_s, event.end_s, news_s=event.start_s
                )
                self._open.append(incident)
            else:
                continue
            incident.unexplained.append(_new_id())
            news.append((incident.unexplained[-1], incident.event))
        return news

    def due(self, second: int, interrupted: bool) -> list[Incident]:
        """Those whose alerts have seen enough to be explained. Each is given once."""
        due = []
        for one in self._open:
            due_s = min(one.news_s + tuning.EXPLAIN_AFTER_S, one.end_s + tuning.LEAD_OUT_S)
            if one.unexplained and (interrupted or second >= due_s):
                due.append(replace(one))
                one.unexplained = []
        return due

    def forget(self, before_s: float) -> None:
        self._open = [one for one in self._open if one.end_s >= before_s - tuning.QUIET_S]


def _new_id() -> str:
    return uuid.uuid4().hex[:12]
