"""Find files by their names. A name finds a file, but says nothing of what is in it."""

import os
import re

from mmvad.library.filters import Filters
from mmvad.library.hits import MATCH, hit_of
from mmvad.library.store import Store
from mmvad.report import Hit
from mmvad.texts import quoted

_SEPARATOR = re.compile(r"[\W_]")


def has_suffix(text: str) -> bool:
    return bool(re.search(r"[^\s.]\.(?:[a-z][a-z0-9]{1,3}|3gp)$", text, re.IGNORECASE))


def named(store: Store, text: str, k: int, filters: Filters) -> list[Hit]:
    """Sure only where the text can be nothing but a name: "fire.mp4" or "IMG_2041", but not "fire"."""
    where, values = filters.sql()
    rows = store.rows(
        f"""SELECT id AS item_id, source, 0 AS start_s, duration_s AS end_s FROM items
        WHERE CAST(source AS TEXT) LIKE ? AND verdict NOT NULL AND {where}""",
        # Any separator stands for any other, which also leaves the text no wildcard of its own.
        f"%{_SEPARATOR.sub('_', text)}%",
        *values,
    )
    is_name = has_suffix(text) or bool(re.fullmatch(r"\S*[\d_]\S*", text))
    wanted, folders = _padded(text), text.count(os.sep)
    found = []
    for row in rows:
        name = os.sep.join(os.fsdecode(row["source"]).split(os.sep)[-1 - folders :])  # noqa: PTH118, PTH206
        if wanted in _padded(name):
            is_whole = wanted in (_padded(name), _padded(name.rpartition(".")[0]))
            found.append((not is_whole, name, row))
    return [
        hit_of(row, (MATCH if is_part else 1) if is_name else 0, f"Only the file's name matches: {quoted(name)}.")
        for is_part, name, row in sorted(found, key=lambda one: one[:2])[:k]
    ]


def _padded(text: str) -> str:
    return f" {' '.join(_SEPARATOR.sub(' ', text.casefold()).split())} "
