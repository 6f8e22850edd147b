"""Turn the store's rows into hits, and hits into a ranking."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from mmvad import tuning
from mmvad.report import Hit

# A hit is sure from this score.
MATCH = 0.5

_NEIGHBOURING_S = 2.0
_LONGEST_WHY = 300


def hit_of(row: Any, score: float, why: str) -> Hit:
    return Hit(
        source=os.fsdecode(row["source"]),
        video_id=row["item_id"],
        start_s=row["start_s"],
        end_s=row["end_s"],
        score=min(score, 1.0),
        why=why,
        sure=score >= MATCH,
    )


def best_moments(rows: list[Any], scores: np.ndarray, why: str, least: float = MATCH) -> list[Hit]:
    """Of each video, only the moments near its best, so that a hit is a moment and not the whole video."""
    pairs = list(zip(rows, scores.tolist(), strict=True))
    best: dict[int, float] = {}
    for row, score in pairs:
        best[row["item_id"]] = max(best.get(row["item_id"], 0), score)
    return [
        hit_of(row, score, why)
        for row, score in pairs
        if score >= max(least, best[row["item_id"]] - tuning.HIT_SCORE_RANGE)
    ]


def merged(hits: Iterable[Hit], k: int) -> list[Hit]:
    """The best `k` moments, once neighbouring hits in one video are joined."""
    joined: list[Hit] = []
    for hit in sorted(hits, key=lambda one: (one.source, one.video_id or 0, one.start_s)):
        last = joined[-1] if joined else None
        if (
            not last
            or (last.source, last.video_id) != (hit.source, hit.video_id)
            or hit.start_s > last.end_s + _NEIGHBOURING_S
        ):
            joined.append(hit)
            continue
        if hit.why not in last.why and len(last.why) < _LONGEST_WHY:
            last.why = f"{hit.why} {last.why}" if hit.score > last.score else f"{last.why} {hit.why}"
        last.end_s, last.score = max(last.end_s, hit.end_s), max(last.score, hit.score)
    return sorted(joined, key=lambda one: -one.score)[:k]
