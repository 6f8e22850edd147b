"""Narrow a library to some of its items."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, get_args

from mmvad.errors import UsageError
from mmvad.report import Verdict

_DECISIONS = ("none", "confirm", "dismiss", "relabel", "escalate", "appeal")


@dataclass(frozen=True, kw_only=True)
class Filters:
    verdict: str | Sequence[str] = ()
    label: str | None = None
    since: date | str | None = None
    until: date | str | None = None
    """With `since`, the days on which videos were added, in local time. Both are included."""
    folder: str | os.PathLike[str] | None = None
    decision: str | None = None
    """An action, "appeal", or "none" for every case that is open."""

    def sql(self) -> tuple[str, list[Any]]:
        """A condition on the table `items`, and its values."""
        conditions: list[tuple[str, Sequence[Any]]] = [("1", [])]
        if verdicts := [self.verdict] if isinstance(self.verdict, str) else list(self.verdict or ()):
            if unknown := set(verdicts) - set(get_args(Verdict)):
                raise UsageError(f"{unknown.pop()!r} is not a verdict; give flag, review, clear or error.")
            conditions.append((f"items.verdict IN ({','.join('?' * len(verdicts))})", verdicts))
        if self.label:
            with_label = "SELECT item_id FROM marks WHERE kind IN ('event', 'decided') AND name = ?"
            conditions.append((f"items.id IN ({with_label})", [self.label.strip().casefold()]))
        if self.since:
            conditions.append(("items.added_at >= ?", [_start_of(self.since, days_later=0)]))
        if self.until:
            conditions.append(("items.added_at < ?", [_start_of(self.until, days_later=1)]))
        if self.folder:
            prefix = os.fsencode(os.path.join(os.path.abspath(self.folder), ""))  # noqa: PTH100, PTH118
            conditions.append(("source >= ? AND source < ?", [prefix, prefix[:-1] + bytes([prefix[-1] + 1])]))
        if self.decision and self.decision not in _DECISIONS:
            raise UsageError(f"{self.decision!r} is not a decision; give one of {', '.join(_DECISIONS)}.")
        if self.decision == "appeal":
            conditions.append(("items.decision IS NULL AND reopened = 'appeal'", []))
        elif self.decision:
            conditions.append(("items.decision IS ?", [None if self.decision == "none" else self.decision]))
        return " AND ".join(sql for sql, _ in conditions), [value for _, values in conditions for value in values]


def _start_of(day: date | str, days_later: int) -> str:
    try:
        day = date.fromisoformat(day.strip()) if isinstance(day, str) else day
        return (datetime.combine(day, time()) + timedelta(days_later)).astimezone(UTC).isoformat(timespec="seconds")
    except ValueError, OverflowError:
        raise UsageError(f"{day!r} is not a date; write it as YYYY-MM-DD.") from None
