"""Every policy that a library has had."""

import difflib
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from mmvad.errors import LibraryError
from mmvad.library.store import Store, now
from mmvad.policy import Policy

# `default` is the policy that a release ships, which a library follows until somebody changes it.
Origin = Literal["default", "option", "save", "restore", "migration"]


@dataclass(frozen=True)
class PolicyVersion:
    version: int
    origin: Origin
    author: str
    at: datetime
    is_default: bool
    stored: str = field(repr=False)

    @cached_property
    def policy(self) -> Policy:
        return Policy.model_validate_json(self.stored)

    def __str__(self) -> str:
        return f"version {self.version} ({self.origin} by {self.author} on {self.at.astimezone():%Y-%m-%d %H:%M})"


def latest(store: Store) -> int:
    """0 before the first."""
    return int(store.value("SELECT coalesce(max(version), 0) FROM policies"))


def listed(store: Store, after: int = 0) -> list[PolicyVersion]:
    return list(map(_version_of, store.rows("SELECT * FROM policies WHERE version > ? ORDER BY version", after)))


def get(store: Store, version: int) -> PolicyVersion:
    if not (row := store.row("SELECT * FROM policies WHERE version = ?", version)):
        raise LibraryError(f"There is no policy version {version}; the latest is {latest(store)}.")
    return _version_of(row)


def in_force(store: Store) -> Policy:
    last = get(store, version) if (version := latest(store)) else None
    return last.policy if last and not last.is_default else Policy.default()


def save(store: Store, policy: Policy, origin: Origin, author: str) -> int:
    """Makes no new version of the latest policy."""
    with store.writing():
        if (version := latest(store)) and get(store, version).policy == policy:
            return version
        text, is_default = policy.model_dump_json(), policy == Policy.default()
        return store.insert("policies", policy=text, is_default=is_default, origin=origin, author=author, at=now())


def compare(first: PolicyVersion, second: PolicyVersion) -> str:
    old, new = (one.policy.to_yaml().splitlines(keepends=True) for one in (first, second))
    return "".join(difflib.unified_diff(old, new, str(first), str(second)))


def _version_of(row: Any) -> PolicyVersion:
    at = datetime.fromisoformat(row["at"])
    return PolicyVersion(row["version"], row["origin"], row["author"], at, bool(row["is_default"]), row["policy"])
