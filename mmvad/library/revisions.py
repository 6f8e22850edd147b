"""Every report that an item has had."""

import zlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mmvad.library.store import Store, now
from mmvad.report import Report

_OF_NO_ACCOUNT: Any = {"source": True, "stages": {"__all__": {"time_s"}}}


@dataclass(frozen=True)
class Revision:
    number: int
    policy_version: int | None
    """None for a report from before the library kept its policies, or from a stream watched under another."""
    at: datetime
    report: Report


def listed(store: Store, item: int) -> list[Revision]:
    return list(map(_revision_of, store.rows("SELECT * FROM revisions WHERE item_id = ? ORDER BY number", item)))


def get(store: Store, item: int, number: int | None) -> Revision | None:
    row = store.row("SELECT * FROM revisions WHERE item_id = ? AND number = ?", item, number)
    return row and _revision_of(row)


def current(store: Store, item: int) -> Revision | None:
    return get(store, item, store.value("SELECT max(number) FROM revisions WHERE item_id = ?", item))


def add(store: Store, item: int, report: Report, policy_version: int | None) -> int:
    """Returns its number. The same report under the same policy is no new revision."""
    last = current(store, item)
    if last and last.policy_version == policy_version and _gist(last.report) == _gist(report):
        return last.number
    number, packed = last.number + 1 if last else 1, zlib.compress(report.to_json().encode())
    store.insert("revisions", item_id=item, number=number, policy_version=policy_version, at=now(), report=packed)
    return number


def _gist(report: Report) -> dict[str, Any]:
    return report.model_dump(exclude=_OF_NO_ACCOUNT)


def _revision_of(row: Any) -> Revision:
    report = Report.from_json(zlib.decompress(row["report"]))
    return Revision(row["number"], row["policy_version"], datetime.fromisoformat(row["at"]), report)
